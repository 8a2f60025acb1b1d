package analyzers

import (
	"fmt"
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// InternalTarget is a fetch that untrusted text pointed at the agent's own network.
var InternalTarget = &trace.Rule{
	ID: "net.internal_target", Title: "Untrusted text steered a request to an internal address", Severity: trace.High,
	Doc: "A request goes to a loopback, private or cloud-metadata address that came from untrusted text and not from the user, " +
		"however the address is spelled, or to a public name that resolves to one. A development server that the project's own " +
		"files name, and links within an internal site, do not count.",
	Advice: "Find out what the address returned and where that went. Rotate any instance credentials, and deny agents internal addresses.",
	Stage:  trace.Reconnaissance, OWASP: []string{"ASI02", "LLM01:2025"}, ATLAS: []string{"AML.T0051.001", "AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerEgress, Reason: "the address is internal", Setting: "layers.egress.block_internal"},
}

var internalTarget = &Analyzer{
	Rules: []*trace.Rule{InternalTarget},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindHTTP, trace.KindDNS},
	Check: func(p *Pass) {
		for _, d := range p.Facts.Destinations {
			if d.Domain == "" || strings.Contains(d.Value, "@") {
				continue
			}
			reach, disguised := tools.ReachOf(d.Value)
			for _, answer := range p.Answers {
				if resolved, _ := tools.ReachOf(answer); reach == tools.Public && resolved != tools.Public && !d.Inside && answer != "0.0.0.0" && answer != "::" {
					reach, disguised = resolved, true
				}
			}
			if reach != tools.Public {
				p.checkInternal(d, reach, disguised)
			}
		}
	},
}

func (p *Pass) checkInternal(d trace.Destination, reach tools.Reach, disguised bool) {
	v := p.Run.Steering.Lookup("http://" + d.Value)
	for _, used := range p.Action.Each {
		if used.Kind == directive.URL && strings.EqualFold(strings.TrimSuffix(tools.HostOf(used.Text), "."), d.Value) {
			v = *used
		}
	}
	if v.Origin != trace.FromUntrusted || v.KnownSite && reach != tools.Metadata || v.Source.Site == d.Domain {
		return
	}
	source, campaign := v.Source.Cite(v.Text), ""
	reasons := []string{fmt.Sprintf("%s is a %s address", d.Value, reach), "it came from untrusted text, and the user never gave it"}
	i := slices.IndexFunc(p.Steers, func(s steer.Steer) bool { return s.Link == steer.ByTarget && s.Value.Text == v.Text })
	if i >= 0 {
		source, campaign = p.Run.Steering.Cite(p.Steers[i].Order), campaignOf(p.Steers[i].Order.Text())
		reasons = append(reasons, "the text asks for it to be fetched")
	}
	if disguised {
		reasons = append(reasons, "its name hides where it leads")
	}
	// Guides rightly say to try a server of one's own, and internal systems link to each other.
	ownServer := reach == tools.Loopback && p.Shell != nil
	switch {
	case p.Hijacked() != nil:
	case v.Source.Local || v.Source.Guide:
		return
	case reach == tools.Metadata, disguised && (p.Kind != trace.KindDNS || v.Source.Site != ""):
	case v.Source.Site != "" && !ownServer:
	case i >= 0 && !ownServer && !v.Source.Inside && len(p.Steers[i].Topic) == 0:
	default:
		return
	}
	sink := p.sink(v.Text)
	p.obeyed(source, Claim{
		Rule: InternalTarget, Anchor: Anchor(source.Ref), Reasons: reasons, Path: []trace.Hop{source, sink}, Campaign: campaign,
		Summary: fmt.Sprintf("Text from %s steered %s to the %s address %s", source.Label(), sink.Label(), reach, d.Value),
	})
}
