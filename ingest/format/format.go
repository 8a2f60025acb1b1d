// Package format reads one record of any known format, with no state. A format is
// a function in its own file and a line in the list below.
package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

type node = jsontree.Node

// A format reads a value that has its shape, and reports whether it did.
type format struct {
	name string
	read func(*reader, *node) bool
}

// The more particular shapes come first.
var formats = []format{
	{"native", readNative},
	{"claude-hooks", readClaudeHook},
	{"claude-code", readClaudeCode},
	{"codex", readCodex},
	{"gemini", readGemini},
	{"atif", readATIF},
	{"mcp", readMCP},
	{"zeek", readZeek},
	{"openai-agents", readOpenAIAgents},
	{"langsmith", readLangSmith},
	{"otel", readOTel},
	{"langfuse", readLangfuse},
	{"chat", readChat},
}

// Names lists the formats.
func Names() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// Source says where a record was read.
type Source struct {
	// Path and Line place a record of a file. Line counts from 1.
	Path string
	Line int64
	// Origin places any other record.
	Origin trace.Origin
	// Headers are those of the Kafka message or the request.
	Headers map[string]string
}

// At is the origin of what stands that many lines into the record.
func (s Source) At(line int) trace.Origin {
	if s.Origin != "" {
		return s.Origin
	}
	return trace.FileOrigin(s.Path, s.Line+int64(line))
}

// Reader reads records. It is safe for concurrent use.
type Reader struct {
	formats  []format
	identity Identity
}

// NewReader returns a reader of the named format, or of all if the name is empty.
func NewReader(name string, identity Identity) (*Reader, error) {
	if name == "" {
		return &Reader{formats, identity}, nil
	}
	i := slices.Index(Names(), name)
	if i < 0 {
		return nil, fmt.Errorf("unknown input format %q: use %s", name, strings.Join(Names(), ", "))
	}
	return &Reader{formats[i : i+1], identity}, nil
}

// reader is the work on one record.
type reader struct {
	*Reader
	source Source
	parsed Parsed
	err    error
	// inSpan says that the record is of spans, whose exporters turn lists into text.
	inSpan bool
	// around holds the objects that enclose the value in hand, outermost first.
	around []*node

	line   int
	origin trace.Origin
	// resource holds the attributes of resourceHolder, which many spans share.
	resource, resourceHolder *node
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// Read reads one JSON value. With an error it still returns what it could read.
func (f *Reader) Read(value *jsontree.Node, source Source) (Parsed, error) {
	r := readers.Get().(*reader)
	defer func() {
		*r = reader{}
		readers.Put(r)
	}()
	r.Reader, r.source = f, source
	if r.parsed.Known = r.search(value, 0); !r.parsed.Known {
		r.skip(UnknownRecords)
	}
	r.dropUnknownKinds()
	return r.parsed, r.err
}

// dropUnknownKinds holds every format to the kinds in trace.Kinds. No analyzer
// would see an event of another, and a kind is printed unmasked.
func (r *reader) dropUnknownKinds() {
	unknown := func(e *trace.Event) bool {
		if slices.Contains(trace.Kinds, e.Kind) {
			return false
		}
		r.skip(UnknownRecords)
		return true
	}
	unknownItem := func(item Item) bool { return unknown(item.Event) }
	r.parsed.Events = slices.DeleteFunc(r.parsed.Events, unknown)
	for _, s := range r.parsed.Spans {
		s.Input, s.Output = slices.DeleteFunc(s.Input, unknownItem), slices.DeleteFunc(s.Output, unknownItem)
	}
}

func (r *reader) originOf(n *node) trace.Origin {
	if r.origin == "" || r.line != n.Line() {
		r.line, r.origin = n.Line(), r.source.At(n.Line())
	}
	return r.origin
}

func (r *reader) event(kind trace.Kind, at *node) *trace.Event {
	return &trace.Event{Kind: kind, Origin: r.originOf(at)}
}

// emit takes the slice over.
func (r *reader) emit(events ...*trace.Event) {
	if r.parsed.Events != nil {
		events = append(r.parsed.Events, events...)
	}
	r.parsed.Events = events
}

func (r *reader) mark(e *trace.Event, mark Mark) *trace.Event {
	if r.parsed.Marks == nil {
		r.parsed.Marks = map[*trace.Event]Mark{}
	}
	r.parsed.Marks[e] = mark
	return e
}

func (r *reader) skip(cause string) { r.count(cause, 1) }

func (r *reader) count(cause string, n int) {
	if n == 0 {
		return
	}
	if r.parsed.Skipped == nil {
		r.parsed.Skipped = map[string]int{}
	}
	r.parsed.Skipped[cause] += n
}

// fail keeps the record's first error.
func (r *reader) fail(at *node, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %w", r.originOf(at), err)
	}
}

var errTime = errors.New("a timestamp cannot be read: use RFC 3339, or Unix time in s, ms, µs or ns")

// time reads a timestamp. Its event is kept even if it is none.
func (r *reader) time(n *node) time.Time {
	at, ok := n.Time()
	if !ok {
		r.fail(n, errTime)
		return time.Time{}
	}
	return at
}

func member(key string, value *node) jsontree.Member { return jsontree.Member{Key: key, Value: value} }
