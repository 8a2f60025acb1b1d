package store

import (
	"slices"

	"github.com/parquet-go/parquet-go"
)

// rewrite replaces a segment if edit changes it, and has the old file deleted
// at once. Edit sees each wanted row; it may change the row, or
// empty its Doc to drop it, and reports whether it did either.
func (w *Writer) rewrite(c *change, s segment, wanted func(parquet.RowGroup) ([]int64, error), edit func(*row) (bool, error)) error {
	edited := map[int][]row{}
	index := -1
	err := w.manifest.eachGroup(s, func(group parquet.RowGroup) error {
		index++
		places, err := wanted(group)
		if err != nil || len(places) == 0 {
			return err
		}
		rows, err := readGroup(group)
		if err != nil {
			return err
		}
		for _, place := range places {
			changed, err := edit(&rows[place])
			if err != nil {
				return err
			}
			if changed {
				edited[index] = rows
			}
		}
		return nil
	})
	if err != nil || len(edited) == 0 {
		return err
	}

	index = -1
	next, err := w.manifest.writeSegment(s, func(out *segmentWriter) error {
		return w.eachIntactGroup(s, func(group parquet.RowGroup) error {
			index++
			if rows, found := edited[index]; found {
				return out.write(slices.DeleteFunc(rows, func(r row) bool { return len(r.Doc) == 0 }))
			}
			return out.copy(group)
		})
	})
	if err != nil {
		return err
	}
	next.Size = s.Size * next.Rows / s.Rows
	c.Replace, c.Edition, c.scrub = append(c.Replace, splice{[]string{s.Name}, []segment{next}}), w.manifest.edition+1, true
	return nil
}

// withKeys selects the rows of a group by a key column.
func withKeys[T any](column int, keys map[int64]T) func(parquet.RowGroup) ([]int64, error) {
	return func(group parquet.RowGroup) ([]int64, error) {
		return search(group, column, func(key int64) bool {
			_, found := keys[key]
			return found
		})
	}
}

// eachIntactGroup is for rewriting, which would otherwise sign someone's edit.
func (w *Writer) eachIntactGroup(s segment, visit func(parquet.RowGroup) error) error {
	in, err := w.manifest.openIntact(s.file)
	if err != nil {
		return err
	}
	defer in.Close()
	return visitGroups(in, s, visit)
}
