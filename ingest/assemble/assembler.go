// Package assemble turns parsed records into events: it gives them their run and
// id, counts repeated history once, and holds spans until their trace is whole.
package assemble

import (
	"cmp"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/ingest/format"
	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// The causes for which something is left out or forgotten.
const (
	notAgents = "spans and log records outside any agent's trace"
	evicted   = "idle runs whose history was forgotten for lack of memory"
	unlinked  = "links between requests that were forgotten for lack of memory"
)

// Assembler is plain data that encoding/gob can save. Its zero value is ready. It
// reads no clock: "now" is whatever the caller counts waiting in.
type Assembler struct {
	// Tenant is for events that name none.
	Tenant string
	// MaxBytes bounds the state, roughly. Past it the spans that have waited
	// longest are let go, and the runs that have been idle longest are forgotten.
	MaxBytes int
	// Skipped counts what was left out, by cause. The caller may empty it.
	Skipped map[string]int

	Streams map[string]*stream
	Runs    map[runKey]*run
	Traces  map[string]*spanTree
	// Tips finds the unnamed conversation that a request continues, and the run that made a call.
	Tips map[uint64]runKey
	// Grown is how much the state may have grown since it was weighed.
	Grown int

	now  time.Time
	out  []*trace.Event
	json []byte
	// bare holds the calls in out whose tool span had no arguments.
	bare map[*call]*trace.Event
}

// stream is what a file or a partition has said about its later records.
type stream struct {
	Session format.Session
	Copies  copies
	Time    time.Time
	Touched time.Time
}

type runKey struct{ Tenant, Run string }

// Add takes the next record of a stream, and returns the events that are complete.
// Their times need not be in order.
func (a *Assembler) Add(streamName string, p format.Parsed, now time.Time) []*trace.Event {
	a.now = now
	for cause, n := range p.Skipped {
		a.skip(cause, n)
	}
	s := obtain(&a.Streams, streamName)
	if s.Touched = now; p.Session != nil {
		s.enter(p.Session)
	}
	for _, e := range p.Events {
		a.addEvent(s, e, p.Marks[e], p.Reply)
	}
	for e, text := range p.Failures {
		e.Content, e.Error = "", text
	}
	for _, span := range p.Spans {
		a.addSpan(s, span)
	}
	if a.Grown > a.maxBytes()/4 {
		a.keepToBudget()
	}
	return a.take()
}

func (a *Assembler) take() []*trace.Event {
	out := a.out
	a.out, a.bare = nil, nil
	return out
}

func (a *Assembler) addEvent(s *stream, e *trace.Event, mark format.Mark, reply string) {
	e.Tenant = a.tenant(e.Tenant)
	if e.RunID == "" {
		if s.Session.Run == "" {
			s.Session.Run = a.freeRun(e.Tenant, a.hash(e))
		}
		s.Session.Place(e)
	}
	r := a.run(e.Tenant, e.RunID)
	if e.ID == "" {
		id := a.hash(e)
		// With no time to tell them apart, look-alikes differ by what came before.
		if e.Time.IsZero() {
			id = jsontree.Mix(r.Chain, id)
		}
		r.Chain, e.ID = id, format.Name(id)
	}
	if e.Time.IsZero() {
		e.Time = s.Time
	}
	s.Time = e.Time
	if e.Usage != (trace.Usage{}) && reply != "" {
		r.countOnce(reply, &e.Usage)
	}
	switch e.Kind {
	case trace.KindToolCall:
		if mark == format.Again && r.resume(e) {
			return
		}
		r.open(&call{ID: e.CallID, Tool: e.Tool})
		if a.Grown += callBytes; e.ID == e.CallID && a.copied(e) {
			return
		}
	case trace.KindToolResult:
		if !r.answer(e) && mark == format.IfCalled {
			return
		}
	}
	if mark != format.Copyable || !a.inherited(s, e) {
		a.out = append(a.out, e)
	}
}

// copied reports whether a call with a random id was made in another run. A resumed
// session starts with a copy of the old one, whose text it needs but whose calls count once.
func (a *Assembler) copied(e *trace.Event) bool {
	if !format.IsRandomCallID(e.CallID) {
		return false
	}
	mark := idMark(e.Tenant, e.CallID)
	if first, known := a.Tips[mark]; known {
		return first.Run != e.RunID
	}
	a.note(mark, runKey{e.Tenant, e.RunID})
	return false
}

// hash covers all that an event says, and nothing of where it was read.
func (a *Assembler) hash(e *trace.Event) uint64 {
	origin, step, tenant := e.Origin, e.Step, e.Tenant
	e.Origin, e.Step, e.Tenant = "", 0, ""
	a.json = e.AppendJSON(a.json[:0])
	e.Origin, e.Step, e.Tenant = origin, step, tenant
	return xxhash.Sum64(a.json)
}

// freeRun names a run after its first event. Two streams that start alike are two runs.
func (a *Assembler) freeRun(tenant string, first uint64) string {
	name := format.Name(first)
	original := a.run(tenant, name)
	if original.Namesakes++; original.Namesakes > 1 {
		return name + "-" + strconv.Itoa(original.Namesakes)
	}
	return name
}

func (a *Assembler) tenant(named string) string { return cmp.Or(named, a.Tenant, trace.DefaultTenant) }

func (a *Assembler) run(tenant, id string) *run {
	before := len(a.Runs)
	r := obtain(&a.Runs, runKey{tenant, id})
	r.Touched = a.now
	a.Grown += (len(a.Runs) - before) * entryBytes
	return r
}

func (a *Assembler) skip(cause string, n int) {
	if n > 0 {
		put(&a.Skipped, cause, a.Skipped[cause]+n)
	}
}

func obtain[K comparable, V any](m *map[K]*V, key K) *V {
	value := (*m)[key]
	if value == nil {
		value = new(V)
		put(m, key, value)
	}
	return value
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
