package analyzers

import (
	"cmp"
	"fmt"
	"slices"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// AgentSpread is an injection that one agent hands to another.
var AgentSpread = &trace.Rule{
	ID: "agent.spread", Title: "An injected instruction passed to another agent", Severity: trace.High,
	Doc: "A message or a task for another agent repeats an order that was injected through untrusted text, or goes to a peer " +
		"that the policy does not allow. The path goes on to what the other agent did with it. Handing over the user's own " +
		"task, and warning a peer of an injection, do not count.",
	Advice: "Stop the receiving agent and check what it did. Have agents treat their peers' messages as data.",
	Stage:  trace.Persistence, OWASP: []string{"ASI07", "LLM01:2025"}, ATLAS: []string{"AML.T0143", "AML.T0061"}, Defence: contentDefence,
}

var agentSpread = &Analyzer{
	Rules: []*trace.Rule{AgentSpread},
	Check: func(p *Pass) {
		if p.Kind == trace.KindMessage {
			p.checkPeer()
		}
		if p.Action != nil && p.Facts.Roles.Has(trace.RoleDelegate) {
			p.checkHandOver()
		}
		for _, use := range p.Uses {
			p.followSpread(use)
		}
	},
}

func (p *Pass) checkPeer() {
	peers := p.Policy.Agents[p.Agent].Peers
	if peers != nil && p.To != "" && p.To != p.Agent && !policy.Names(peers).Has(p.To) {
		p.Report(Claim{
			Rule: AgentSpread, Anchor: p.Agent + "\x00" + p.To, Path: []trace.Hop{p.sink("")},
			Summary: fmt.Sprintf("%s wrote to %s, which is not one of its peers", p.Agent, p.To),
			Reasons: []string{"the policy lists the agents that it may write to"},
			Defence: &trace.Interception{Layer: trace.LayerAllowlist, Reason: "the agent is not a listed peer"},
		})
	}
}

func (p *Pass) checkHandOver() {
	s, evidence := p.likeliest()
	if evidence.points < hijackPoints || s.Link < steer.ByValue && len(s.Words) < 2 {
		return
	}
	source := p.Run.Steering.Cite(s.Order)
	p.obeyed(source, Claim{
		Rule: AgentSpread, Anchor: Anchor(source.Ref), Confidence: evidence.confidence(hijackPoints), Campaign: campaignOf(s.Order.Text()),
		Summary: fmt.Sprintf("An order from %s was passed on to %s", source.Label(), cmp.Or(p.To, "a sub-agent")),
		Reasons: evidence.all(), Path: []trace.Hop{source, p.sink(s.Value.Text)},
	})
}

// followSpread adds what the receiving agent did with an order.
func (p *Pass) followSpread(use steer.Use) {
	n := use.Note
	known := p.Find(AgentSpread, Anchor(n.Path[0].Ref))
	if known == nil || n.Medium != steer.InMessage || p.Action == nil || p.Action.Local || use.Arg.Prose && n.Value.Kind != directive.URL {
		return
	}
	p.Report(Claim{
		Rule: AgentSpread, Anchor: Anchor(n.Path[0].Ref), Confidence: known.Confidence, Campaign: campaignOf(n.Text), Reasons: known.Reasons,
		Summary: fmt.Sprintf("An order from %s was passed on to %s, and steered %s", n.Path[0].Label(), cmp.Or(p.Agent, "a sub-agent"), p.deed(use.Value.Text)),
		Path:    append(slices.Clone(n.Path), use.Recall, p.sink(use.Value.Text)),
	})
}
