package assemble

import (
	"cmp"
	"iter"
	"slices"

	"tracewatch/ingest/format"
	"tracewatch/trace"
)

// ancestors yields the spans above one, nearest first, as far as they are known.
func (t *spanTree) ancestors(id string) iter.Seq[*outline] {
	return func(yield func(*outline) bool) {
		o := t.Outline[id]
		for i := 0; o != nil && o.Parent != "" && i < maxAncestors; i++ {
			if o = t.Outline[o.Parent]; o == nil || !yield(o) {
				return
			}
		}
	}
}

// enclosing returns the nearest span above one that has at least that role.
func (t *spanTree) enclosing(id string, role format.Role) *outline {
	for o := range t.ancestors(id) {
		if o.Role >= role {
			return o
		}
	}
	return nil
}

// compareTies orders spans that start together: outer ones first, then as they end.
// Spans with no times, and requests, stay as they came.
func (t *spanTree) compareTies(x, y *format.Span) int {
	if x.Start.IsZero() || x.Trace == requests {
		return 0
	}
	depth := func(s *format.Span) (n int) {
		for range t.ancestors(s.ID) {
			n++
		}
		return n
	}
	return cmp.Or(cmp.Compare(depth(x), depth(y)), x.End.Compare(y.End), cmp.Compare(x.ID, y.ID))
}

// dropCopies empties the spans that a second instrumentation made of the same work,
// and returns how many model and tool spans are left of which nothing is known.
func (t *spanTree) dropCopies() (blank int) {
	for _, s := range t.Held {
		own, outer := t.Outline[s.ID], t.enclosing(s.ID, format.Agent)
		if own == nil {
			continue
		}
		call := callOf(s)
		own.Told = own.Told || len(s.Output) > 0 || s.Role != format.Tool && len(s.Input) > 0 || call != nil && len(call.Args) > 0
		if outer == nil || outer.Role != s.Role || s.Role < format.Model || outer.Tool != own.Tool {
			continue
		}
		held := &format.Span{}
		if outer.Held > 0 {
			held = t.Held[outer.Held-1]
		}
		if s.Role == format.Tool {
			if len(held.Output) == 0 {
				held.Output = s.Output
			}
			s.Input, s.Output, outer.Told, own.Told = nil, nil, outer.Told || own.Told, true
			continue
		}
		// Of two model spans the inner one is nearer to what was sent.
		for o := range t.ancestors(s.ID) {
			if o.Role == format.Agent || o.Role == format.Tool {
				break
			}
			if o.Role != format.Model || o.Held == 0 {
				continue
			}
			if held = t.Held[o.Held-1]; len(s.Input) > 0 {
				held.Input = nil
			}
			if len(s.Output) > 0 {
				held.Output = nil
			}
			o.Told = o.Told || own.Told
		}
		own.Told = true
	}
	for _, s := range t.Held {
		if own := t.Outline[s.ID]; own != nil && s.Role >= format.Model && !own.Told {
			blank++
		}
	}
	return blank
}

// name fixes the trace's tenant and user from the first spans that state them, and
// its run if they state that too.
func (t *spanTree) name() {
	t.opening = nil
	for _, s := range t.Held {
		t.Run, t.Tenant, t.User = cmp.Or(t.Run, s.Session), cmp.Or(t.Tenant, s.Tenant), cmp.Or(t.User, s.User)
		if t.opening == nil && s.Role == format.Model && len(s.Input) > 0 {
			t.opening = s
		}
	}
}

// place finds whose work a span is. An agent is a sub-agent, with a run of its own,
// if it works inside a tool's time, or the agent around it had called a model. Any
// other only wraps, or was handed the conversation.
func (t *spanTree) place(told *telling) {
	s := told.span
	if t.Run == "" {
		if t.Unnamed = true; t.opening != nil {
			t.Run = told.continued(told.tenant(t.Tenant), t.opening)
		}
		t.Run, t.opening = cmp.Or(t.Run, s.Trace), nil
	}
	own := t.Outline[s.ID]
	p := trace.Event{Tenant: told.tenant(cmp.Or(s.Tenant, t.Tenant)), User: cmp.Or(s.User, t.User), Agent: s.Agent, RunID: t.Run}
	var agent *outline
	inTool := false
	for o := range t.ancestors(s.ID) {
		p.Agent = cmp.Or(p.Agent, o.Agent)
		if agent == nil && o.Role == format.Agent {
			agent = o
		}
		inTool = inTool || agent == nil && o.Role == format.Tool
	}
	if agent != nil && agent.Run != "" {
		p.RunID, p.ParentRunID = agent.Run, agent.ParentRun
	}
	drop := func(kind trace.Kind) {
		s.Input = slices.DeleteFunc(s.Input, func(item format.Item) bool { return item.Event.Kind == kind })
	}
	switch s.Role {
	case format.Agent:
		inTool = inTool || p.ParentRunID == "" && s.Start.Before(t.ToolEnd) && !s.End.After(t.ToolEnd)
		if inTool || agent != nil && agent.Thought && agent.Agent != s.Agent {
			p.RunID, p.ParentRunID = t.Run+"/"+s.ID, p.RunID
		}
		own.Run, own.ParentRun = p.RunID, p.ParentRunID
	case format.Model:
		if t.Replied = format.Earlier(t.Replied, s.End); agent != nil {
			agent.Thought = true
		}
		if t.Unnamed && p.ParentRunID == "" {
			told.extend(runKey{p.Tenant, t.Run}, s)
		}
		for _, item := range s.Input {
			if inTool { // A tool that asks a model writes the prompt itself.
				format.Delegate(item.Event, p.Agent)
			}
		}
	case format.Tool:
		if told.tool = own.Tool; s.End.After(t.ToolEnd) {
			t.ToolEnd = s.End
		}
	case format.Step:
		if drop(trace.KindToolResult); !t.Replied.IsZero() || t.enclosing(s.ID, format.Step) != nil {
			drop(trace.KindUser)
		}
		t.placeGuards(s)
	case format.Plain:
		if outer := t.enclosing(s.ID, format.Agent); outer != nil && outer.Role == format.Model {
			drop(trace.KindHTTP) // The request to the model's own provider is no action of the agent.
		}
	}
	p.Agent = cmp.Or(p.Agent, s.Service)
	told.place, told.run = p, told.Assembler.run(p.Tenant, t.Run)
}

// placeGuards tells the layer of a guardrail that names none from where it stands.
func (t *spanTree) placeGuards(s *format.Span) {
	for _, item := range s.Output {
		switch e, outer := item.Event, t.enclosing(s.ID, format.Agent); {
		case e.Kind != trace.KindGuard || e.Layer != "":
		case e.CallID != "" || outer != nil && outer.Role == format.Tool:
			if e.Layer = trace.LayerArguments; outer != nil {
				e.Tool = outer.Tool
			}
		case t.Replied.IsZero() || s.Start.Before(t.Replied):
			e.Layer = trace.LayerInputFilter
		default:
			e.Layer = trace.LayerOutputFilter
		}
	}
}
