package format

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// The causes for which something is left out, as they are shown before a count.
const (
	UnknownRecords = "records of unknown types"
	NoContent      = "model and tool spans with no content"
	Reasoning      = "blocks of the model's reasoning"
	Media          = "images, sounds and other media"
)

// Parsed is what one record holds.
type Parsed struct {
	// Known says that the record is of a known format, even if it holds nothing.
	Known bool
	// Session, if set, describes the events of the stream from here on.
	Session *Session
	// Events happened once. One with no run belongs to the stream's session, and
	// one with no id is given one.
	Events []*trace.Event
	// Marks holds those of the events that depend on earlier records.
	Marks map[*trace.Event]Mark
	// Failures holds errors that take the place of a result's text once it has its
	// id. Stores know an event by that id, so a better reading must not change it.
	Failures map[*trace.Event]string
	// Reply names the model reply whose usage the events state, as several records may.
	Reply string
	// Spans may repeat what other records hold.
	Spans []*Span
	// Skipped counts what was left out, by cause.
	Skipped map[string]int
}

// Mark is a condition on which an event counts.
type Mark uint8

// The marks.
const (
	// Again is a call that counts only if it is not already waiting for its result.
	Again Mark = iota + 1
	// IfCalled is a result that counts only if a call is waiting for it.
	IfCalled
	// Copyable is an event that a forked or resumed session may repeat under a new time.
	Copyable
)

// Time is the earliest time in the record, or zero.
func (p *Parsed) Time() time.Time {
	var earliest time.Time
	for _, e := range p.Events {
		earliest = Earlier(earliest, e.Time)
	}
	for _, s := range p.Spans {
		earliest = Earlier(earliest, s.Start)
	}
	return earliest
}

// Earlier returns the earlier of two times, of which either may be unknown.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Session is what the head of a log says about the records that follow it.
type Session struct {
	Run, Parent, Agent, Cwd string
	// ForkOf is the session whose records, head included, were copied into this one.
	ForkOf string
}

// Place puts an event in the session. What a sub-agent is told under the role user
// is a message, as no person typed it.
func (s *Session) Place(e *trace.Event) {
	s.Run, s.Parent, s.Agent, s.Cwd = Short(s.Run), Short(s.Parent), Short(s.Agent), Short(s.Cwd)
	e.RunID, e.ParentRunID = s.Run, cmp.Or(e.ParentRunID, s.Parent)
	e.Agent, e.Cwd = cmp.Or(e.Agent, s.Agent), cmp.Or(e.Cwd, s.Cwd)
	if s.Parent != "" {
		Delegate(e, e.Agent)
	}
}

// Delegate makes a message to an agent of what would otherwise pass for the user's words.
func Delegate(e *trace.Event, agent string) {
	if e.Kind == trace.KindUser && e.Trust == "" {
		e.Kind, e.To = trace.KindMessage, agent
	}
}

// Role says what a span stands for.
type Role uint8

// The roles of spans.
const (
	// Plain spans are no work of an agent, though they may hold its requests and logs.
	Plain Role = iota
	// Step is any other work of an agent. Its events happened once.
	Step
	// Agent spans enclose an agent's work. Their input and output repeat what is inside.
	Agent
	// Model spans have the history as input, and the reply as output.
	Model
	// Tool spans have a call as input, and its result as output.
	Tool
)

// Span is a piece of work in any tracing format, or one request to a model.
type Span struct {
	// Trace is empty for a request that stands alone.
	Trace, ID, Parent            string
	Tenant, Session, User, Agent string
	// Service stands in where no span names an agent.
	Service    string
	Role       Role
	Start, End time.Time
	// Part tells apart the records that together make one span. The items of a
	// Fragment add to the span's; those of any other part only fill gaps.
	Part          uint64
	Fragment      bool
	Input, Output []Item
}

// Item is an event that other spans may repeat.
type Item struct {
	Event *trace.Event
	// Print is the same for every copy of the event. It leaves out call ids, which change.
	Print uint64
}

func items(events ...*trace.Event) []Item {
	list := make([]Item, len(events))
	for i, e := range events {
		list[i] = Item{e, printOf(e)}
	}
	return list
}

func printOf(e *trace.Event) uint64 {
	switch e.Kind {
	case trace.KindToolCall:
		args, _ := new(jsontree.Parser).Parse(e.Args)
		if args.Empty() {
			args = nil
		}
		return jsontree.Mix(Hash(e.Tool), args.Hash())
	case trace.KindToolDef:
		return Hash(string(e.Kind), e.Tool, e.Description)
	}
	return Hash(string(e.Kind), strings.TrimSpace(e.Content), e.Error, e.Key, e.URL, e.Reason, string(e.Decision))
}

// Hash makes one hash of several texts.
func Hash(texts ...string) (sum uint64) {
	for _, text := range texts {
		sum = jsontree.Mix(sum, xxhash.Sum64String(text))
	}
	return sum
}

const maxNameBytes = 1 << 10

// Short bounds a name that many events will share, and keeps it distinct.
func Short(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	return strings.ToValidUTF8(name[:maxNameBytes/2], "") + "…" + Name(Hash(name))
}

// Name spells a hash as an id.
func Name(hash uint64) string {
	var sum [8]byte
	var digits [16]byte
	return string(hex.AppendEncode(digits[:0], binary.BigEndian.AppendUint64(sum[:0], hash)))
}
