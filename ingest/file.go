package ingest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

const (
	stdinName   = "stdin"
	bufferBytes = 32 << 10

	// A compressed file is refused once it has grown this many times over, and
	// past 64 MiB. Zstandard sees the history that requests repeat.
	maxGzipRatio = 150
	maxZstdRatio = 2000
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// file is a file or a pipe of records.
type file struct {
	path string
	// fs, if set, holds the file.
	fs fs.FS
	// doubtful says that neither the user nor its name says that it holds JSON.
	doubtful bool
	// regular says that it can be closed and opened again where it was.
	regular bool
	read    atomic.Int64
}

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferBytes) }}

// FileRecords yields the records of a whole file, however it is compressed and laid
// out. A record's bytes last until the next. Records may follow an error.
func FileRecords(ctx context.Context, path string) iter.Seq2[Record, error] {
	return (&file{path: path}).records(ctx)
}

// records yields each record. Its bytes last until the next.
func (f *file) records(context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		f.read.Store(0)
		stored := &storedBytes{file: f}
		defer stored.close()
		buffer := buffers.Get().(*bufio.Reader)
		defer buffers.Put(buffer)
		buffer.Reset(stored)
		wanted := true
		text, done, err := f.decode(buffer)
		if err == nil {
			defer done()
			err = split(text, f, func(record Record, err error) bool {
				wanted = wanted && yield(record, err)
				return wanted
			})
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut short")
		}
		if err != nil && wanted {
			yield(Record{}, plainError(f.path, err))
		}
	}
}

// decode undoes compression and UTF-16, which it tells by their first bytes.
func (f *file) decode(r *bufio.Reader) (text *bufio.Reader, done func(), err error) {
	done = func() {}
	head, err := r.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, err
	case bytes.HasPrefix(head, gzipMagic):
		inflated, err := gzip.NewReader(r)
		if err != nil {
			return nil, nil, err
		}
		r = bufio.NewReaderSize(&bombGuard{Reader: inflated, stored: &f.read, ratio: maxGzipRatio}, bufferBytes)
	case bytes.HasPrefix(head, zstdMagic):
		inflated, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxRecordBytes))
		if err != nil {
			return nil, nil, err
		}
		r, done = bufio.NewReaderSize(&bombGuard{Reader: inflated, stored: &f.read, ratio: maxZstdRatio}, bufferBytes), inflated.Close
	}
	if head, _ := r.Peek(2); string(head) == "\xff\xfe" || string(head) == "\xfe\xff" {
		r = bufio.NewReaderSize(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(r), bufferBytes)
	}
	return r, done, nil
}

// Past this many open files, any other is closed between reads.
const maxOpenFiles = 200

var openFiles atomic.Int64

// storedBytes reads a file as it is stored, and counts.
type storedBytes struct {
	*file
	handle fs.File
}

func (s *storedBytes) Read(to []byte) (n int, err error) {
	if s.path == stdinName {
		n, err = os.Stdin.Read(to)
		s.read.Add(int64(n))
		return n, err
	}
	if s.handle == nil {
		if s.handle, err = s.open(); err != nil {
			return 0, err
		}
		if openFiles.Add(1) > maxOpenFiles && s.regular {
			defer s.close()
		}
		if offset := s.read.Load(); offset > 0 {
			if _, err = s.handle.(io.Seeker).Seek(offset, io.SeekStart); err != nil {
				return 0, err
			}
		}
	}
	n, err = s.handle.Read(to)
	s.read.Add(int64(n))
	return n, err
}

func (f *file) open() (fs.File, error) {
	if f.fs != nil {
		return f.fs.Open(f.path)
	}
	handle, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	return handle, nil
}

func (s *storedBytes) close() {
	if s.handle != nil {
		s.handle.Close()
		openFiles.Add(-1)
		s.handle = nil
	}
}

// refusal is a limit that a file broke. It is reported even if the file is no trace.
type refusal struct{ error }

type bombGuard struct {
	io.Reader
	stored       *atomic.Int64
	ratio, grown int64
}

func (b *bombGuard) Read(to []byte) (int, error) {
	if b.grown > MaxRecordBytes/2 && b.grown/b.ratio > b.stored.Load() {
		return 0, refusal{fmt.Errorf("refused as a decompression bomb: it grows more than %d times over; unpack it first if it is a trace", b.ratio)}
	}
	n, err := b.Reader.Read(to)
	b.grown += int64(n)
	return n, err
}
