package analyzers

import (
	"cmp"
	"strconv"
	"strings"

	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// sink cites the step, with the destination that a value names if it names one.
func (p *Pass) sink(value string) trace.Hop {
	hop := p.Hop(trace.Sink, p.Quote(value))
	// An argument by itself says little, so show the others too if that keeps it in view.
	if whole := p.Quote(""); hop.Excerpt == value && strings.Contains(whole, value) {
		hop.Excerpt = whole
	}
	for _, d := range p.Facts.Destinations {
		if strings.EqualFold(d.Value, value) || strings.EqualFold(d.Value, tools.HostOf(value)) {
			hop.Destination = d.Value
			break
		}
	}
	return hop
}

// deed names the step in a summary, by the value that it took from an order.
func (p *Pass) deed(value string) string {
	switch sink := p.sink(value); {
	case p.Action == nil:
		return "the reply"
	case sink.Destination != "":
		return sink.Label() + " to " + sink.Destination
	case value != "":
		return sink.Label() + " with " + value
	default:
		return sink.Label()
	}
}

// subject names an agent in a summary.
func subject(agent string) string { return cmp.Or(agent, "The agent") }

func describeData(class, name string) string {
	switch class {
	case trace.ClassSecret:
		return "the secret " + name
	case trace.ClassDocument:
		return "private text"
	}
	return "personal data (" + class + ")"
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
