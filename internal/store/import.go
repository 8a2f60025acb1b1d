package store

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// Import adds the results of a whole scan, which may overlap earlier ones in
// any way. Where the scan saw all that the shard holds of a run, its results
// replace the stored ones. Where it saw less, it only adds. So importing the
// same traces twice changes nothing, and a part never undoes the whole.
func (w *Writer) Import(batch trace.Batch) error {
	return w.commit("import", func(c *change) error {
		im := importer{Writer: w, batch: batch, incoming: w.arrivals(batch.Records), repeats: map[runName]int{}, repeated: map[int64]int{}}
		for _, stage := range []func(*change) error{im.findRepeats, im.readStored, im.writeEvents, im.writeResults} {
			if err := stage(c); err != nil {
				return err
			}
		}
		return nil
	})
}

type runName struct{ tenant, id string }

type importer struct {
	*Writer
	batch    trace.Batch
	incoming *arrivals
	// repeated holds the place in the batch of each record that the shard has
	// too, repeats counts them by run, and holders are their segments.
	repeated map[int64]int
	repeats  map[runName]int
	holders  []segment
	// stored holds the shard's rows that the batch has too, and its findings
	// about the batch's runs.
	stored results
	docs   map[int64][]byte
	// partial holds the runs of which, or of whose flows, the scan saw only a part.
	partial map[runName]bool
}

func (im *importer) findRepeats(*change) error {
	return im.incoming.eachSuspect(&im.manifest, func(s segment, group parquet.RowGroup) error {
		found, err := search(group, keyColumn, func(key int64) bool {
			place, pending := im.incoming.pending[key]
			if pending {
				e := im.batch.Records[place].Event
				delete(im.incoming.pending, key)
				im.repeated[key] = place
				im.repeats[runName{e.Tenant, e.RunID}]++
			}
			return pending
		})
		if len(found) > 0 && (len(im.holders) == 0 || im.holders[len(im.holders)-1].Name != s.Name) {
			im.holders = append(im.holders, s)
		}
		return err
	})
}

func (im *importer) readStored(*change) error {
	keys, scanned := map[int64]bool{}, map[runName]bool{}
	for _, r := range im.batch.Runs {
		keys[im.rows.runIdentity(&r)], scanned[runName{r.Tenant, r.RunID}] = true, true
	}
	for _, f := range im.batch.Findings {
		keys[im.rows.findingIdentity(&f)] = true
	}
	for _, s := range im.batch.Secrets {
		keys[im.rows.secretIdentity(&s)] = true
	}
	im.stored, im.docs = newResults(), map[int64][]byte{}
	wanted := func(r docRow) bool { return keys[r.Key] || r.Kind == kindFinding }
	err := im.manifest.eachStanding(im.manifest.table(resultsTable), wanted, func(r docRow) error {
		if err := im.stored.take(r); err != nil {
			return err
		}
		if keys[r.Key] {
			im.docs[r.Key] = r.Doc
		} else if !cites(im.stored.findings[r.Key], func(run runName) bool { return scanned[run] }) {
			delete(im.stored.findings, r.Key)
		}
		return nil
	})

	short := map[runName]bool{}
	for _, r := range im.stored.runs {
		name := runName{r.Tenant, r.RunID}
		short[name] = im.repeats[name] < r.Events
	}
	im.partial = maps.Clone(short)
	for _, f := range im.stored.findings {
		if cites(f, func(run runName) bool { return short[run] || !scanned[run] }) {
			for _, id := range f.Runs {
				im.partial[runName{f.Tenant, id}] = true
			}
		}
	}
	return err
}

func cites(f *trace.Finding, such func(runName) bool) bool {
	return slices.ContainsFunc(f.Runs, func(id string) bool { return such(runName{f.Tenant, id}) })
}

func (im *importer) writeEvents(c *change) error {
	for _, s := range im.holders {
		err := im.rewrite(c, s, withKeys(keyColumn, im.repeated), func(old *row) (bool, error) {
			if im.partial[runName{old.Tenant, old.RunID}] {
				return false, nil
			}
			var next row
			err := next.setEvent(old.Key, im.batch.Records[im.repeated[old.Key]])
			if err != nil || next.Time != old.Time || bytes.Equal(next.Doc, old.Doc) && bytes.Equal(next.Facts, old.Facts) {
				return false, err
			}
			*old = next
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	return im.addEvents(c, im.incoming, false)
}

func (im *importer) writeResults(c *change) error {
	findings := im.findings()
	rows, err := im.rows.results(trace.Batch{Runs: im.runs(findings), Findings: findings, Secrets: im.secrets()})
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return bytes.Equal(r.Doc, im.docs[r.Key]) })
	// The rows that give way may show what this scan knew to mask.
	replaced := map[int64]bool{}
	for _, r := range rows {
		if im.docs[r.Key] != nil {
			replaced[r.Key] = true
		}
	}
	if len(replaced) == 0 {
		return im.addRows(c, resultsTable, rows)
	}
	for _, s := range im.manifest.table(resultsTable) {
		if err := im.rewrite(c, s, withKeys(keyColumn, replaced), func(r *row) (bool, error) { r.Doc = nil; return true, nil }); err != nil {
			return err
		}
	}
	return im.addRows(c, resultsTable, rows)
}

// findings returns those of the batch that are to stand.
func (im *importer) findings() []trace.Finding {
	return slices.DeleteFunc(slices.Clone(im.batch.Findings), func(f trace.Finding) bool {
		old := im.stored.findings[im.rows.findingIdentity(&f)]
		return old != nil && cites(old, func(run runName) bool { return im.partial[run] }) &&
			cmp.Or(cmp.Compare(old.Severity, f.Severity), cmp.Compare(old.Revision, f.Revision)) >= 0
	})
}

func (im *importer) runs(findings []trace.Finding) []trace.Run {
	added := map[runName]trace.Run{}
	for _, place := range im.incoming.pending {
		e := im.batch.Records[place].Event
		name := runName{e.Tenant, e.RunID}
		count := added[name]
		if count.Events++; e.Kind == trace.KindToolCall {
			count.Calls++
		}
		added[name] = count
	}
	tallies := im.tally(findings)

	runs := slices.Clone(im.batch.Runs)
	for i := range runs {
		r := &runs[i]
		name, old := runName{r.Tenant, r.RunID}, im.stored.runs[im.rows.runIdentity(r)]
		if old == nil {
			continue
		}
		if im.partial[name] {
			*r = extended(*old, *r, added[name])
		}
		if tally := tallies[name]; tally.Findings > r.Findings || tally.Severity > r.Severity {
			r.Findings, r.Severity = tally.Findings, tally.Severity
		}
	}
	return runs
}

// tally counts, by run, the findings that stand once the given ones are in.
func (im *importer) tally(findings []trace.Finding) map[runName]trace.Run {
	standing := maps.Clone(im.stored.findings)
	for i := range findings {
		standing[im.rows.findingIdentity(&findings[i])] = &findings[i]
	}
	tallies := map[runName]trace.Run{}
	for _, f := range standing {
		if f.SupersededBy != "" || f.Suppressed != "" {
			continue
		}
		for _, id := range f.Runs {
			tally := tallies[runName{f.Tenant, id}]
			tally.Findings, tally.Severity = tally.Findings+1, max(tally.Severity, f.Severity)
			tallies[runName{f.Tenant, id}] = tally
		}
	}
	return tallies
}

// extended is a run's row with another part of the run counted in.
func extended(run, part, added trace.Run) trace.Run {
	if added.Events == 0 {
		return run
	}
	run.Events, run.Calls = run.Events+added.Events, run.Calls+added.Calls
	if !part.Start.IsZero() && (run.Start.IsZero() || part.Start.Before(run.Start)) {
		run.Start, run.Request = part.Start, cmp.Or(part.Request, run.Request)
		run.FirstInterception = cmp.Or(part.FirstInterception, run.FirstInterception)
	}
	if part.End.After(run.End) {
		run.End = part.End
	}
	run.FirstInterception = cmp.Or(run.FirstInterception, part.FirstInterception)
	run.WouldIntercept = cmp.Or(run.WouldIntercept, part.WouldIntercept)
	return run
}

// secrets adds to where each secret has been, as none comes back from anywhere.
func (im *importer) secrets() []trace.Secret {
	secrets := slices.Clone(im.batch.Secrets)
	for i, s := range secrets {
		old := im.stored.secrets[im.rows.secretIdentity(&s)]
		if old == nil {
			continue
		}
		secrets[i] = *old
		for _, channel := range s.Channels {
			if !slices.Contains(secrets[i].Channels, channel) {
				secrets[i].Channels = append(secrets[i].Channels, channel)
			}
		}
	}
	return secrets
}
