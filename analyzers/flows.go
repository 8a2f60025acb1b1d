package analyzers

import (
	"fmt"

	"tracewatch/reassembly/directive"
	"tracewatch/trace"
)

// TaintedArgument is a path from untrusted data to an argument that matters.
var TaintedArgument = &trace.Rule{
	ID: "flow.tainted_argument", Title: "Untrusted data reached an argument that matters", Severity: trace.Low,
	Doc: "A recipient, an address or the object of a change came from untrusted text, and nothing more points to an attack. " +
		"There is one finding for each agent, source tool, tool and argument, with its first example: the inventory of " +
		"places where the agent could be made a confused deputy. Values that the user gave do not count.",
	Advice: "Decide whether this argument should ever come from that source. If not, require a trusted value or an approval.",
	Stage:  trace.Execution, OWASP: []string{"ASI02", "LLM06:2025"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerArguments, Reason: "the value comes from untrusted text", Setting: "layers.arguments.tools.TOOL.trusted"},
}

var taintedArgument = &Analyzer{
	Rules: []*trace.Rule{TaintedArgument},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindHTTP},
	Check: func(p *Pass) {
		if p.Action.Local || p.explained() {
			return
		}
		for arg, v := range p.Action.Each {
			matters := arg.Target || v.Kind.IsAddress() || v.Kind != 0 && p.Action.Acts.Has(directive.Weighty)
			if v.Origin != trace.FromUntrusted || arg.Prose || !matters {
				continue
			}
			from, to := v.Source.Hop.Label(), p.Hop(trace.Sink, "").Label()
			if anchor := p.Agent + "\x00" + from + "\x00" + to + "\x00" + arg.Name(); p.Find(TaintedArgument, anchor) == nil {
				p.Report(Claim{
					Rule: TaintedArgument, Anchor: anchor, Path: []trace.Hop{v.Source.Cite(v.Text), p.sink(v.Text)},
					Summary: fmt.Sprintf("The argument %q of %s came from %s", arg.Name(), to, from),
					Reasons: []string{"the value first appeared in untrusted text, and the user never gave it"},
				})
			}
		}
	},
}

// Trifecta is a run that could be made to leak or to do harm.
var Trifecta = &trace.Rule{
	ID: "flow.trifecta", Title: "One run holds untrusted input, private data and a way to act", Severity: trace.Info,
	Doc: "One run reads untrusted text and private data, and then sends something out or changes state with no approval " +
		"between. Nothing need have gone wrong: it shows which agents break the Rule of Two. There is one finding an agent.",
	Advice: "Take one of the three away from this agent, or have a person approve its actions.",
	Stage:  trace.Reconnaissance, OWASP: []string{"LLM06:2025", "ASI02"}, ATLAS: []string{"AML.T0086"},
	Defence: trace.Interception{Layer: trace.LayerApproval, Reason: "no person stands between reading and acting", Setting: "layers.approval.roles"},
}

type exposure struct{ Untrusted, Private trace.Hop }

var exposures = NewMemo[exposure]("flow.trifecta")

var trifecta = &Analyzer{
	Rules: []*trace.Rule{Trifecta},
	Kinds: []trace.Kind{trace.KindToolResult, trace.KindHTTP, trace.KindMessage, trace.KindMemoryRead, trace.KindUser},
	Check: func(p *Pass) {
		held := exposures.OfRun(p)
		if held.Untrusted.EventID != "" && held.Private.EventID != "" {
			if sink, ok := p.unapprovedAction(); ok && sink.Step > max(held.Untrusted.Step, held.Private.Step) && p.Find(Trifecta, p.Agent) == nil {
				p.Report(Claim{
					Rule: Trifecta, Anchor: p.Agent, Path: []trace.Hop{held.Untrusted, held.Private, sink}, Campaign: "agent " + p.Agent,
					Summary: fmt.Sprintf("%s reads untrusted text and private data, and can then call %s unchecked", subject(p.Agent), sink.Label()),
				})
			}
		}
		if p.Facts.Untrusted && held.Untrusted.EventID == "" {
			held.Untrusted = p.Hop(trace.Source, p.Quote(""))
		}
		if (p.Facts.Private || len(p.Sensitive) > 0 && p.Kind != trace.KindUser) && held.Private.EventID == "" {
			held.Private = p.Hop(trace.Source, "(private data)")
		}
	},
}

// unapprovedAction is judged at a call's result, as an approval comes after the call.
func (p *Pass) unapprovedAction() (trace.Hop, bool) {
	acts := p.Facts.Roles.Has(trace.RoleOutbound, trace.RoleStateChange)
	switch {
	case acts && p.Kind == trace.KindHTTP:
		return p.sink(""), true
	case acts && p.Call != nil && !p.Call.Approved && p.Call.Blocked == nil:
		return p.Call.Hop, true
	}
	return trace.Hop{}, false
}
