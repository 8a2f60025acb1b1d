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
	// call is a tool span's, between its start and its end.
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
			t.emit(item, t.span.Start)
		}
	}
}

// end tells of the span's output.
func (t *telling) end() {
	at := t.span.End
	switch t.span.Role {
	case format.Model:
		t.reply()
	case format.Agent:
		t.history(t.span.Output, at)
	default:
		for _, item := range t.span.Output {
			if e := item.Event; t.call != nil && e.Kind == trace.KindToolResult {
				if t.call.Answered {
					continue
				}
				t.call.settle(e)
				e.RunID = t.call.Run
			} else if t.call != nil && e.Kind == trace.KindGuard {
				e.CallID, e.Tool = t.call.ID, t.call.Tool
			}
			t.emit(item, at)
		}
	}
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
			item.Print = jsontree.Mix(item.Print, format.Hash(e.CallID))
			if e.CallID != "" && (e.Tool == "" || format.Dispatches(e.Tool)) {
				e.Tool = tools[e.CallID]
			}
		case trace.KindGuard:
			item.Print = jsontree.Mix(item.Print, format.Hash(e.CallID))
		}
		copies[item.Print]++
		repeat := copies[item.Print] <= t.Seen[item.Print]
		// Where history is all there is, its ids are steady, and a new one is a new call.
		if repeat && e.Kind == trace.KindToolCall && !t.Witnessed && e.CallID != "" {
			repeat = t.Seen[callMark(item)] > 0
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

func callMark(item format.Item) uint64 {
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
			t.see(item.Print)
			return
		}
	}
	t.see(callMark(item))
	c := t.newCall(item, at)
	c.Announced, c.Echoed = true, true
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
	overlaps, nested := s.Start.Before(last.End), last.Parent == s.ID || last.Span == s.Parent
	t.Last = reply{End: s.End, Span: s.ID, Parent: s.Parent, Calls: map[uint64]string{}}
	for _, item := range s.Output {
		e := item.Event
		id, told := last.Calls[item.Print]
		t.Last.Calls[item.Print] = e.CallID
		switch {
		case told && overlaps && (nested || id == e.CallID):
		case e.Kind == trace.KindToolCall:
			t.Witnessed = true
			// A tool may start while the reply is still streaming. An approved call is told twice.
			c := t.find(item, func(c *call) bool {
				return !c.Announced && !c.AnswerEchoed || !c.Answered && c.ID == e.CallID && strings.HasPrefix(c.ID, "mcpr_")
			})
			if c == nil {
				c = t.newCall(item, s.End)
			} else if c.Print != item.Print {
				t.see(item.Print)
			}
			c.Announced = true
		case e.Kind == trace.KindToolResult:
			item.Print = jsontree.Mix(item.Print, format.Hash(e.CallID))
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
	t.open(c)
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
	if e.ParentRunID != "" {
		format.Delegate(e, e.Agent)
	}
	t.out = append(t.out, e)
}

// tellRequest takes a request that is part of no trace.
func (a *Assembler) tellRequest(s *format.Span) {
	tenant := a.tenant(s.Tenant)
	key := runKey{tenant, s.Session}
	if s.Session == "" {
		key = a.conversation(tenant, s)
	}
	t := telling{Assembler: a, run: a.run(key.Tenant, key.Run), span: s}
	t.place = trace.Event{Tenant: tenant, RunID: key.Run, Agent: s.Agent, User: s.User}
	if t.see(s.Part) == 1 {
		t.start()
		t.end()
	}
}

// conversation finds the run of a request that names none: the one whose whole
// history it repeats, or whose reply it names. Runs that only start alike stay apart.
func (a *Assembler) conversation(tenant string, s *format.Span) runKey {
	replyMark := func(id string) uint64 { return format.Hash(tenant, "reply", id) }
	found, known := a.Tips[replyMark(s.Parent)]
	chain, used := format.Hash(tenant), uint64(0)
	byModel := func(item format.Item) bool {
		return item.Event.Kind == trace.KindAssistant || item.Event.Kind == trace.KindToolCall
	}
	// System text and tools may change from one request to the next.
	said := func(list []format.Item) []format.Item {
		return slices.DeleteFunc(slices.Clone(list), func(item format.Item) bool {
			return item.Event.Kind == trace.KindSystem || item.Event.Kind == trace.KindToolDef
		})
	}
	input := said(s.Input)
	retry := slices.ContainsFunc(input, byModel) && !byModel(input[len(input)-1])
	for i, item := range input {
		chain = jsontree.Mix(chain, item.Print)
		if earlier, ok := a.Tips[chain]; ok && (i < len(input)-1 || retry) {
			found, known, used = earlier, true, chain
		}
	}
	if !known {
		found = runKey{tenant, format.Name(s.Part)}
	}
	delete(a.Tips, used)
	put(&a.Tips, chain, found)
	for _, item := range said(s.Output) {
		chain = jsontree.Mix(chain, item.Print)
	}
	put(&a.Tips, chain, found)
	if s.ID != "" {
		put(&a.Tips, replyMark(s.ID), found)
	}
	a.Grown += 3 * callBytes
	return found
}
