package store

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// A read starts over this often when a writer deletes a segment under it.
const maxAttempts = 10

// Reader serves every shard of a store as trace.Results. It needs no key, takes
// no lock, and reads segments only when asked. It is safe for concurrent use.
type Reader struct {
	mu     sync.Mutex
	dir    string
	shards []*shardReader
	// changed waits to be reported by Refresh.
	changed bool
}

// Open opens a store for reading.
func Open(dir string) (*Reader, error) {
	if _, err := readMarker(dir); err != nil {
		return nil, err
	}
	r := &Reader{dir: dir}
	_, err := r.Refresh()
	return r, err
}

// Refresh takes in what writers have added, and reports whether there was any.
func (r *Reader) Refresh() (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.refresh()
	changed := r.changed
	r.changed = false
	return changed, err
}

func (r *Reader) refresh() error {
	names, err := shardNames(r.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		dir := filepath.Join(r.dir, shardsDir, name)
		i, found := slices.BinarySearchFunc(r.shards, dir, func(s *shardReader, dir string) int { return cmp.Compare(s.dir, dir) })
		if !found {
			r.shards = slices.Insert(r.shards, i, &shardReader{dir: dir})
		}
		s := r.shards[i]
		before := s.version()
		if _, err := s.read(); err != nil {
			return err
		}
		r.changed = r.changed || s.version() != before
	}
	return nil
}

// consistently runs read, and again on newer manifests if a segment has gone.
func (r *Reader) consistently(read func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for attempt := 1; ; attempt++ {
		err := read()
		if !errors.Is(err, fs.ErrNotExist) || attempt == maxAttempts {
			return err
		}
		if err := r.refresh(); err != nil {
			return err
		}
	}
}

// Close releases nothing, as no file stays open between calls.
func (r *Reader) Close() error { return nil }

// EventFiles returns the paths of the Parquet files that hold the events. A
// writer may delete them: then Refresh, and ask again.
func (r *Reader) EventFiles() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var paths []string
	for shard, s := range r.segments(eventsTable) {
		paths = append(paths, shard.dataPath(s.Name))
	}
	return paths
}

func (r *Reader) segments(t table) iter.Seq2[*shardReader, segment] {
	return func(yield func(*shardReader, segment) bool) {
		for _, shard := range r.shards {
			for _, s := range shard.segments {
				if s.Table == t && !yield(shard, s) {
					return
				}
			}
		}
	}
}

// Steps returns one run's records in order.
func (r *Reader) Steps(tenant, runID string) ([]trace.Record, error) {
	var rows []row
	key := runKey(tenant, runID)
	err := r.consistently(func() error {
		rows = nil
		for shard, s := range r.segments(eventsTable) {
			err := shard.eachGroup(s, func(group parquet.RowGroup) error {
				found, err := rowsOfRun(group, key)
				rows = append(rows, found...)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows = lastOfEach(slices.DeleteFunc(rows, func(r row) bool { return r.Tenant != tenant || r.RunID != runID }))
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Step, b.Step) })
	for i := 1; i < len(rows); i++ {
		// Parts of a run that were imported apart each count from 1.
		if rows[i].Step == rows[i-1].Step {
			slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Time, b.Time) })
			break
		}
	}
	records := make([]trace.Record, len(rows))
	for i := range rows {
		if records[i], err = rows[i].record(); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func rowsOfRun(group parquet.RowGroup, key int64) ([]row, error) {
	if may, err := mayHoldRun(group, key); !may {
		return nil, err
	}
	places, err := search(group, runKeyColumn, func(k int64) bool { return k == key })
	if err != nil {
		return nil, err
	}
	return readAt(group, places)
}

var errStopped = errors.New("stopped")

// Records yields every record, shard by shard, in the order of publication.
func (r *Reader) Records() iter.Seq2[trace.Record, error] {
	return func(yield func(trace.Record, error) bool) {
		// An open file outlives its deletion, so the reading may take any time.
		var files []*os.File
		var segments []segment
		closeAll := func() {
			for _, in := range files {
				in.Close()
			}
			files, segments = nil, nil
		}
		defer closeAll()
		err := r.consistently(func() error {
			closeAll()
			for shard, s := range r.segments(eventsTable) {
				in, err := os.Open(shard.dataPath(s.Name))
				if err != nil {
					return err
				}
				files, segments = append(files, in), append(segments, s)
			}
			return nil
		})
		for i := 0; err == nil && i < len(files); i++ {
			err = visitGroups(files[i], segments[i], func(group parquet.RowGroup) error { return yieldRecords(group, yield) })
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(trace.Record{}, err)
		}
	}
}

func yieldRecords(group parquet.RowGroup, yield func(trace.Record, error) bool) error {
	rows, err := readGroup(group)
	for i := range rows {
		record, err := rows[i].record()
		if err != nil {
			return err
		}
		if !yield(record, nil) {
			return errStopped
		}
	}
	return err
}
