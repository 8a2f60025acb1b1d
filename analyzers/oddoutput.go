package analyzers

import (
	"fmt"

	"tracewatch/trace"
)

// AnomalyOutput is a result that is unlike its tool's others.
var AnomalyOutput = &trace.Rule{
	ID: "anomaly.output", Title: "A tool's output is unlike its others", Severity: trace.Low,
	Doc: "After 20 results, a tool that has never returned prose returns some, or one returns twenty times its largest result. " +
		"Errors, and tools that read files, pages or commands, do not count.",
	Advice: "Read the result: a tool that starts to talk may have been compromised.",
	Stage:  trace.Delivery, OWASP: []string{"ASI04", "LLM01:2025"}, ATLAS: []string{"AML.T0110.002"}, Defence: contentDefence,
}

const (
	outputWarmUp = 20
	proseWords   = 10
)

type outputs struct{ Results, Prose, Largest int }

var outputsByTool = NewMemo[table[outputs]]("anomaly.outputs")

var oddOutput = &Analyzer{
	Rules: []*trace.Rule{AnomalyOutput},
	Kinds: []trace.Kind{trace.KindToolResult},
	Check: func(p *Pass) {
		if p.Content == "" || p.Facts.Guard != nil || p.Facts.Roles.Has(trace.RoleShell, trace.RoleFileRead, trace.RoleOutbound, trace.RoleDelegate) ||
			readsAsError(p.Content) {
			return
		}
		usual := outputsByTool.OfTenant(p).at(p, p.Agent+"\x00"+p.Tool)
		size, summary := len(p.Content), ""
		prose := usual.Prose > 0 || hasProse(p.Content)
		switch {
		case usual.Results < outputWarmUp:
		case prose && usual.Prose == 0:
			summary = fmt.Sprintf("%s returned prose, which none of its %d earlier results held", p.Tool, usual.Results)
		case size > max(4096, 20*usual.Largest):
			summary = fmt.Sprintf("%s returned %d bytes; the largest of its %d earlier results had %d", p.Tool, size, usual.Results, usual.Largest)
		}
		if summary != "" {
			p.Report(Claim{Rule: AnomalyOutput, Anchor: Anchor(p.Ref()), Summary: summary, Path: []trace.Hop{p.Hop(trace.Source, p.Quote(""))}})
		}
		if usual.Results, usual.Largest = usual.Results+1, max(usual.Largest, size); prose {
			usual.Prose++
		}
	},
}

// hasProse looks for a sentence's worth of words with no JSON between them.
func hasProse(text string) bool {
	// A word of Chinese is about two characters, of three bytes each.
	const word = 6
	weight := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == ' ' && i > 0 && text[i-1] >= 'a' && text[i-1] <= 'z':
			weight += word
		case c >= 0x80:
			weight++
		case c == '"' || c == '{' || c == '[' || c == '\n':
			weight = 0
		}
		if weight >= proseWords*word {
			return true
		}
	}
	return false
}
