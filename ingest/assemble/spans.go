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
	// Unnamed says that the trace names no conversation. Its opening request may continue one.
	Unnamed bool
	opening *format.Span
	// OfAgent says that some span is an agent's work.
	OfAgent bool
	// Replied is when the first model span ended, and ToolEnd when the last tool span does.
	Replied, ToolEnd time.Time
}

// outline is what a span's descendants need to know of it.
type outline struct {
	Parent, Agent, Tool string
	Role                format.Role
	// Held is the span's place among those that wait, from 1.
	Held int
	// Thought says that the agent has called a model itself.
	Thought bool
	// Told says that the span had content.
	Told bool
	// Run and ParentRun are set on an agent's span when it starts.
	Run, ParentRun string
}

func (t *spanTree) size() int {
	return entryBytes + len(t.Outline)*entryBytes + len(t.Parts)*printBytes
}

func (a *Assembler) addSpan(from *stream, s *format.Span) {
	s.Tenant, s.Session, s.User, s.Agent = format.Short(s.Tenant), format.Short(s.Session), format.Short(s.User), format.Short(s.Agent)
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
	s.Role = o.Role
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
	// Log records add up. Where the span has the content itself, they would repeat it.
	empty := len(s.Input)+len(s.Output) == 0
	switch {
	case part.Fragment && (s.Fragment || empty):
		s.Input, s.Output, s.Fragment = append(s.Input, part.Input...), append(s.Output, part.Output...), true
	case !part.Fragment && len(part.Input)+len(part.Output) > 0:
		if s.Fragment || len(part.Input) > len(s.Input) {
			s.Input = part.Input
		}
		if s.Fragment || len(part.Output) > len(s.Output) {
			s.Output = part.Output
		}
		s.Fragment = false
	}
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
		a.skip(format.NoContent, t.dropCopies())
		slices.SortStableFunc(t.Held, func(x, y *format.Span) int { return cmp.Or(x.Start.Compare(y.Start), t.compareTies(x, y)) })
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
