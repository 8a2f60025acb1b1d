package store

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/snappy"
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
	// Streamed segments are compressed for speed, until they are merged.
	Streamed bool `json:"streamed,omitempty"`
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

// quickSnappy writes standard Snappy with the library's quickest encoder.
type quickSnappy struct{ *snappy.Codec }

func (quickSnappy) Encode(to, page []byte) ([]byte, error) {
	return s2.EncodeSnappy(to[:cap(to)], page), nil
}

var (
	quick = quickSnappy{&parquet.Snappy}
	small = &zstd.Codec{Level: zstd.SpeedFastest}
)

func (s *segment) codec() compress.Codec {
	if s.Streamed {
		return quick
	}
	return small
}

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
		w.out = parquet.NewGenericWriter[row](out, parquet.Compression(s.codec()), parquet.WriteBufferSize(256<<10),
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
