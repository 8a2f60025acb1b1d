package store

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// Publish adds a batch of a stream. It skips the events that the shard holds,
// so a replay adds nothing twice. It is masked on its way in, and redactions of
// earlier events follow in an entry of their own.
func (w *Writer) Publish(batch trace.Batch) error {
	m := w.newMasker(batch.Redactions)
	if err := w.add(batch, m); err != nil || len(m.unmet) == 0 {
		return err
	}
	earlier := slices.DeleteFunc(slices.Clone(batch.Redactions), func(r trace.Redaction) bool {
		return !m.unmet[w.rows.eventIdentity(r.Tenant, r.Ref)]
	})
	return w.commit("mask", func(c *change) error { return w.mask(c, earlier) })
}

func (w *Writer) add(batch trace.Batch, m *masker) error {
	return w.commit("publish", func(c *change) error {
		incoming := w.arrivals(batch.Records)
		incoming.masker = m
		err := incoming.eachSuspect(&w.manifest, func(_ segment, group parquet.RowGroup) error {
			_, err := search(group, keyColumn, incoming.drop)
			return err
		})
		if err != nil {
			return err
		}
		if err := w.addEvents(c, incoming, true); err != nil {
			return err
		}
		rows, err := w.rows.results(batch)
		for i := 0; i < len(rows) && err == nil && len(batch.Redactions) > 0; i++ {
			_, err = m.result(&rows[i])
		}
		if err != nil {
			return err
		}
		return w.addRows(c, resultsTable, rows)
	})
}

// arrivals are records on their way into the store.
type arrivals struct {
	records []trace.Record
	keys    []int64
	// pending holds the place of each record that is still to be written.
	pending map[int64]int
	masker  *masker
}

func (w *Writer) arrivals(records []trace.Record) *arrivals {
	a := &arrivals{records, make([]int64, len(records)), make(map[int64]int, len(records)), &masker{}}
	for i, r := range slices.Backward(records) {
		a.keys[i] = w.rows.eventIdentity(r.Event.Tenant, r.Event.Ref())
		a.pending[a.keys[i]] = i
	}
	return a
}

func (a *arrivals) drop(key int64) bool {
	delete(a.pending, key)
	return false
}

// eachSuspect visits the row groups that may hold one of the records. A repeat
// has the time of its original, so a stream meets only the newest segments and
// needs no index in memory.
func (a *arrivals) eachSuspect(m *manifest, visit func(segment, parquet.RowGroup) error) error {
	times := make([]int64, len(a.records))
	for i, r := range a.records {
		times[i] = micros(r.Event.Time)
	}
	slices.Sort(times)
	for _, s := range m.segments {
		if !s.spans(times) {
			continue
		}
		if err := m.eachGroup(s, func(group parquet.RowGroup) error { return visit(s, group) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addEvents(c *change, a *arrivals, streamed bool) error {
	var places []int
	for i, key := range a.keys {
		if first, found := a.pending[key]; found && first == i {
			places = append(places, i)
		}
	}
	for len(places) > 0 {
		times := make([]period, 0, len(places))
		s := w.newSegment(eventsTable)
		s.Streamed = streamed
		s, err := w.manifest.writeSegment(s, func(out *segmentWriter) error {
			// Rows are encoded a few at a time, so that a large batch is not held twice.
			rows := make([]row, 64)
			for len(places) > 0 && out.size < 2*fullBytes {
				n := min(len(places), len(rows))
				for i, place := range places[:n] {
					if err := cmp.Or(rows[i].setEvent(a.keys[place], a.records[place]), a.masker.arriving(&rows[i])); err != nil {
						return err
					}
					times = append(times, period{rows[i].Time, rows[i].Time})
				}
				if err := out.write(rows[:n]); err != nil {
					return err
				}
				places = places[n:]
			}
			return nil
		})
		if err != nil {
			return err
		}
		s.Periods = cover(times)
		c.Add = append(c.Add, s)
	}
	return nil
}

func (w *Writer) addRows(c *change, t table, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	s, err := w.manifest.writeSegment(w.newSegment(t), func(out *segmentWriter) error { return out.write(rows) })
	if err == nil {
		c.Add = append(c.Add, s)
	}
	return err
}

func (w *Writer) newSegment(t table) segment {
	return segment{Table: t, Published: w.manifest.seq + 1, Written: w.now().UTC()}
}
