package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
)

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

// catchDamage is deferred around the Parquet reader, which panics on some damaged files.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the segment is damaged; run 'tracewatch store verify' (%v)", cause)
	}
}

func rowGroups(in *os.File, s segment) (_ []parquet.RowGroup, err error) {
	defer catchDamage(&err)
	f, err := parquet.OpenFile(in, s.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
	if err != nil {
		return nil, err
	}
	// The reader would take a column's numbers for pointers if its type had changed.
	if !parquet.EqualNodes(f.Schema(), parquet.SchemaOf(row{})) {
		return nil, errors.New("the segment's columns are not a store's; run 'tracewatch store verify'")
	}
	return f.RowGroups(), nil
}

// readRange reads the rows of a group from one place up to another.
func readRange(group parquet.RowGroup, from, to int64) (_ []row, err error) {
	defer catchDamage(&err)
	in := parquet.NewGenericRowGroupReader[row](group)
	defer in.Close()
	if err := in.SeekToRow(from); err != nil {
		return nil, err
	}
	var rows []row
	for from < to {
		// The count comes from the file, so it does not size one allocation.
		have, want := len(rows), int(min(to-from, 4096))
		rows = append(rows, make([]row, want)...)
		n, err := in.Read(rows[have:])
		if rows, from = rows[:have+n], from+int64(n); from < to && (err != nil || n == 0) {
			return nil, cmp.Or(err, io.ErrNoProgress)
		}
	}
	return rows, nil
}

func readGroup(group parquet.RowGroup) ([]row, error) { return readRange(group, 0, group.NumRows()) }

// readAt reads the rows at some places of a group, given in order.
func readAt(group parquet.RowGroup, places []int64) ([]row, error) {
	if len(places) == 0 {
		return nil, nil
	}
	between, err := readRange(group, places[0], places[len(places)-1]+1)
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(places))
	for i, place := range places {
		rows[i] = between[place-places[0]]
	}
	return rows, nil
}

// eachValue visits one column of a group, which is much quicker than reading
// rows. A value's bytes last only for the visit.
func eachValue(group parquet.RowGroup, column int, visit func(place int64, value parquet.Value)) (err error) {
	defer catchDamage(&err)
	pages := group.ColumnChunks()[column].Pages()
	defer pages.Close()
	var values [512]parquet.Value
	for place := int64(0); ; {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) && place == group.NumRows() {
			return nil
		} else if err != nil {
			return err
		}
		for in := page.Values(); err == nil; {
			var n int
			n, err = in.ReadValues(values[:])
			for _, value := range values[:n] {
				visit(place, value)
				place++
			}
		}
		parquet.Release(page)
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}

// search returns the places in a group where a key column has a wanted value.
func search(group parquet.RowGroup, column int, wanted func(int64) bool) ([]int64, error) {
	var places []int64
	err := eachValue(group, column, func(place int64, value parquet.Value) {
		if wanted(value.Int64()) {
			places = append(places, place)
		}
	})
	return places, err
}

// mayHoldRun asks the group's Bloom filter.
func mayHoldRun(group parquet.RowGroup, key int64) (_ bool, err error) {
	defer catchDamage(&err)
	filter := group.ColumnChunks()[runKeyColumn].BloomFilter()
	if filter == nil {
		return true, nil
	}
	return filter.Check(parquet.Int64Value(key))
}
