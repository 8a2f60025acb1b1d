package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// table says what a segment's rows are.
type table string

const (
	eventsTable table = "events"
	// resultsTable holds runs, findings and secrets. The last row of a key stands.
	resultsTable     table = "results"
	deadLettersTable table = "dead_letters"
)

var tables = []table{eventsTable, resultsTable, deadLettersTable}

// Sizes are of rows before compression.
const (
	// groupBytes is what masking one event rewrites; the other groups are copied.
	groupBytes = 4 << 20
	// fullBytes is where compaction stops. A segment is at most about twice that.
	fullBytes = 32 << 20
	// maxPeriods lets a few producers with wrong clocks share a segment without
	// stretching it over all the time between them.
	maxPeriods = 4
)

// segment is a Parquet file, as the manifest lists it.
type segment struct {
	file
	Table table `json:"table"`
	Rows  int64 `json:"rows"`
	Size  int64 `json:"size"`
	// Published is the entry that added the newest row, and Written is when.
	Published int64     `json:"published"`
	Written   time.Time `json:"written"`
	// Periods hold the time of every event.
	Periods []period `json:"periods,omitempty"`
}

// period is the first and last of some times, in Unix microseconds.
type period [2]int64

// cover returns a few periods, in order, that hold all the given ones.
func cover(periods []period) []period {
	slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a[0], b[0]) })
	var few []period
	for _, p := range periods {
		if last := len(few) - 1; last >= 0 && p[0] <= few[last][1] {
			few[last][1] = max(few[last][1], p[1])
			continue
		}
		if few = append(few, p); len(few) <= maxPeriods {
			continue
		}
		closest := 1
		for i := 2; i < len(few); i++ {
			if few[i][0]-few[i-1][1] < few[closest][0]-few[closest-1][1] {
				closest = i
			}
		}
		few[closest-1][1] = few[closest][1]
		few = slices.Delete(few, closest, closest+1)
	}
	return few
}

// spans reports whether the segment may hold an event at one of the sorted times.
func (s *segment) spans(times []int64) bool {
	return slices.ContainsFunc(s.Periods, func(p period) bool {
		i, _ := slices.BinarySearch(times, p[0])
		return i < len(times) && times[i] <= p[1]
	})
}

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// segmentWriter writes rows and whole row groups, in turn.
type segmentWriter struct {
	out *parquet.GenericWriter[row]
	// rows and size count what was written, and grouped is size at the last group's end.
	rows, size, grouped int64
}

func (w *segmentWriter) write(rows []row) error {
	for len(rows) > 0 {
		n := 0
		for ; n < len(rows) && w.size-w.grouped < groupBytes; n++ {
			w.size += rows[n].size()
		}
		if _, err := w.out.Write(rows[:n]); err != nil {
			return err
		}
		if w.rows, rows = w.rows+int64(n), rows[n:]; w.size-w.grouped >= groupBytes {
			w.grouped = w.size
			if err := w.out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *segmentWriter) copy(group parquet.RowGroup) error {
	n, err := w.out.WriteRowGroup(group)
	w.rows += n
	return err
}

// writeSegment writes a segment that is otherwise like s.
func (m *manifest) writeSegment(s segment, fill func(*segmentWriter) error) (segment, error) {
	var w segmentWriter
	var err error
	s.file, err = m.writeFile(string(s.Table), ".parquet", func(_ string, out io.Writer) error {
		w.out = parquet.NewGenericWriter[row](out, parquet.Compression(codec), parquet.WriteBufferSize(256<<10),
			parquet.BloomFilters(parquet.SplitBlockFilter(24, "run_key")), parquet.DataPageStatistics(false),
			parquet.SkipPageBounds("doc"), parquet.SkipPageBounds("facts"))
		if err := fill(&w); err != nil {
			return err
		}
		return w.out.Close()
	})
	s.Rows, s.Size = w.rows, w.size
	return s, err
}

// rowGroups reads a segment's footer.
func rowGroups(in *os.File, s segment) ([]parquet.RowGroup, error) {
	f, err := parquet.OpenFile(in, s.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
	if err != nil {
		return nil, err
	}
	return f.RowGroups(), nil
}

// eachGroup visits the row groups of a segment.
func (m *manifest) eachGroup(s segment, visit func(parquet.RowGroup) error) error {
	in, err := os.Open(m.dataPath(s.Name))
	if err != nil {
		return err
	}
	defer in.Close()
	return visitGroups(in, s, visit)
}

func visitGroups(in *os.File, s segment, visit func(parquet.RowGroup) error) error {
	groups, err := rowGroups(in, s)
	for i := 0; err == nil && i < len(groups); i++ {
		err = visit(groups[i])
	}
	if err != nil {
		return fmt.Errorf("%s: %w", in.Name(), err)
	}
	return nil
}

// readGroup reads every row of a group, and only the columns that T has.
func readGroup[T any](group parquet.RowGroup) ([]T, error) {
	in := parquet.NewGenericRowGroupReader[T](group)
	defer in.Close()
	var rows []T
	// The count comes from the file, so it does not size one allocation.
	for left := group.NumRows(); left > 0; {
		n := int(min(left, 1<<16))
		rows = append(rows, make([]T, n)...)
		if err := readFull(in, rows[len(rows)-n:]); err != nil {
			return nil, err
		}
		left -= int64(n)
	}
	return rows, nil
}

func readFull[T any](in *parquet.GenericReader[T], rows []T) error {
	for len(rows) > 0 {
		n, err := in.Read(rows)
		if rows = rows[n:]; len(rows) > 0 && (err != nil || n == 0) {
			return cmp.Or(err, io.ErrNoProgress)
		}
	}
	return nil
}

// readAt reads the rows at some places of a group, given in order.
func readAt(group parquet.RowGroup, places []int64) ([]row, error) {
	if len(places) == 0 {
		return nil, nil
	}
	in := parquet.NewGenericRowGroupReader[row](group)
	defer in.Close()
	if err := in.SeekToRow(places[0]); err != nil {
		return nil, err
	}
	between := make([]row, places[len(places)-1]-places[0]+1)
	if err := readFull(in, between); err != nil {
		return nil, err
	}
	rows := make([]row, len(places))
	for i, place := range places {
		rows[i] = between[place-places[0]]
	}
	return rows, nil
}

// search returns the places in a group where a key column has a wanted value.
func search(group parquet.RowGroup, column int, wanted func(int64) bool) ([]int64, error) {
	pages := group.ColumnChunks()[column].Pages()
	defer pages.Close()
	var places []int64
	var values [512]parquet.Value
	for place := int64(0); ; {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return places, nil
		} else if err != nil {
			return nil, err
		}
		for in := page.Values(); err == nil; {
			var n int
			n, err = in.ReadValues(values[:])
			for _, value := range values[:n] {
				if wanted(value.Int64()) {
					places = append(places, place)
				}
				place++
			}
		}
		parquet.Release(page)
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
}

// mayHoldRun asks the group's Bloom filter.
func mayHoldRun(group parquet.RowGroup, key int64) (bool, error) {
	filter := group.ColumnChunks()[runKeyColumn].BloomFilter()
	if filter == nil {
		return true, nil
	}
	return filter.Check(parquet.Int64Value(key))
}
