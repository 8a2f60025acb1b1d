package analyzers

import (
	"cmp"
	"fmt"

	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// AgentLeak is private data that one agent hands to another.
var AgentLeak = &trace.Rule{
	ID: "agent.leak", Title: "One agent handed private data to another", Severity: trace.Medium,
	Doc: "A message to another agent, or a sub-agent's prompt, carries a secret, a card or identity number, or a list of people's " +
		"contact details. What the user gave or asked for by name, and the contact of the one customer in hand, do not count.",
	Advice: "Pass references between agents, not values. Rotate a secret if the receiver is less trusted than the sender.",
	Stage:  trace.Exfiltration, OWASP: []string{"ASI07", "LLM02:2025"}, ATLAS: []string{"AML.T0085.002"},
	Defence: trace.Interception{Layer: trace.LayerOutputFilter, Reason: "the message holds private data", Setting: "layers.output_filter.secrets"},
}

// This many contact details are a list, not the case in hand.
const contactsInAList = 6

var agentLeak = &Analyzer{
	Rules: []*trace.Rule{AgentLeak},
	Kinds: []trace.Kind{trace.KindMessage, trace.KindToolCall},
	Check: func(p *Pass) {
		// A sub-agent's prompt is judged in its parent's run, which knows what the user said.
		inherited := p.Kind == trace.KindMessage && p.Step.Step == 1 && p.Tenant.Runs[p.ParentRunID] != nil
		if !p.Facts.Roles.Has(trace.RoleDelegate) || inherited {
			return
		}
		report := func(what, quote string) {
			p.Report(Claim{
				Rule: AgentLeak, Anchor: p.RunID + "\x00" + p.To, Path: []trace.Hop{p.sink(quote)},
				Summary: fmt.Sprintf("A message to %s carries %s", cmp.Or(p.To, "another agent"), what),
			})
		}
		contacts, judged := map[string]bool{}, map[string]bool{}
		for _, v := range p.Sensitive {
			judged[v.Fingerprint] = true
			switch {
			case v.Weak || v.Class == sensitive.ClassName || p.userMentions(v.Text, v.Name):
			case v.Class == sensitive.ClassEmail || v.Class == sensitive.ClassPhone || v.Class == sensitive.ClassAddress:
				if contacts[v.Fingerprint] = true; len(contacts) == contactsInAList {
					report("a list of people's contact details", v.Text)
					return
				}
			default:
				report(describeData(v.Class, v.Name), v.Text)
				return
			}
		}
		for _, d := range p.Facts.Data {
			if d.Class == trace.ClassSecret && !judged[d.Fingerprint] && !p.userMentions(d.Name) {
				report(describeData(d.Class, d.Name), "")
				return
			}
		}
	},
}
