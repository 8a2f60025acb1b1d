// Package format reads one record of any known format, with no state. A format is
// a function in its own file and a line in the list below.
package format

import (
	"cmp"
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

// Identity names the attributes or headers that hold an event's tenant, user and agent.
type Identity struct{ Tenant, User, Agent string }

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

// Wrappers differ endlessly, so a known shape is looked for this far down.
const maxWrappers = 10

// A larger object is a table of records, and says nothing about them.
const maxWrapperMembers, maxWrapperText = 512, 8 << 10

func (r *reader) search(n *node, depth int) bool {
	if n.First() == nil || depth > maxWrappers {
		return false
	}
	events, spans := len(r.parsed.Events), len(r.parsed.Spans)
	for _, f := range r.formats {
		if f.read(r, n) {
			r.identify(n, r.parsed.Events[events:], r.parsed.Spans[spans:])
			return true
		}
	}
	if n.IsObject() && small(n) != nil {
		r.around = append(r.around, n)
		defer func() { r.around = r.around[:len(r.around)-1] }()
	}
	found, unknown, lastHash := false, 0, uint64(0)
	for child := range n.All() {
		child = child.Decoded()
		// A recorder may keep a message twice, as text and parsed.
		if lastHash != 0 && child.First() != nil && child.Hash() == lastHash {
			continue
		}
		if r.search(child, depth+1) {
			if found = true; n.IsObject() && child.Get("jsonrpc") != nil {
				lastHash = child.Hash()
			}
		} else if n.IsArray() && depth == 0 {
			unknown++
		}
	}
	if found {
		r.count(UnknownRecords, unknown)
	}
	return found
}

// near returns a member of the value, or else of the closest wrapper that has it.
func (r *reader) near(n *node, keys ...string) *node {
	found := n.Get(keys...)
	for i := len(r.around) - 1; i >= 0 && found == nil; i-- {
		found = small(r.around[i].Get(keys...))
	}
	return found
}

// small returns a value unless it is too large to be looked at for each of many records.
func small(n *node) *node {
	members := 0
	for range n.All() {
		if members++; members > maxWrapperMembers {
			return nil
		}
	}
	if len(n.Peek()) > maxWrapperText {
		return nil
	}
	return n
}

// identify applies the identity mapping. A record's own fields come first.
func (r *reader) identify(n *node, events []*trace.Event, spans []*Span) {
	if r.identity == (Identity{}) {
		return
	}
	who := r.mapped(func(name string) string {
		return cmp.Or(r.near(n, name).Str(), n.At(strings.Split(name, ".")...).Str(), r.near(n, "metadata", "attributes").Decoded().Get(name).Str())
	})
	for _, e := range events {
		who.fill(&e.Tenant, &e.User, &e.Agent)
	}
	for _, s := range spans {
		who.fill(&s.Tenant, &s.User, &s.Agent)
	}
}

// mapped looks each name of the identity mapping up, then in the headers.
func (r *reader) mapped(lookup func(name string) string) Identity {
	find := func(name string) string {
		if name == "" {
			return ""
		}
		value := cmp.Or(lookup(name), r.source.Headers[name], r.source.Headers[strings.ToLower(name)])
		return strings.ToValidUTF8(value, "\uFFFD")
	}
	return Identity{find(r.identity.Tenant), find(r.identity.User), find(r.identity.Agent)}
}

func (who Identity) fill(tenant, user, agent *string) {
	*tenant, *user, *agent = cmp.Or(*tenant, who.Tenant), cmp.Or(*user, who.User), cmp.Or(*agent, who.Agent)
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
