package assemble

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tracewatch/ingest/format"
	"tracewatch/trace"
)

// A result finds its call among this many of the latest.
const maxCalls = 256

// run is what is remembered of a conversation. Sub-agents found in spans share
// their parent's, as they may be handed its history.
type run struct {
	Touched time.Time
	Calls   []*call
	// Chain is the latest id that was derived.
	Chain     uint64
	Namesakes int
	// Reply is the latest model reply, and Used its usage so far.
	Reply string
	Used  trace.Usage

	// Seen counts the events by print, and holds the marks of calls and requests.
	Seen map[uint64]int32
	// Witnessed says that calls were seen as they happened, not only as history.
	Witnessed bool
	// Last is the latest reply, which a second instrumentation may repeat.
	Last reply
	// Retrieved holds the start of each of the latest retrieved documents.
	Retrieved []string
}

type reply struct {
	End time.Time
	// Calls holds the call id, if any, of each print.
	Calls map[uint64]string
}

// call is a tool call, and which of its copies have been met.
type call struct {
	ID, Tool, Run string
	// Alias is the id under which it was sent again.
	Alias string
	Print uint64
	// A call is Announced in a reply, Executed in a tool span, and Echoed in history.
	Announced, Executed, Echoed bool
	Answered, AnswerEchoed      bool
}

func (r *run) size() int { return entryBytes + len(r.Calls)*callBytes + len(r.Seen)*printBytes }

func (r *run) open(c *call) {
	if len(r.Calls) == maxCalls {
		r.Calls = slices.Delete(r.Calls, 0, 1)
	}
	r.Calls = append(r.Calls, c)
}

// find returns the eligible call that an item is about: by id, else by tool and
// arguments, else by tool. Ids repeat, and one call may have two. Of equals it takes
// the oldest of the latest unbroken series.
func (r *run) find(item format.Item, eligible func(*call) bool) *call {
	e := item.Event
	for _, fits := range [...]func(*call) bool{
		func(c *call) bool { return e.CallID != "" && c.ID == e.CallID && c.Print == item.Print },
		func(c *call) bool { return e.CallID != "" && c.ID == e.CallID },
		func(c *call) bool { return e.Kind == trace.KindToolCall && c.Print == item.Print },
		func(c *call) bool { return sameTool(c.Tool, e.Tool) || e.Tool == "" && e.CallID == "" },
	} {
		var found *call
		for _, c := range slices.Backward(r.Calls) {
			if !fits(c) {
				continue
			}
			if eligible(c) {
				found = c
			} else if found != nil {
				break
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// sameTool allows for the server's name, which only one side may put in front.
func sameTool(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	prefix, ok := strings.CutSuffix(a, b)
	return ok && b != "" && (prefix == "" || strings.HasSuffix(prefix, "__") || strings.HasSuffix(prefix, "."))
}

// answer gives a result of a plain log the name of its tool. Such a log repeats
// nothing, so the call is then forgotten.
func (r *run) answer(e *trace.Event) bool {
	unnamed := e.Tool == "" || format.Dispatches(e.Tool)
	i := slices.IndexFunc(r.Calls, func(c *call) bool {
		return cmp.Or(c.Alias, c.ID) == e.CallID && (unnamed || c.Tool == e.Tool)
	})
	if i >= 0 {
		r.Calls[i].settle(e)
		r.Calls = slices.Delete(r.Calls, i, i+1)
	}
	return i >= 0
}

// resume reports whether a call that is sent again is still waiting, and notes its new id.
func (r *run) resume(e *trace.Event) bool {
	i := slices.IndexFunc(r.Calls, func(c *call) bool { return c.ID == e.CallID && c.Tool == e.Tool })
	if i < 0 && !format.IsRandomCallID(e.CallID) {
		i = slices.IndexFunc(r.Calls, func(c *call) bool { return c.Tool == e.Tool })
	}
	if i >= 0 {
		r.Calls[i].Alias = e.CallID
	}
	return i >= 0
}

// countOnce leaves of a usage only what the reply's earlier records have not stated.
func (r *run) countOnce(reply string, used *trace.Usage) {
	if r.Reply != reply {
		r.Reply, r.Used = reply, trace.Usage{}
	}
	used.InputTokens, used.OutputTokens = max(0, used.InputTokens-r.Used.InputTokens), max(0, used.OutputTokens-r.Used.OutputTokens)
	r.Used.InputTokens += used.InputTokens
	r.Used.OutputTokens += used.OutputTokens
}

// settle joins a result to its call.
func (c *call) settle(e *trace.Event) {
	c.Answered = true
	e.Tool, e.CallID = cmp.Or(c.Tool, e.Tool), c.ID
}
