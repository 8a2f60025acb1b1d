package store

import (
	"slices"

	"github.com/goccy/go-json"
	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// masker applies redactions to what a shard holds.
type masker struct {
	// byRun holds the redactions by run, and then by event.
	byRun   map[runName]map[string][]trace.Redaction
	runKeys map[int64]bool
	// unmet holds the keys of the events that have not been found yet.
	unmet map[int64]bool
}

func (w *Writer) newMasker(redactions []trace.Redaction) *masker {
	m := &masker{map[runName]map[string][]trace.Redaction{}, map[int64]bool{}, map[int64]bool{}}
	for _, r := range redactions {
		run := runName{r.Tenant, r.RunID}
		if m.byRun[run] == nil {
			m.byRun[run] = map[string][]trace.Redaction{}
		}
		m.byRun[run][r.EventID] = append(m.byRun[run][r.EventID], r)
		m.runKeys[runKey(r.Tenant, r.RunID)], m.unmet[w.rows.eventIdentity(r.Tenant, r.Ref)] = true, true
	}
	return m
}

// mask rewrites every segment that shows a piece, in any revision of any row.
func (w *Writer) mask(c *change, redactions []trace.Redaction) error {
	m := w.newMasker(redactions)
	// Nothing that was published before an event can quote it.
	var before int64
	for _, s := range slices.Backward(w.manifest.table(eventsTable)) {
		if len(m.unmet) == 0 {
			before = s.Published
			break
		}
		if err := w.rewrite(c, s, m.rowsOfRuns, m.event); err != nil {
			return err
		}
	}
	for _, s := range w.manifest.table(resultsTable) {
		if s.Published < before {
			continue
		}
		if err := w.rewrite(c, s, everyPlace, m.result); err != nil {
			return err
		}
	}
	// Rows that compaction dropped live on in the files that it replaced.
	c.scrub = true
	return nil
}

func (m *masker) rowsOfRuns(group parquet.RowGroup) ([]int64, error) {
	for key := range m.runKeys {
		may, err := mayHoldRun(group, key)
		if err != nil {
			return nil, err
		}
		if may {
			return withKeys(runKeyColumn, m.runKeys)(group)
		}
	}
	return nil, nil
}

func (m *masker) event(r *row) (bool, error) {
	delete(m.unmet, r.Key)
	record, err := r.record()
	if err != nil {
		return false, err
	}
	byEvent, changed := m.byRun[runName{r.Tenant, r.RunID}], false
	for _, redaction := range slices.Concat(byEvent[r.ID], byEvent[record.Facts.CallEventID]) {
		if masked, ok := redaction.Record(record); ok {
			record, changed = masked, true
		}
	}
	if changed {
		// The record may point into the old Doc.
		r.Doc = nil
		err = r.setEvent(r.Key, record)
	}
	return changed, err
}

// arriving masks a row on its way into the store.
func (m *masker) arriving(r *row) (err error) {
	if m.runKeys[r.RunKey] {
		_, err = m.event(r)
	}
	return err
}

func (m *masker) result(r *row) (bool, error) {
	switch r.Kind {
	case kindFinding:
		return editDoc(r, m.finding)
	case kindRun:
		return editDoc(r, m.run)
	}
	return false, nil
}

func editDoc[T any](r *row, edit func(*T) bool) (bool, error) {
	value, err := decode[T](r.Doc)
	if err != nil || !edit(&value) {
		return false, err
	}
	r.Doc, err = json.Marshal(&value)
	return true, err
}

func (m *masker) finding(f *trace.Finding) (changed bool) {
	for _, hop := range f.Path {
		for _, redaction := range m.byRun[runName{f.Tenant, hop.RunID}][hop.EventID] {
			if masked, ok := redaction.Finding(*f); ok {
				*f, changed = masked, true
			}
		}
	}
	return changed
}

func (m *masker) run(run *trace.Run) (changed bool) {
	texts := []*string{&run.Request}
	for _, stop := range []*trace.Interception{run.FirstInterception, run.WouldIntercept} {
		if stop != nil {
			texts = append(texts, &stop.Reason)
		}
	}
	for id, redactions := range m.byRun[runName{run.Tenant, run.RunID}] {
		for _, redaction := range redactions {
			// A short piece is one only in its own event.
			if len(redaction.Text) < trace.ShortPiece {
				continue
			}
			for _, text := range texts {
				quoted := trace.Record{Event: &trace.Event{Tenant: run.Tenant, RunID: run.RunID, ID: id, Content: *text}}
				if masked, ok := redaction.Record(quoted); ok {
					*text, changed = masked.Event.Content, true
				}
			}
		}
	}
	return changed
}
