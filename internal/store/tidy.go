package store

import (
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
)

const (
	// mergeCount small segments are worth merging.
	mergeCount = 8
	// Segments of different days stay apart, so rows outlive retention by a day at most.
	day = 24 * time.Hour
)

// Tidy deletes what was written longer ago than retention, unless that is 0,
// and merges small segments. It does nothing, cheaply, when neither is due.
func (w *Writer) Tidy(retention time.Duration) error {
	if err := w.commit("expire", func(c *change) error { w.expire(c, retention); return nil }); err != nil {
		return err
	}
	return w.commit("compact", func(c *change) error {
		for _, t := range tables {
			if err := w.merge(c, dueToMerge(w.manifest.table(t))); err != nil {
				return err
			}
		}
		return nil
	})
}

// expire goes by the time of writing: an event's own time is the producer's word.
func (w *Writer) expire(c *change, retention time.Duration) {
	if retention <= 0 {
		return
	}
	var old []string
	cutoff := w.now().Add(-retention)
	for _, s := range w.manifest.segments {
		if s.Written.Before(cutoff) {
			old = append(old, s.Name)
		}
	}
	if len(old) > 0 {
		c.Replace, c.Edition = []splice{{Old: old}}, c.Edition+1
	}
}

// dueToMerge picks neighbours to merge. Going back from the newest, it takes
// a segment only if that is no larger than twice the rest, so each row is
// rewritten a logarithmic number of times.
func dueToMerge(segments []segment) []segment {
	for end := len(segments); end > 0; {
		start, size := end, int64(0)
		open := end == len(segments)
		for ; start > 0 && size < fullBytes; start-- {
			s := segments[start-1]
			sameDay := s.Written.Truncate(day).Equal(segments[end-1].Written.Truncate(day))
			if s.settled() || !sameDay || open && start < end && s.Size > 2*size {
				break
			}
			size += s.Size
		}
		count := end - start
		if count >= mergeCount || count > 1 && size >= fullBytes {
			return segments[start:end]
		}
		end = min(start, end-1)
	}
	return nil
}

// settled reports whether merging would gain too little. A stream that fills a
// row group at each publication has no time to write everything twice.
func (s *segment) settled() bool { return s.Size >= fullBytes || s.Streamed && s.Size >= groupBytes }

func (w *Writer) merge(c *change, parts []segment) error {
	if len(parts) == 0 {
		return nil
	}
	var names []string
	var periods []period
	// Counting the keys first lets the rows pass a group at a time.
	toCome := keyCounts{}
	for _, s := range parts {
		names, periods = append(names, s.Name), append(periods, s.Periods...)
		err := w.eachIntactGroup(s, func(group parquet.RowGroup) error {
			_, err := search(group, keyColumn, func(key int64) bool { toCome[key]++; return false })
			return err
		})
		if err != nil {
			return err
		}
	}
	merged := parts[len(parts)-1]
	merged.Streamed = false
	merged, err := w.manifest.writeSegment(merged, func(out *segmentWriter) error {
		for _, s := range parts {
			err := w.eachIntactGroup(s, func(group parquet.RowGroup) error {
				rows, err := readGroup(group)
				if err != nil {
					return err
				}
				return out.write(slices.DeleteFunc(rows, toCome.superseded))
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	merged.Periods = cover(periods)
	c.Replace = append(c.Replace, splice{names, []segment{merged}})
	return nil
}

// keyCounts holds how many rows of each key are still to come.
type keyCounts map[int64]int

// superseded counts the next row off, and reports whether a later one has its key.
func (c keyCounts) superseded(r row) bool {
	c[r.Key]--
	return c[r.Key] > 0
}

func lastOfEach(rows []row) []row {
	toCome := make(keyCounts, len(rows))
	for i := range rows {
		toCome[rows[i].Key]++
	}
	return slices.DeleteFunc(rows, toCome.superseded)
}
