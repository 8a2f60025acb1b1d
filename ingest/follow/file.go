package follow

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"tracewatch/ingest"
	"tracewatch/ingest/source"
)

const (
	// A file stays open this long after it last grew, so that it can be read to
	// its end even if it is deleted or moved away.
	keepOpen     = time.Minute
	maxOpenFiles = 256
	// A file that has gone is read for this long, as its writer may still hold it.
	linger    = 5 * time.Second
	headBytes = 32 << 10
)

// file is a source.Stream.
type file struct {
	name  string
	id    identity
	found bool
	open  *atomic.Int64
	wake  chan struct{}

	mu     sync.Mutex
	latest sighting

	// The rest belongs to Read.
	handle          *os.File
	cursor          source.Cursor
	caughtUp, ended bool
	// overlong says that the cursor is inside a line that is too long.
	overlong bool
	// lined is the file as it was when it last proved to have one record a line.
	lined version
	whole *wholeFile
}

type version struct{ size, modified int64 }

// sighting is what the follower last saw of a file.
type sighting struct {
	path     string
	size     int64
	mode     fs.FileMode
	modified time.Time
	// missing is since when it has not been found.
	missing time.Time
	gone    bool
}

func (f *file) Name() string { return f.name }

func (f *file) sighted(path string, info fs.FileInfo) {
	f.update(func(s *sighting) {
		*s = sighting{path: path, size: info.Size(), mode: info.Mode(), modified: info.ModTime()}
	})
}

// missed reports whether the file is now given up.
func (f *file) missed(now time.Time) bool {
	return f.update(func(s *sighting) {
		if s.missing.IsZero() {
			s.missing = now
		}
		// Any change wakes the reader, who may still hold the file.
		s.modified, s.gone = now, now.Sub(s.missing) > linger
	}).gone
}

func (f *file) update(change func(*sighting)) sighting {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.latest
	if change(&f.latest); f.latest != before && before.path != "" {
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
	return f.latest
}

func (f *file) Read(ctx context.Context, maxBytes int) (source.Chunk, error) {
	if err := f.await(ctx); err != nil {
		f.close()
		f.endWhole()
		return source.Chunk{}, err
	}
	seen := f.update(func(*sighting) {})
	chunk := source.Chunk{Found: f.found}
	err := f.read(ctx, &chunk, seen, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // The next look finds its new name, or that it has gone.
		if seen.gone && f.cursor.Offset < seen.size {
			err = errors.New("the file went away before it was read to its end")
		}
	}
	if err != nil {
		// One such file must not hold the others up. It is tried again when it changes.
		chunk.Messages, chunk.Lag = append(chunk.Messages, source.Message{Path: seen.path, Line: f.cursor.Line + 1, Err: err}), 0
		chunk.Found = chunk.Found && !errors.Is(err, fs.ErrPermission)
		f.close()
	}
	chunk.Cursor, f.caughtUp = f.cursor, chunk.Lag == 0
	f.ended = f.caughtUp && seen.gone
	if f.ended || f.open.Load() > maxOpenFiles || f.caughtUp && time.Since(seen.modified) > keepOpen {
		f.close()
	}
	return chunk, nil
}

// await returns when there may be something to read.
func (f *file) await(ctx context.Context) error {
	if f.ended {
		return io.EOF
	}
	for f.caughtUp {
		var idle <-chan time.Time
		if f.handle != nil {
			idle = time.After(keepOpen)
		}
		select {
		case <-f.wake:
			return nil
		case <-idle:
			f.close()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

func (f *file) read(ctx context.Context, chunk *source.Chunk, seen sighting, maxBytes int) error {
	if f.whole != nil {
		f.readWhole(chunk, maxBytes)
		return nil
	}
	info, err := f.stat(seen.path)
	if err != nil || f.cursor.Stamp == info.ModTime().UnixNano() && f.cursor.Offset == info.Size() {
		return err
	}
	lined, err := f.isLines(info)
	if err != nil {
		return err
	}
	if lined {
		return f.readLines(chunk, seen.path, info.Size(), maxBytes)
	}
	if !seen.missing.IsZero() {
		return fs.ErrNotExist
	}
	return f.beginWhole(ctx, chunk, seen.path)
}

// isLines reads the head only after a change. Among thousands of files, a chunk is smaller than a head.
func (f *file) isLines(info fs.FileInfo) (bool, error) {
	if now := (version{info.Size(), info.ModTime().UnixNano()}); now != f.lined {
		head := make([]byte, min(headBytes, info.Size()))
		n, err := f.handle.ReadAt(head, 0)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if !ingest.IsLines(head[:n]) {
			return false, nil
		}
		f.lined = now
	}
	return true, nil
}

// stat opens the file if need be, and makes sure that the path still names it.
func (f *file) stat(path string) (fs.FileInfo, error) {
	if f.handle == nil {
		handle, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		f.handle = handle
		f.open.Add(1)
	}
	info, err := f.handle.Stat()
	if err == nil && identify(info) != f.id {
		f.close()
		return nil, fs.ErrNotExist
	}
	return info, err
}

func (f *file) close() {
	if f.handle != nil {
		f.handle.Close()
		f.handle = nil
		f.open.Add(-1)
	}
}
