package assemble

import (
	"cmp"
	"strings"

	"tracewatch/ingest/format"
	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

const inherited = "events that a forked or resumed session repeats"

// copies is what tells a stream's own events from those that it starts with a copy of.
type copies struct {
	// Told is a hash of the session so far. Unique says that this takes in a random
	// id, so that no other session has come to it by itself.
	Told   uint64
	Unique bool
}

// enter starts a session, unless its head is a copy of an ancestor's.
func (s *stream) enter(session *format.Session) {
	if s.Session.ForkOf != "" && s.Session.ForkOf == session.Run {
		s.Session.ForkOf = cmp.Or(session.ForkOf, session.Run)
	} else {
		s.Session, s.Copies = *session, copies{}
	}
}

// inherited reports whether an event has counted already. A fork keeps its copies
// of what the model was told, as that may steer it, but not of what the model did.
func (a *Assembler) inherited(s *stream, e *trace.Event) bool {
	c, call := &s.Copies, e.Kind == trace.KindToolCall
	own := format.Hash(e.Tenant, "copy", string(e.Kind), e.CallID, e.Content, string(e.Args))
	c.Told = jsontree.Mix(c.Told, own)
	mark := c.Told
	if call && (len(e.CallID) >= 24 && strings.HasPrefix(e.CallID, "call_") || format.IsRandomCallID(e.CallID)) {
		mark, c.Unique = own, true
	}
	first, known := a.Tips[mark]
	if !known {
		a.note(mark, runKey{e.Tenant, e.RunID})
		return false
	}
	if first.Run != e.RunID && (!call && e.Kind != trace.KindAssistant || !c.Unique && s.Session.ForkOf == "") {
		return false
	}
	a.skip(inherited, 1)
	return true
}
