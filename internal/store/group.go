package store

import (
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
	// Columns are read by their place and type.
	if !parquet.EqualNodes(f.Schema(), parquet.SchemaOf(row{})) {
		return nil, errors.New("the segment's columns are not a store's; run 'tracewatch store verify'")
	}
	return f.RowGroups(), nil
}

// readAt reads the rows at some places of a group, given in order. It goes
// column by column, so it copies only those rows and notices a short column.
func readAt(group parquet.RowGroup, places []int64) ([]row, error) {
	if len(places) == 0 {
		return nil, nil
	}
	rows := make([]row, len(places))
	for column, set := range setters {
		next := 0
		err := eachValue(group, column, func(place int64, value parquet.Value) {
			if next < len(places) && place == places[next] {
				set(&rows[next], value)
				next++
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func readGroup(group parquet.RowGroup) ([]row, error) {
	places, err := everyPlace(group)
	if err != nil {
		return nil, err
	}
	return readAt(group, places)
}

func everyPlace(group parquet.RowGroup) ([]int64, error) {
	return search(group, keyColumn, func(int64) bool { return true })
}

// eachValue visits one column of a group. A value's bytes last only for the visit.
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
