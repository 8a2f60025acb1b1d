package follow

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/ingest"
	"tracewatch/ingest/jsontree"
	"tracewatch/ingest/source"
)

// A file that is read whole is first left to settle, but one that keeps
// changing is read all the same.
const settle, maxSettle = 300 * time.Millisecond, 5 * time.Second

// wholeFile is a pass over a file that cannot be entered in the middle: a
// document, or a compressed or binary file. In the cursor, Line counts its
// records and Mark hashes them.
type wholeFile struct {
	next func() (ingest.Record, error, bool)
	stop func()
	path string
	info fs.FileInfo
	// settled says that what cannot be read is broken, and not just unfinished.
	settled bool
}

// beginWhole passes over the records that were read before, if they are still the same.
func (f *file) beginWhole(ctx context.Context, chunk *source.Chunk, path string) error {
	info, settled, err := f.awaitSettled(ctx)
	if err != nil {
		return err
	}
	begin := func() {
		f.endWhole()
		f.whole = &wholeFile{path: path, info: info, settled: settled}
		f.whole.next, f.whole.stop = iter.Pull2(ingest.FileRecords(ctx, path))
	}
	begin()
	var passed source.Cursor
	for more := true; more && passed.Line < f.cursor.Line; {
		var record ingest.Record
		if record, err, more = f.whole.next(); more && err == nil {
			pass(&passed, record)
		}
	}
	if passed.Mark != f.cursor.Mark {
		begin()
		passed, chunk.Anew = source.Cursor{}, true
	}
	f.cursor, chunk.Lag = passed, info.Size()
	f.close()
	return nil
}

func (f *file) awaitSettled(ctx context.Context) (info fs.FileInfo, settled bool, err error) {
	var previous time.Time
	for range maxSettle / settle {
		if info, err = f.handle.Stat(); err != nil || info.ModTime().Equal(previous) || time.Since(info.ModTime()) >= settle {
			return info, true, err
		}
		select {
		case <-time.After(settle):
			previous = info.ModTime()
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
	return info, false, nil
}

func pass(cursor *source.Cursor, record ingest.Record) {
	cursor.Line, cursor.Mark = cursor.Line+1, jsontree.Mix(cursor.Mark, xxhash.Sum64(record.Data))
}

func (f *file) readWhole(chunk *source.Chunk, maxBytes int) {
	w := f.whole
	for size := 0; size < maxBytes; {
		record, err, more := w.next()
		switch {
		case !more:
			f.cursor.Offset, f.cursor.Stamp = w.info.Size(), w.info.ModTime().UnixNano()
			f.endWhole()
			return
		case err == nil:
			pass(&f.cursor, record)
			chunk.Messages = append(chunk.Messages, source.Message{Value: bytes.Clone(record.Data), Path: record.Path, Line: record.Line})
			size += len(record.Data) + 1
		case w.settled:
			chunk.Messages = append(chunk.Messages, source.Message{Path: w.path, Line: f.cursor.Line + 1, Err: err})
		}
	}
	chunk.Lag = max(1, w.info.Size())
}

func (f *file) endWhole() {
	if f.whole != nil {
		f.whole.stop()
		f.whole = nil
	}
}
