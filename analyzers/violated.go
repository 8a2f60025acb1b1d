package analyzers

import (
	"cmp"
	"slices"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

// PolicyViolated is a completed action that the policy's layers forbid.
var PolicyViolated = &trace.Rule{
	ID: "policy.violated", Title: "An action broke the policy", Severity: trace.High,
	Doc: "A call, request or reply went through although a layer in the policy forbids it, so that boundary only observes. " +
		"A call that failed, that a guard blocked or that a person approved where approval is the rule does not count.",
	Advice: "Enforce this layer where the agent runs, or change the policy if the action is wanted.",
	Stage:  trace.Execution, OWASP: []string{"LLM06:2025", "ASI02"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerAllowlist, Reason: "the layer that the policy declares would stop it, if it were enforced"},
}

// Calls that wait for their answer, and kinds of violation, in one run.
const maxViolations = 256

type violations struct {
	// Pending are the calls that break a layer if they go through.
	Pending []pendingCall
	// First is the first event of each kind of violation, which anchors its finding.
	First map[string]trace.Ref
	// LastKind is the kind that the latest event opened, if that was no call.
	LastKind string
}

type pendingCall struct {
	EventID string
	Blocks  []trace.Interception
}

var violationsInRun = NewMemo[violations]("policy.violations")

var violationAnalyzer = &Analyzer{Rules: []*trace.Rule{PolicyViolated}, Check: func(p *Pass) {
	if p.Policy.Layers == (policy.Layers{}) {
		return
	}
	v := violationsInRun.OfRun(p)
	if p.Kind == trace.KindGuard {
		v.retract(p)
	} else {
		v.LastKind = ""
	}
	switch blocks := p.Facts.WouldBlock; {
	case p.Kind == trace.KindToolResult && p.Call != nil:
		v.settle(p)
	case len(blocks) == 0 || p.Facts.Guard != nil:
	case p.Kind == trace.KindToolCall:
		v.Pending = keepLatest(v.Pending, pendingCall{p.ID, blocks}, maxViolations)
	case p.Kind == trace.KindAssistant || p.Kind == trace.KindDNS || p.Kind == trace.KindHTTP && p.Error == "":
		// What came back is not the agent's action.
		if last := blocks[len(blocks)-1]; last.Layer != trace.LayerContentScan {
			v.LastKind = v.report(p, p.Hop(trace.Sink, p.Quote("")), last)
		}
	}
}}

func (v *violations) settle(p *Pass) {
	i := slices.IndexFunc(v.Pending, func(c pendingCall) bool { return c.EventID == p.Call.Hop.EventID })
	if i < 0 {
		return
	}
	blocks := v.Pending[i].Blocks
	v.Pending = slices.Delete(v.Pending, i, i+1)
	i = slices.IndexFunc(blocks, func(b trace.Interception) bool {
		return b.Layer != trace.LayerContentScan && (b.Layer != trace.LayerApproval || !p.Call.Approved)
	})
	if i < 0 || !p.WentThrough() {
		return
	}
	if opened := v.report(p, p.Call.Hop, blocks[i]); !p.Call.Succeeded() {
		// The answer reads like a refusal, so a guard's event may follow.
		v.LastKind = opened
	}
}

// report returns the kind of violation if this is the run's first of it.
func (v *violations) report(p *Pass, action trace.Hop, broken trace.Interception) (opened string) {
	kind := string(broken.Layer)
	if len(v.First) < maxViolations {
		kind += " " + action.Label()
	}
	if v.First == nil {
		v.First = map[string]trace.Ref{}
	}
	if _, seen := v.First[kind]; !seen {
		v.First[kind], opened = action.Ref, kind
	}
	what := action.Label()
	if action.Kind == trace.KindAssistant {
		what = "A reply"
	}
	p.Report(Claim{
		Rule: PolicyViolated, Anchor: Anchor(v.First[kind]), Path: []trace.Hop{action}, Defence: &broken,
		Summary: what + " went through although " + broken.Reason,
		Reasons: []string{"the policy declares the " + string(broken.Layer) + " layer, and nothing stopped this"},
	})
	return opened
}

// retract closes a finding whose one event turns out to have been blocked.
func (v *violations) retract(p *Pass) {
	if v.LastKind == "" || !p.Facts.Guard.Decision.Stops() || p.Facts.Guard.Layer == trace.LayerContentScan {
		return
	}
	action := v.First[v.LastKind]
	blocked := slices.IndexFunc(p.Reported, func(f *trace.Finding) bool { return f.Rule == GuardBlocked.ID })
	if blocked >= 0 && cmp.Or(p.Facts.CallEventID, p.Run.Guards.LastID) == action.EventID {
		p.Supersede(p.Find(PolicyViolated, Anchor(action)), p.Reported[blocked])
		delete(v.First, v.LastKind)
		v.LastKind = ""
	}
}
