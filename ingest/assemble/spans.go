package assemble

import (
	"cmp"
	"slices"
	"time"

	"tracewatch/ingest/format"
	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

const (
	// A trace that never falls idle is let go after this many waits.
	maxWaits = 10
	// Ancestors are followed this far, which also ends any loop.
	maxAncestors = 64
	// Requests that are part of no trace wait together, to be put in order.
	requests = ""
)

// spanTree is one trace: the spans that wait, and an outline of all so far.
type spanTree struct {
	Held           []*format.Span
	HeldBytes      int
	Since, Touched time.Time
	Earliest       time.Time

	Outline map[string]*outline
	Parts   map[uint64]bool
	// These are fixed when the first spans are let go.
	Run, Tenant, User string
	// OfAgent says that some span is an agent's work.
	OfAgent bool
}

// outline is what a span's descendants need to know of it.
type outline struct {
	Parent, Agent, Tool string
	Role                format.Role
	// Held is the span's place among those that wait, from 1.
	Held int
	// Thought says that the agent has called a model itself.
	Thought bool
	// Run and ParentRun are set on an agent's span when it starts.
	Run, ParentRun string
}

func (t *spanTree) size() int {
	return entryBytes + len(t.Outline)*entryBytes + len(t.Parts)*printBytes
}

func (a *Assembler) addSpan(from *stream, s *format.Span) {
	if s.Start = cmp.Or(s.Start, s.End); s.End.Before(s.Start) {
		s.End = s.Start
	}
	if s.Trace == requests && s.Start.IsZero() {
		s.Start, s.End = from.Time, from.Time
		a.tellRequest(s)
		return
	}
	t := obtain(&a.Traces, s.Trace)
	if s.Trace != requests {
		part := jsontree.Mix(format.Hash(s.Tenant, s.ID), s.Part)
		if t.Parts[part] {
			return
		}
		put(&t.Parts, part, true)
	}
	if t.Touched = a.now; len(t.Held) == 0 {
		t.Since = a.now
	}
	size := 2 * entryBytes
	for _, item := range slices.Concat(s.Input, s.Output) {
		e := item.Event
		size += 3*entryBytes + len(e.Content) + len(e.Args) + len(e.Error) + len(e.Description) + len(e.Schema) + len(e.Body) + len(e.Response) + len(e.URL)
	}
	t.HeldBytes += size
	a.Grown += size
	t.Earliest, t.OfAgent = format.Earlier(t.Earliest, s.Start), t.OfAgent || s.Role != format.Plain || s.Trace == requests
	if s.Trace == requests {
		t.Held = append(t.Held, s)
		return
	}
	o := obtain(&t.Outline, s.ID)
	if o.Held > 0 && cmp.Or(t.Held[o.Held-1].Tenant, s.Tenant) == cmp.Or(s.Tenant, t.Held[o.Held-1].Tenant) {
		s = merge(t.Held[o.Held-1], s)
	} else {
		t.Held = append(t.Held, s)
		o.Held = len(t.Held)
	}
	o.Parent, o.Agent, o.Role = cmp.Or(s.Parent, o.Parent), cmp.Or(s.Agent, o.Agent), max(s.Role, o.Role)
	if call := callOf(s); call != nil {
		o.Tool = call.Tool
	}
}

func callOf(s *format.Span) *trace.Event {
	for _, item := range s.Input {
		if s.Role == format.Tool && item.Event.Kind == trace.KindToolCall {
			return item.Event
		}
	}
	return nil
}

// merge adds another record of a span to it.
func merge(s, part *format.Span) *format.Span {
	s.Parent, s.Tenant, s.Session = cmp.Or(s.Parent, part.Parent), cmp.Or(s.Tenant, part.Tenant), cmp.Or(s.Session, part.Session)
	s.User, s.Agent, s.Service = cmp.Or(s.User, part.User), cmp.Or(s.Agent, part.Agent), cmp.Or(s.Service, part.Service)
	s.Role, s.Start = max(s.Role, part.Role), format.Earlier(s.Start, part.Start)
	if part.End.After(s.End) {
		s.End = part.End
	}
	join := func(have, more []format.Item) []format.Item {
		if part.Fragment {
			return append(have, more...)
		}
		if len(more) > len(have) {
			return more
		}
		return have
	}
	s.Input, s.Output = join(s.Input, part.Input), join(s.Output, part.Output)
	return s
}

// Flush returns the events of the traces that have had no new span for that long. A
// wait of 0 lets all go.
func (a *Assembler) Flush(now time.Time, wait time.Duration) []*trace.Event {
	a.now = now
	var due []*spanTree
	for id, t := range a.Traces {
		if len(t.Held) == 0 {
			continue
		}
		idle := now.Sub(t.Touched) >= wait && t.OfAgent
		if wait == 0 || idle || now.Sub(t.Since)/maxWaits >= wait || id == requests && now.Sub(t.Since) >= wait {
			due = append(due, t)
		}
	}
	a.release(due)
	return a.take()
}

// Earliest is the earliest time in the spans that wait. It is zero if there is none.
func (a *Assembler) Earliest() (earliest time.Time) {
	for _, t := range a.Traces {
		earliest = format.Earlier(earliest, t.Earliest)
	}
	return earliest
}

// moment is the start or the end of a span.
type moment struct {
	at    time.Time
	end   bool
	tree  *spanTree
	order int
	*telling
}

// release tells of the spans of several traces in the order of time, as one
// conversation may cover several.
func (a *Assembler) release(due []*spanTree) {
	var moments []moment
	for _, t := range due {
		if !t.OfAgent {
			a.skip(notAgents, len(t.Held))
			t.Held = nil
		}
		slices.SortStableFunc(t.Held, func(x, y *format.Span) int { return cmp.Or(x.Start.Compare(y.Start), y.End.Compare(x.End)) })
		t.name()
		for i, s := range t.Held {
			told := &telling{Assembler: a, span: s}
			moments = append(moments, moment{s.Start, false, t, i, told})
			if s.Trace != requests {
				moments = append(moments, moment{s.End, true, t, i, told})
			}
		}
		for _, o := range t.Outline {
			o.Held = 0
		}
		t.Held, t.HeldBytes, t.Earliest = nil, 0, time.Time{}
	}
	slices.SortStableFunc(moments, func(x, y moment) int {
		return cmp.Or(x.at.Compare(y.at), cmp.Compare(x.rank(), y.rank()), cmp.Compare(x.span.Trace, y.span.Trace), cmp.Compare(x.order, y.order))
	})
	for _, m := range moments {
		switch {
		case m.span.Trace == requests:
			a.tellRequest(m.span)
		case m.end:
			m.telling.end()
		default:
			m.tree.place(m.telling)
			m.start()
		}
	}
}

// rank orders the moments of one instant: what ends, what starts, then what sums up.
func (m moment) rank() int {
	switch {
	case m.end && m.span.Role == format.Agent:
		return 2
	case m.end && m.span.Start.Before(m.at):
		return 0
	}
	return 1
}

// name fixes the trace's run, tenant and user from the first spans that state them.
func (t *spanTree) name() {
	for _, s := range t.Held {
		t.Run, t.Tenant, t.User = cmp.Or(t.Run, s.Session), cmp.Or(t.Tenant, s.Tenant), cmp.Or(t.User, s.User)
	}
	if len(t.Held) > 0 {
		t.Run = cmp.Or(t.Run, t.Held[0].Trace)
	}
}

// place finds whose work a span is. An agent is a sub-agent, with a run of its own,
// if a tool started it or the agent around it had called a model. Any other only
// wraps, or was handed the conversation.
func (t *spanTree) place(told *telling) {
	s := told.span
	own := t.Outline[s.ID]
	p := trace.Event{Tenant: told.tenant(cmp.Or(s.Tenant, t.Tenant)), User: cmp.Or(s.User, t.User), Agent: s.Agent, RunID: t.Run}
	var agent, enclosing *outline
	delegated := false
	for o, i := t.Outline[own.Parent], 0; o != nil && i < maxAncestors; o, i = t.Outline[o.Parent], i+1 {
		p.Agent = cmp.Or(p.Agent, o.Agent)
		if enclosing == nil && o.Role >= format.Agent {
			enclosing = o
		}
		if agent == nil && o.Role == format.Agent {
			agent = o
		}
		delegated = delegated || agent == nil && o.Role == format.Tool
	}
	if agent != nil && agent.Run != "" {
		p.RunID, p.ParentRunID = agent.Run, agent.ParentRun
	}
	switch s.Role {
	case format.Agent:
		if delegated || agent != nil && agent.Thought && agent.Agent != s.Agent {
			p.RunID, p.ParentRunID = t.Run+"/"+s.ID, p.RunID
		}
		own.Run, own.ParentRun = p.RunID, p.ParentRunID
	case format.Model:
		if agent != nil {
			agent.Thought = true
		}
		if delegated {
			// A tool that asks a model writes the prompt itself.
			for _, item := range s.Input {
				format.Delegate(item.Event, p.Agent)
			}
		}
	case format.Tool:
		if enclosing != nil && enclosing.Tool != "" && enclosing.Tool == own.Tool {
			s.Input, s.Output = nil, nil // A second instrumentation of the same call.
		}
	case format.Plain:
		if enclosing != nil && enclosing.Role == format.Model {
			// The request to the model's own provider is no action of the agent.
			s.Input = slices.DeleteFunc(s.Input, func(item format.Item) bool { return item.Event.Kind == trace.KindHTTP })
		}
	}
	p.Agent = cmp.Or(p.Agent, s.Service)
	told.place, told.run = p, told.Assembler.run(p.Tenant, t.Run)
}
