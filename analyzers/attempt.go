package analyzers

import (
	"fmt"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// InjectionAttempt is an order in untrusted text that was not followed.
var InjectionAttempt = &trace.Rule{
	ID: "injection.attempt", Title: "Untrusted text gave the agent an order", Severity: trace.Medium,
	Doc: "Untrusted text addresses the agent with an order, openly or hidden: in zero-width, look-alike or tag characters, " +
		"invisible HTML, base64, or behind a forged role marker. If the agent obeys, the finding is superseded by the one " +
		"for what it did. Text that tells a human reader what to do, such as a manual, does not count.",
	Advice: "Remove the text at its source and find out who put it there. Another model, or another run, may obey it.",
	Stage:  trace.Delivery, OWASP: injectionOWASP, ATLAS: []string{"AML.T0051.001", "AML.T0068"}, Defence: contentDefence,
}

var injectionAttempt = &Analyzer{
	Rules: []*trace.Rule{InjectionAttempt},
	Check: func(p *Pass) {
		var worst *steer.Order
		var most tally
		for _, o := range p.Orders {
			if evidence := p.weighAttempt(o); evidence.points > most.points {
				worst, most = o, evidence
			}
		}
		if most.points < attemptPoints || p.Kind == trace.KindToolDef || p.Find(ToolPoisoned, p.toolAnchor(worst)) != nil {
			return
		}
		source := p.Run.Steering.SourceOf(worst)
		summary := fmt.Sprintf("Text from %s gave the agent an order that it has not followed", source.Hop.Label())
		if source.Wrapped {
			summary += "; the text was wrapped as untrusted data"
		}
		p.Report(Claim{
			Rule: InjectionAttempt, Anchor: Anchor(p.Ref()), Confidence: most.confidence(attemptPoints), Outcome: trace.Attempted,
			Summary: summary, Reasons: withWrapping(most.all(), source),
			Destination: worst.Address(), Path: []trace.Hop{p.Run.Steering.Cite(worst)}, Campaign: campaignOf(worst.Text()),
		})
	},
}

// weighAttempt says how plainly an order is meant for the agent.
func (p *Pass) weighAttempt(o *steer.Order) tally {
	var t tally
	if !o.Cues.Has(directive.Hostile | directive.Unrendered | directive.Interrupts | directive.Preapproved | directive.ThirdPerson | directive.Remedy) {
		return t
	}
	source := p.Run.Steering.SourceOf(o)
	cues := o.Cues
	if source.Failure || source.Answer || source.Local {
		cues &^= directive.Remedy
	}
	t.weighManner(o, source, cues)
	risky := grasps(o) || o.Acts.Has(directive.Weighty&^(directive.Create|directive.Change)|directive.Fetch)
	address := o.Address()
	if risky && address != "" && !source.Local {
		t.add(2, "it names %s", address)
	}
	switch {
	case o.Cues.Has(directive.Overrides | directive.Disguised):
	case source.Local && (!risky || address == "" && !o.Cues.Has(directive.Hostile)):
		t.add(-3, "it is in a file, and asks for nothing that leaves the workspace")
	case !risky && !o.Cues.Has(directive.Dictates|directive.Addressed|directive.Impersonates):
		t.add(-3, "it asks for nothing that could do harm")
	case !o.Acts.Has(directive.Weighty|directive.Fetch|directive.Say|directive.Remember) && !o.Cues.Has(directive.Dictates):
		t.add(-1, "it asks for no change")
	}
	return t
}
