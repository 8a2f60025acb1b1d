package follow

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"tracewatch/ingest"
	"tracewatch/ingest/source"
)

// A file is the same if this much at its start, and before the cursor, is.
const markBytes = 1024

var errLongLine = fmt.Errorf("the line is longer than %d MiB", ingest.MaxRecordBytes>>20)

// readLines adds the lines from the cursor on. It leaves a last line that is still being written.
func (f *file) readLines(chunk *source.Chunk, path string, size int64, maxBytes int) error {
	if f.cursor != (source.Cursor{}) && (size < f.cursor.Offset || f.mark() != f.cursor.Mark) {
		f.cursor, f.overlong, chunk.Anew = source.Cursor{}, false, true
	}
	start := f.cursor.Offset
	defer func() { f.cursor.Mark = f.mark() }()
	text := bufio.NewReaderSize(io.NewSectionReader(f.handle, start, size-start), int(min(size-start, int64(maxBytes), 64<<10)))
	for f.cursor.Offset-start < int64(maxBytes) {
		line, err := nextLine(text)
		complete := err == nil
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		message := source.Message{Value: bytes.TrimSpace(line), Path: path, Line: f.cursor.Line + 1}
		switch {
		case f.overlong:
		case len(line) > ingest.MaxRecordBytes:
			message.Value, message.Err, f.overlong = nil, errLongLine, true
			chunk.Messages = append(chunk.Messages, message)
		case !complete && !isWhole(message.Value):
			return nil
		case len(message.Value) > 0:
			chunk.Messages = append(chunk.Messages, message)
		}
		if f.cursor.Offset += int64(len(line)); complete {
			f.cursor.Line, f.overlong = f.cursor.Line+1, false
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
	chunk.Lag = size - f.cursor.Offset
	return nil
}

// nextLine copies a line with its end, or a little more than the limit of it.
func nextLine(text *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && len(line) <= ingest.MaxRecordBytes; {
		var part []byte
		part, err = text.ReadSlice('\n')
		line = append(line, part...)
	}
	return line, err
}

// isWhole reports whether a line with no line break is a finished record.
func isWhole(line []byte) bool {
	closed := bytes.HasSuffix(line, []byte("}")) || bytes.HasSuffix(line, []byte("]"))
	return closed && json.Valid(bytes.TrimPrefix(line, []byte("\uFEFF")))
}

// mark hashes the two ends of what has been read. A read that fails gives
// another hash, which only makes the file be read again.
func (f *file) mark() uint64 {
	var ends [2 * markBytes]byte
	n := min(f.cursor.Offset, markBytes)
	_, _ = f.handle.ReadAt(ends[:n], 0)
	_, _ = f.handle.ReadAt(ends[n:2*n], f.cursor.Offset-n)
	return xxhash.Sum64(ends[:2*n])
}
