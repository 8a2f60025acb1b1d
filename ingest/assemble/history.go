package assemble

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tracewatch/ingest/format"
	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// A run remembers this many prints. Past that it starts afresh, and the engine
// drops what comes again under the same id.
const maxPrints = 1 << 18

// telling is one span's account of a run. Each event is kept from the first span
// that tells of it: a reply, a tool span, or the history in a later request.
type telling struct {
	*Assembler
	*run
	span *format.Span
	// place holds the tenant, run, parent, agent and user of the span's events.
	place trace.Event
	// tool and call are a tool span's.
	tool string
	call *call
}

// start tells of the span's input.
func (t *telling) start() {
	switch t.span.Role {
	case format.Model, format.Agent:
		t.history(t.span.Input, t.span.Start)
	case format.Tool:
		for _, item := range t.span.Input {
			t.execute(item)
		}
	default:
		for _, item := range t.span.Input {
			if item.Event.Kind == trace.KindUser || item.Event.Kind == trace.KindToolResult {
				t.history([]format.Item{item}, t.span.Start)
			} else {
				t.emit(item, t.span.Start)
			}
		}
	}
}

// end tells of the span's output. A record that did not know the span's role may
// have offered readings that do not fit it.
func (t *telling) end() {
	s := t.span
	keep := func(fits func(e *trace.Event) bool) {
		s.Output = slices.DeleteFunc(s.Output, func(item format.Item) bool { return !fits(item.Event) })
	}
	offered := func(e *trace.Event) bool { return e.Kind == trace.KindToolResult && e.Tool == "" && e.CallID == "" }
	switch s.Role {
	case format.Model:
		keep(func(e *trace.Event) bool { return !offered(e) })
		t.reply()
	case format.Agent:
		// Where model spans have told the story, only the last word can be new.
		keep(func(e *trace.Event) bool {
			return !offered(e) && (t.Last.Calls == nil || e.Kind == trace.KindAssistant)
		})
		t.history(s.Output, s.End)
	case format.Tool:
		keep(func(e *trace.Event) bool { return e.Kind == trace.KindToolResult && e.Tool != format.Retrieval })
		if len(s.Output) > 0 {
			t.finish(s.Output[len(s.Output)-1])
		}
	default:
		keep(func(e *trace.Event) bool {
			return e.Tool == format.Retrieval || e.Kind == trace.KindGuard || strings.HasPrefix(string(e.Kind), "memory_")
		})
		for _, item := range s.Output {
			t.emit(item, s.End)
		}
	}
}

// finish takes the result of a tool span.
func (t *telling) finish(item format.Item) {
	if item.Event.Tool = t.tool; t.call == nil {
		t.call = t.find(item, func(c *call) bool { return c.Executed && !c.Answered })
	}
	if t.call != nil {
		if t.call.Answered {
			return
		}
		t.call.settle(item.Event)
		item.Event.RunID = t.call.Run
	}
	t.emit(item, t.span.End)
}

// history keeps what is new in a list that may repeat earlier ones. The nth copy of
// something in the list is new if the run has had fewer than n.
func (t *telling) history(list []format.Item, at time.Time) {
	copies := make(map[uint64]int32, len(list))
	tools := map[string]string{}
	for _, item := range list {
		e := item.Event
		switch e.Kind {
		case trace.KindToolCall:
			tools[e.CallID] = e.Tool
		case trace.KindToolResult:
			item.Print = withCallID(item)
			if e.CallID != "" && (e.Tool == "" || format.Dispatches(e.Tool)) {
				e.Tool = tools[e.CallID]
			}
		case trace.KindGuard:
			item.Print = withCallID(item)
		}
		copies[item.Print]++
		repeat := copies[item.Print] <= t.Seen[item.Print]
		// Where history is all there is, its ids are steady, and a new one is a new call.
		if repeat && e.Kind == trace.KindToolCall && !t.Witnessed && e.CallID != "" {
			repeat = t.Seen[withCallID(item)] > 0
		}
		if !e.Time.IsZero() {
			at = e.Time
		}
		switch {
		case repeat:
		case e.Kind == trace.KindToolCall:
			t.echoCall(item, at)
		case e.Kind == trace.KindToolResult:
			t.echoResult(item, at)
		default:
			t.emit(item, at)
		}
	}
}

// withCallID is a print that tells apart the same words under two call ids.
func withCallID(item format.Item) uint64 {
	return jsontree.Mix(item.Print, format.Hash(item.Event.CallID))
}

// echoCall takes a call that is new in history, unless it was witnessed in other words.
func (t *telling) echoCall(item format.Item, at time.Time) {
	id := item.Event.CallID
	if t.Witnessed {
		c := t.find(item, func(c *call) bool {
			return !c.Echoed && c.Print != item.Print && (!c.Announced || id != "" && c.ID == id)
		})
		if c != nil {
			c.Echoed, c.Announced = true, true
			t.reword(c, item)
			return
		}
	}
	t.see(withCallID(item))
	c := t.newCall(item, at)
	c.Announced, c.Echoed = true, true
}

// reword notes another wording of a call, which supplies the arguments if it had none.
func (t *telling) reword(c *call, item format.Item) {
	t.see(item.Print)
	if e := t.bare[c]; e != nil {
		e.Args = item.Event.Args
	}
}

func (t *telling) echoResult(item format.Item, at time.Time) {
	if c := t.find(item, func(c *call) bool { return !c.AnswerEchoed }); c != nil {
		if c.AnswerEchoed = true; c.Answered {
			t.see(item.Print)
			return
		}
		c.settle(item.Event)
		item.Event.RunID = c.Run
	}
	t.emit(item, at)
}

func (t *telling) reply() {
	s := t.span
	if len(s.Output) == 0 {
		return
	}
	last := t.Last
	overlaps := s.Start.Before(last.End)
	t.Last = reply{End: s.End, Calls: map[uint64]string{}}
	for _, item := range s.Output {
		e := item.Event
		id, told := last.Calls[item.Print]
		t.Last.Calls[item.Print] = e.CallID
		switch {
		case told && overlaps && id == e.CallID:
		case e.Kind == trace.KindToolCall:
			t.Witnessed = true
			// A tool may start while the reply is still streaming. An approved call is told twice.
			c := t.find(item, func(c *call) bool {
				return !c.Announced && !c.AnswerEchoed || !c.Answered && c.ID == e.CallID && strings.HasPrefix(c.ID, "mcpr_")
			})
			if c == nil {
				c = t.newCall(item, s.End)
			} else if c.Print != item.Print {
				t.reword(c, item)
			}
			c.Announced = true
		case e.Kind == trace.KindToolResult:
			item.Print = withCallID(item)
			t.echoResult(item, s.End)
		default:
			t.emit(item, s.End)
		}
	}
}

// execute takes the input of a tool span.
func (t *telling) execute(item format.Item) {
	if item.Event.Kind != trace.KindToolCall {
		t.history([]format.Item{item}, t.span.Start)
		return
	}
	t.Witnessed = true
	id := item.Event.CallID
	t.call = t.find(item, func(c *call) bool {
		return !c.Executed && (!c.Answered || id != "" && c.ID == id) || !c.Answered && id != "" && c.ID == id && c.Print == item.Print
	})
	if t.call == nil {
		t.call = t.newCall(item, t.span.Start)
	}
	t.call.Executed = true
}

func (t *telling) newCall(item format.Item, at time.Time) *call {
	e := item.Event
	t.emit(item, at)
	c := &call{ID: e.CallID, Tool: e.Tool, Run: e.RunID, Print: item.Print}
	if t.open(c); len(e.Args) == 0 {
		put(&t.bare, c, e)
	}
	t.Grown += callBytes
	return c
}

func (t *telling) see(print uint64) int32 {
	if len(t.Seen) >= maxPrints {
		t.Seen = nil
		t.skip(evicted, 1)
	}
	n := t.Seen[print] + 1
	put(&t.Seen, print, n)
	t.Grown += printBytes
	return n
}

func (t *telling) emit(item format.Item, at time.Time) {
	e, place := item.Event, &t.place
	e.ID = format.Name(jsontree.Mix(item.Print, uint64(t.see(item.Print))))
	e.Time, e.Tenant, e.User = at, place.Tenant, place.User
	if e.RunID == "" || e.RunID == place.RunID {
		e.RunID, e.ParentRunID, e.Agent = place.RunID, cmp.Or(e.ParentRunID, place.ParentRunID), place.Agent
	}
	t.followRetrieval(e)
	if place.ParentRunID != "" || e.ParentRunID != "" {
		format.Delegate(e, e.Agent)
	}
	t.out = append(t.out, e)
}

const maxRetrieved, retrievedBytes = 16, 96

// followRetrieval distrusts a prompt into which retrieved documents were pasted.
func (t *telling) followRetrieval(e *trace.Event) {
	switch e.Kind {
	case trace.KindToolResult:
		if text := strings.TrimSpace(e.Content); e.Tool == format.Retrieval && len(text) >= retrievedBytes/4 {
			t.Retrieved = append(t.Retrieved[max(0, len(t.Retrieved)+1-maxRetrieved):], strings.Clone(text[:min(len(text), retrievedBytes)]))
		}
	case trace.KindUser, trace.KindSystem:
		if slices.ContainsFunc(t.Retrieved, func(start string) bool { return strings.Contains(e.Content, start) }) {
			e.Trust = trace.Untrusted
		}
	}
}
