package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// errTornLine ends a file that is still being written.
var errTornLine = errors.New("torn last line")

// errNotJSON is for a file of which no line starts like JSON.
var errNotJSON = errors.New("it is not JSON")

// splitter cuts a file into records.
type splitter struct {
	*bufio.Reader
	path  string
	line  int64
	long  []byte
	yield func(Record, error) bool
}

var longLines = sync.Pool{New: func() any { return new([]byte) }}

func split(r *bufio.Reader, f *file, yield func(Record, error) bool) error {
	long := longLines.Get().(*[]byte)
	s := splitter{Reader: r, path: f.path, long: *long, yield: yield}
	defer func() {
		if *long = s.long; cap(s.long) <= maxChunkBytes {
			longLines.Put(long)
		}
	}()
	head, err := r.Peek(r.Size())
	if err != nil && !errors.Is(err, io.EOF) && len(head) == 0 {
		return err
	}
	var rest error
	switch text := trimmed(head); {
	case isFramed(head):
		rest = s.frames()
	case isProtobuf(head):
		rest = s.whole()
	case !looksLikeJSON(text) || f.doubtful && !startsLikeJSON(text):
		// Notes and source code may quote an event without being a trace.
		return errNotJSON
	case isDocument(text):
		rest = s.documents()
	default:
		rest = s.lines()
	}
	// Peek reports an error only once.
	if rest == nil && err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return rest
}

// IsLines reports whether a file that starts like this has one record a line.
func IsLines(head []byte) bool {
	text := trimmed(head)
	return looksLikeJSON(text) && !isFramed(head) && !isProtobuf(head) && !isDocument(text) && bytes.IndexByte(head, 0) < 0
}

func looksLikeJSON(text []byte) bool {
	return len(text) == 0 || text[0] == '{' || text[0] == '[' || bytes.Contains(text, []byte(`{"`)) || bytes.Contains(text, []byte("\n{"))
}

func startsLikeJSON(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, "[ \t\r\n"), []byte("{"))
}

// isDocument tells JSON that is spread over lines from JSON lines whose first is broken.
func isDocument(text []byte) bool {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	first = bytes.TrimSpace(first)
	second, _, _ := bytes.Cut(bytes.TrimLeft(rest, "\r\n"), []byte("\n"))
	switch {
	case len(rest) == 0 && bytes.Contains(first, []byte("}\r{")), isSeveral(first):
		return true
	case len(first) == 0 || len(second) == 0 || first[0] != '{' && first[0] != '[':
		return false
	case first[0] == '[':
		return first[len(first)-1] != ']' && (len(first) == 1 || first[1] == '{' || first[1] == ' ' || first[1] == '[')
	}
	return first[len(first)-1] != '}' && (second[0] != '{' || first[len(first)-1] == '[')
}

// isSeveral reports whether a line has one object straight after another.
func isSeveral(line []byte) bool {
	if !bytes.Contains(line, []byte("}{")) {
		return false
	}
	var open nesting
	n, closed := open.follow(line)
	return closed && bytes.HasPrefix(line[n:], []byte("{"))
}

func (s *splitter) source(line int64) Source { return Source{Path: s.path, Line: line} }

// next returns the next line, with its end. Of a line that is too long it returns a
// little more than the limit.
func (s *splitter) next() ([]byte, error) {
	s.line++
	line, err := s.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	s.long = append(s.long[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		if line, err = s.ReadSlice('\n'); len(s.long) <= MaxRecordBytes {
			s.long = appendDoubling(s.long, line)
		}
	}
	return s.long, err
}

func (s *splitter) tooLong(line int64, advice string) bool {
	s.long = nil
	return s.yield(Record{}, refusal{fmt.Errorf("%s: %w%s", s.source(line).At(0), errTooLong, advice)})
}

func (s *splitter) lines() error {
	for {
		line, err := s.next()
		text := bytes.TrimSuffix(bytes.TrimSpace(line), []byte(","))
		switch {
		case len(line) > MaxRecordBytes:
			if !s.tooLong(s.line, "") {
				return nil
			}
		case len(text) == 0:
		case err != nil && isTorn(text):
			if errors.Is(err, io.EOF) {
				s.yield(Record{}, errTornLine)
			}
		case !s.yield(Record{text, s.source(s.line)}, nil):
			return nil
		}
		if err != nil {
			return unlessEOF(err)
		}
	}
}

// isTorn reports whether a last line opens more than it closes.
func isTorn(line []byte) bool {
	var open nesting
	_, closed := open.follow(line)
	return !closed && open.depth > 0
}

// nesting follows brackets and strings, to find where a value ends.
type nesting struct {
	depth  int
	quoted bool
}

// follow returns how much of a line the value takes, and whether it has ended.
func (n *nesting) follow(line []byte) (int, bool) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			n.quoted = !n.quoted
		case n.quoted:
		case c == '{' || c == '[':
			n.depth++
		case c == '}' || c == ']':
			if n.depth--; n.depth <= 0 {
				return i + 1, true
			}
		}
	}
	return len(line), false
}

// documents yields values that are spread over lines.
func (s *splitter) documents() error {
	var value []byte
	var open nesting
	var start int64
	for {
		line, err := s.next()
		for open.quoted = false; len(line) > 0; {
			if len(value) == 0 {
				line, start = bytes.TrimLeft(line, " \t\r\n,"), s.line
			}
			n, closed := open.follow(line)
			if value, line = append(value, line[:n]...), line[n:]; len(value) > MaxRecordBytes {
				s.tooLong(start, ": write one record a line, as jq -c '.[]' does")
				return nil
			}
			if closed {
				if !s.yield(Record{value, s.source(start)}, nil) {
					return nil
				}
				value, open = value[:0], nesting{}
			}
		}
		if err != nil {
			if len(value) > 0 && !s.yield(Record{value, s.source(start)}, nil) {
				return nil
			}
			return unlessEOF(err)
		}
	}
}

func (s *splitter) whole() error {
	data, err := io.ReadAll(io.LimitReader(s, MaxRecordBytes+1))
	if err == nil {
		s.yield(Record{data, s.source(1)}, nil)
	}
	return err
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
