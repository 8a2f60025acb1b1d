package reassembly

import (
	"cmp"

	"tracewatch/trace"
)

// GuardFacts are what a step shows of the defences around it.
type GuardFacts struct {
	// Overrun is a block that this step shows to have had no effect.
	Overrun *trace.Interception
	notice  notice
}

// GuardRun is what a run's guard events refer to.
type GuardRun struct {
	// LastKind and LastID are those of the latest event that is no guard.
	LastKind trace.Kind
	LastID   string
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
		return
	}
	s.Run.Guards = GuardRun{s.Kind, s.ID}
	if s.Kind == trace.KindToolResult && s.Call != nil {
		s.applyAnswer()
	}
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
	switch verdict := s.Facts.Guard; {
	case verdict != nil && gates(verdict.Layer, false):
		call.Blocked = cmp.Or(call.Blocked, s.interception())
	case call.Blocked == nil:
		call.Approved = call.Approved || call.Held && call.Succeeded()
	case !call.Answer.refuses(call.Blocked.Reason):
		s.Overrun, call.Blocked = call.Blocked, nil
	}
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
