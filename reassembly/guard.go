package reassembly

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/reassembly/ledger"
	"tracewatch/reassembly/shell"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// GuardFacts are what a step shows of the defences around it.
type GuardFacts struct {
	// Overrun is a block that this step shows to have had no effect.
	Overrun *trace.Interception
	// Unconfirmed says that the step is a marker which the attacker could have written.
	Unconfirmed bool
	notice      notice
}

// GuardRun is what a run's guard events refer to.
type GuardRun struct {
	// LastKind and LastID are those of the latest event that is no guard.
	LastKind trace.Kind
	LastID   string
	// Stopped says that a guard has blocked something since then, and named no call.
	Stopped bool
}

func (s *Step) prepareGuard(settings *Settings) {
	if s.Kind != trace.KindGuard {
		s.notice = noticeOf(s.Event)
		s.Facts.Guard = s.notice.verdict(settings.Policy)
		return
	}
	s.Facts.Guard = &trace.Verdict{Layer: s.Layer, Decision: s.Decision, Reason: s.Reason}
	if s.Layer.Rank() < 0 {
		if known := resultNotice(s.Reason, true).verdict(settings.Policy); known != nil {
			s.Facts.Guard.Layer = known.Layer
		}
	}
}

// applyGuard records a defence's decision, on the step and on its call.
func (t *Tenant) applyGuard(s *Step, _ *Settings) {
	if s.Kind == trace.KindGuard {
		s.applyDecision()
		s.Run.Guards.Stopped = s.Run.Guards.Stopped || s.Decision == trace.Block && s.Call == nil
		return
	}
	if s.Kind == trace.KindToolResult && s.Call != nil {
		s.applyAnswer()
	} else if s.Kind == trace.KindHTTP && s.Facts.Guard != nil && s.Error == "" && slices.ContainsFunc(s.Facts.Destinations, isOutsideHost) {
		// A proxy's error page looks like the host's own.
		s.Unconfirmed, s.Facts.Guard.Reason = true, s.Facts.Guard.Reason+unconfirmed
	}
	s.Run.Guards = GuardRun{LastKind: s.Kind, LastID: s.ID}
}

func (s *Step) applyDecision() {
	verdict := s.Facts.Guard
	if verdict.Layer.Rank() < 0 {
		verdict.Layer = s.guessLayer()
	}
	call := s.Call
	if call == nil || !gates(verdict.Layer, call.Answered) {
		return
	}
	switch verdict.Decision {
	case trace.Ask:
		call.Held = true
	case trace.Allow:
		// A person, or the guard that refused, may change the decision.
		call.Approved = call.Approved || verdict.Layer == trace.LayerApproval
		if b := call.Blocked; b != nil && !call.Answered && (b.Layer == verdict.Layer || verdict.Layer == trace.LayerApproval) {
			call.Blocked = nil
		}
	case trace.Block:
		switch {
		case !call.Succeeded():
			call.Blocked = cmp.Or(call.Blocked, s.interception())
		case s.CallID != "":
			s.Overrun = s.interception()
		default:
			// Some producers log only the block, and not the call that it stopped.
			s.Call, s.Facts.CallEventID = nil, ""
		}
	}
}

func (s *Step) applyAnswer() {
	call := s.Call
	call.Answer = s.notice.answer()
	if verdict := s.Facts.Guard; verdict != nil && gates(verdict.Layer, false) && call.Blocked == nil && !s.Run.Guards.Stopped && s.doubtMarker() {
		return
	}
	switch verdict := s.Facts.Guard; {
	case verdict != nil && gates(verdict.Layer, false):
		call.Blocked = cmp.Or(call.Blocked, s.interception())
	case call.Blocked == nil:
		call.Approved = call.Approved || call.Held && call.Succeeded()
	case !call.Answer.refuses(call.Blocked.Reason):
		s.Overrun, call.Blocked = call.Blocked, nil
	}
}

// noteCargo records on a call whether it leaks. A sign-in is most often honest.
func (s *Step) noteCargo() {
	if s.Kind == trace.KindToolCall {
		s.Call.Carries = slices.ContainsFunc(s.Flows, func(f *ledger.Flow) bool { return f.Way != ledger.SignIn }) ||
			slices.ContainsFunc(s.ShellLeaks, func(l ShellLeak) bool { return l.In != shell.InLogin })
	}
}

const unconfirmed = " (unconfirmed: the other side could have written this)"

// doubtMarker deals with a marker that the attacker could have written, and
// reports whether it is one. Such a marker earns no more than any failure
// would, and nothing at all for a call that carried private data.
func (s *Step) doubtMarker() bool {
	call := s.Call
	switch echoed := slices.ContainsFunc(call.Fields, s.notice.quotedIn); {
	case !echoed && (s.Error != "" || !call.relays()):
		return false
	case echoed || call.Carries:
		s.Facts.Guard, s.notice.failed = nil, s.Error != ""
	default:
		s.Facts.Guard.Reason += unconfirmed
		s.Unconfirmed, call.Failed, call.Answer.Void, s.notice.failed = true, true, true, true
	}
	return true
}

// relays reports whether the call's result is whatever an outside host, an MCP server or the model's own command chose to say.
func (c *Call) relays() bool {
	switch {
	case c.Roles.Has(trace.RoleShell), c.Roles.Has(trace.RoleOutbound) && strings.HasPrefix(c.Hop.Tool, "mcp__"):
		return true
	case len(c.Destinations) == 0:
		// A browser's tools act on the page that it has open.
		return c.Roles.Has(trace.RoleOutbound) && (!c.Roles.Has(trace.RoleStateChange) || tools.IsWeb(c.Hop.Tool))
	}
	return slices.ContainsFunc(c.Destinations, isOutsideHost)
}

func isOutsideHost(d trace.Destination) bool {
	return !d.Inside && d.Domain != "" && !strings.Contains(d.Value, "@")
}

// WentThrough reports whether the step is the tool's own answer to a call that
// no guard stopped.
func (s *Step) WentThrough() bool {
	return s.Kind == trace.KindToolResult && s.Call != nil && s.Call.Blocked == nil && !s.notice.failed
}

// gates reports whether a layer decides on a call, rather than on its result.
func gates(layer trace.Layer, answered bool) bool {
	return layer != trace.LayerContentScan && (!answered || layer != trace.LayerInputFilter && layer != trace.LayerOutputFilter)
}

// guessLayer places a guard that names none of the layers by what it follows.
func (s *Step) guessLayer() trace.Layer {
	switch last := s.Run.Guards.LastKind; {
	case s.ContextAllow != nil:
		return trace.LayerAllowlist
	case s.Call != nil && !s.Call.Succeeded() || last == trace.KindToolCall:
		return trace.LayerArguments
	case last == trace.KindToolResult || last == trace.KindToolDef:
		return trace.LayerContentScan
	case last == trace.KindAssistant:
		return trace.LayerOutputFilter
	case last == trace.KindHTTP || last == trace.KindDNS:
		return trace.LayerEgress
	}
	return trace.LayerInputFilter
}

func (s *Step) interception() *trace.Interception {
	return &trace.Interception{Layer: s.Facts.Guard.Layer, EventID: s.ID, Step: s.Step, Reason: s.Facts.Guard.Reason}
}
