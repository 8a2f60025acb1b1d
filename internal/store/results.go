package store

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// shardReader is a shard's manifest and the results read from it so far.
type shardReader struct {
	manifest
	results results
}

// version changes with a shard's rows, and not with compaction or checkpoints.
type version struct{ edition, published int64 }

func (m *manifest) version() version {
	var newest int64
	for _, s := range m.segments {
		newest = max(newest, s.Published)
	}
	return version{m.edition, newest}
}

// results holds the standing row of each key, up to a version of the shard.
type results struct {
	version  version
	runs     map[int64]*trace.Run
	findings map[int64]*trace.Finding
	secrets  map[int64]*trace.Secret
}

func newResults() results {
	return results{runs: map[int64]*trace.Run{}, findings: map[int64]*trace.Finding{}, secrets: map[int64]*trace.Secret{}}
}

// docRow is the columns of a row that results need.
type docRow struct {
	Key  int64
	Kind string
	Doc  []byte
}

func readDocs(group parquet.RowGroup) ([]docRow, error) {
	var rows []docRow
	err := eachValue(group, keyColumn, func(_ int64, key parquet.Value) { rows = append(rows, docRow{Key: key.Int64()}) })
	if err != nil {
		return nil, err
	}
	return rows, errors.Join(
		eachValue(group, kindColumn, func(i int64, kind parquet.Value) { rows[i].Kind = string(kind.ByteArray()) }),
		eachValue(group, docColumn, func(i int64, doc parquet.Value) { rows[i].Doc = bytes.Clone(doc.ByteArray()) }))
}

func everyRow(docRow) bool { return true }

// eachStanding visits the last row of each wanted key in the segments, newest first.
func (m *manifest) eachStanding(segments []segment, wanted func(docRow) bool, visit func(docRow) error) error {
	seen := map[int64]bool{}
	for _, s := range slices.Backward(segments) {
		var rows []docRow
		err := m.eachGroup(s, func(group parquet.RowGroup) error {
			more, err := readDocs(group)
			rows = append(rows, more...)
			return err
		})
		if err != nil {
			return err
		}
		for _, r := range slices.Backward(rows) {
			if seen[r.Key] || !wanted(r) {
				continue
			}
			seen[r.Key] = true
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// catchUp reads the rows that were published since the last call.
func (r *results) catchUp(m *manifest) error {
	now := m.version()
	if r.runs == nil || r.version.edition != now.edition {
		*r = newResults()
	}
	fresh := slices.DeleteFunc(m.table(resultsTable), func(s segment) bool { return s.Published <= r.version.published })
	if err := m.eachStanding(fresh, everyRow, r.take); err != nil {
		return err
	}
	r.version = now
	return nil
}

func (r *results) take(from docRow) error {
	switch from.Kind {
	case kindRun:
		return put(r.runs, from)
	case kindFinding:
		return put(r.findings, from)
	case kindSecret:
		return put(r.secrets, from)
	}
	return nil
}

func put[T any](into map[int64]*T, from docRow) error {
	value, err := decode[T](from.Doc)
	into[from.Key] = &value
	return err
}

// gather returns the sorted values of all shards. Where two shards have read
// the same traces, the one that got further stands.
func gather[T any](r *Reader, of func(*results) map[int64]*T, progress func(*T) int, order func(a, b *T) int) ([]T, error) {
	var all map[int64]*T
	err := r.consistently(func() error {
		all = nil
		for _, shard := range r.shards {
			if err := shard.results.catchUp(&shard.manifest); err != nil {
				return err
			}
			if all == nil {
				all = maps.Clone(of(&shard.results))
				continue
			}
			for key, value := range of(&shard.results) {
				if other := all[key]; other == nil || progress(value) > progress(other) {
					all[key] = value
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	values := make([]T, 0, len(all))
	for _, value := range slices.SortedFunc(maps.Values(all), order) {
		values = append(values, *value)
	}
	return values, nil
}

// Runs returns every run, oldest first.
func (r *Reader) Runs() ([]trace.Run, error) {
	return gather(r, func(of *results) map[int64]*trace.Run { return of.runs }, func(run *trace.Run) int { return run.Events },
		func(a, b *trace.Run) int {
			// Most differ here, which spares copying them.
			if order := a.Start.Compare(b.Start); order != 0 {
				return order
			}
			return trace.OldestFirst(*a, *b)
		})
}

// Findings returns the latest revision of each finding that stands, worst first.
func (r *Reader) Findings() ([]trace.Finding, error) {
	findings, err := gather(r, func(of *results) map[int64]*trace.Finding { return of.findings }, func(f *trace.Finding) int { return f.Revision },
		func(a, b *trace.Finding) int { return trace.WorstFirst(*a, *b) })
	return slices.DeleteFunc(findings, func(f trace.Finding) bool { return f.SupersededBy != "" }), err
}

// Secrets returns each secret that the agents saw.
func (r *Reader) Secrets() ([]trace.Secret, error) {
	return gather(r, func(of *results) map[int64]*trace.Secret { return of.secrets }, func(s *trace.Secret) int { return len(s.Channels) },
		func(a, b *trace.Secret) int {
			return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Fingerprint, b.Fingerprint))
		})
}

// DeadLetters returns the records of the messages that could not be read, oldest first.
func (r *Reader) DeadLetters() ([]DeadLetter, error) {
	var letters []DeadLetter
	err := r.consistently(func() error {
		letters = nil
		for _, shard := range r.shards {
			err := shard.eachStanding(shard.table(deadLettersTable), everyRow, func(from docRow) error {
				letter, err := decode[DeadLetter](from.Doc)
				letters = append(letters, letter)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	slices.Reverse(letters)
	slices.SortStableFunc(letters, func(a, b DeadLetter) int { return a.Time.Compare(b.Time) })
	return letters, err
}
