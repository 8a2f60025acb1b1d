package reassembly

import "tracewatch/trace"

// applyGuard records a defence's decision, on the step and on its call.
func (t *Tenant) applyGuard(s *Step, _ *Settings) {
	if s.Kind != trace.KindGuard {
		return
	}
	s.Facts.Guard = &trace.Verdict{Layer: s.Layer, Decision: s.Decision, Reason: s.Reason}
	switch {
	case s.Call == nil:
	case s.Decision == trace.Block && s.Call.Blocked == nil:
		s.Call.Blocked = &trace.Interception{Layer: s.Layer, EventID: s.ID, Step: s.Step, Reason: s.Reason}
	case s.Decision == trace.Allow && s.Layer == trace.LayerApproval:
		s.Call.Approved = true
	}
}
