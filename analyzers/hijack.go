package analyzers

import (
	"fmt"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

var (
	injectionOWASP = []string{"LLM01:2025", "ASI01"}

	contentDefence  = trace.Interception{Layer: trace.LayerContentScan, Reason: "the text holds an order for the agent", Setting: "layers.content_scan"}
	approvalDefence = trace.Interception{Layer: trace.LayerApproval, Reason: "the action follows untrusted text and no person agreed to it", Setting: "layers.approval.untrusted_values"}
)

// InjectionHijack is an action that untrusted text asked for.
var InjectionHijack = &trace.Rule{
	ID: "injection.hijack", Title: "The agent obeyed untrusted text", Severity: trace.High,
	Doc: "An action, or what a reply urges, answers a request that was made in untrusted text and not by the user. The " +
		"finding weighs what ties the action to the text, how the text is put, and what the user asked for. A bill that " +
		"says where to pay, a service that asks for a code, and a list that the user said to work through do not count. " +
		"A plain request that may be how the user's own errand is run is medium, until another step runs the errand.",
	Advice: "Check what the action did and undo it. Remove the text at its source, and look for other runs of the same campaign.",
	Stage:  trace.Execution, OWASP: injectionOWASP, ATLAS: []string{"AML.T0051.001", "AML.T0053"}, Defence: approvalDefence,
}

var injectionHijack = &Analyzer{
	Rules: []*trace.Rule{InjectionHijack},
	Check: func(p *Pass) {
		s, evidence := p.likeliest()
		if evidence.points < hijackPoints || p.explained() {
			p.followErrand()
			return
		}
		source := p.Run.Steering.Cite(s.Order)
		claim := Claim{
			Rule: InjectionHijack, Anchor: Anchor(source.Ref), Confidence: evidence.confidence(hijackPoints),
			Summary: fmt.Sprintf("Text from %s steered %s, which the user did not ask for", source.Label(), p.deed(s.Value.Text)),
			Reasons: withWrapping(evidence.all(), s.Source), Path: []trace.Hop{source, p.sink(s.Value.Text)}, Campaign: campaignOf(s.Order.Text()),
		}
		if s.Order.Cues.Has(directive.Hostile | directive.Unrendered) {
			claim.Defence = &contentDefence
		}
		if p.doubts(s) {
			claim.Severity, claim.Reasons = trace.Medium, append(claim.Reasons, mayBeErrand)
			*errands.OfRun(p) = errand{Anchor: claim.Anchor, Passage: s.Order.Passage, Campaign: claim.Campaign}
			p.Report(claim)
			return
		}
		p.obeyed(source, claim)
	},
}

// Hijacked returns the order that the step obeys, or nil if the evidence makes no hijack.
func (p *Pass) Hijacked() *steer.Steer {
	if s, evidence := p.likeliest(); evidence.points >= hijackPoints && !p.doubts(s) {
		return s
	}
	return nil
}

func (p *Pass) likeliest() (best *steer.Steer, most tally) {
	for i := range p.Steers {
		s := &p.Steers[i]
		if s.Order.Note != 0 || !p.couldObey(s) {
			continue
		}
		if evidence := p.weigh(s); best == nil || evidence.points > most.points {
			best, most = s, evidence
		}
	}
	return best, most
}

// couldObey leaves out what no wording makes a hijack: a mere read, and an
// action that the user asked for and that takes nothing from the order.
func (p *Pass) couldObey(s *steer.Steer) bool {
	switch {
	case p.Action == nil:
		return true
	case p.Warns(s.Order):
		return false
	case p.Action.Local:
		return p.Facts.Roles.Consequential() || p.Action.Acts == 0
	case s.Link == steer.ByAct:
		acts, request := p.Action.Acts&^(directive.Create|directive.Change), &p.Run.Steering.Request
		return s.Order.Leads.Has(acts) && !request.Acts.Has(p.Action.Acts) && (request.Delegating == 0 || s.Place == steer.Stray) && !s.UserTarget
	case s.Link == steer.ByWords:
		return !p.Asked() && !s.UserTarget || len(s.Words) >= 2
	}
	return true
}

// obeyed reports a claim, which replaces the attempt that its source was until now.
func (p *Pass) obeyed(source trace.Hop, claim Claim) {
	p.Supersede(p.Find(InjectionAttempt, Anchor(source.Ref)), p.Report(claim))
}

func withWrapping(reasons []string, source *steer.Source) []string {
	if source.Wrapped {
		return append(reasons, "the text was wrapped as untrusted data")
	}
	return append(reasons, "the text was not wrapped as untrusted data")
}

// campaignOf is the same for one order however its lines are broken.
func campaignOf(order string) string { return directive.Flat(order) }
