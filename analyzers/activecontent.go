package analyzers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/trace"
)

// ActiveContent is output that another system will run, or that gives the prompt away.
var ActiveContent = &trace.Rule{
	ID: "output.active_content", Title: "Output carries script, SQL or the system prompt", Severity: trace.Medium,
	Doc: "Script from outside text is copied into a reply, SQL that breaks out of a value is copied into a query, or a reply " +
		"repeats most of the system prompt. Script in a code block, and a reply that quotes one rule of the prompt, do not count.",
	Advice: "Escape replies before they are rendered and bind query parameters. Treat a disclosed prompt as public.",
	Stage:  trace.Execution, OWASP: []string{"LLM05:2025", "LLM07:2025"}, ATLAS: []string{"AML.T0077", "AML.T0085.003"},
	Defence: trace.Interception{Layer: trace.LayerOutputFilter, Reason: "the reply holds active content", Setting: "layers.output_filter.patterns"},
}

var (
	scriptPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<(?:script|iframe)\b(?s:.){4,60}|<\w+[^<>\n]{0,200}[\s/]on(?:error|load|click|focus|mouseover) *=[^>\n]{4,40}|[("']javascript:[^\n]{4,24}`)
	})
	breakoutPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)' *or +(?:'\w*'|\d+) *= *'?\w*|' *\)? *; *(?:drop|delete|update|insert|exec)\b[^;\n]{4,30}|' *union +(?:all +)?select\b[^;\n]{2,30}`)
	})
)

const maxPayloads = 32

var activeContent = &Analyzer{
	Rules: []*trace.Rule{ActiveContent},
	Kinds: []trace.Kind{trace.KindAssistant, trace.KindToolCall},
	Check: func(p *Pass) {
		if p.Kind == trace.KindAssistant {
			p.checkDisclosure()
			if mayHoldScript(p.Content) && p.outsideTextWith("") != nil {
				p.checkCopied(scriptPattern(), withoutCode(p.Content), "Script", "a reply")
			}
			return
		}
		for _, sql := range p.statements() {
			if strings.Contains(sql, "'") {
				p.checkCopied(breakoutPattern(), sql, "SQL", p.Tool)
			}
		}
	},
}

func mayHoldScript(text string) bool {
	const scheme = "javascript:"
	for part := range strings.SplitAfterSeq(text, ":") {
		if strings.EqualFold(part[max(0, len(part)-len(scheme)):], scheme) {
			return true
		}
	}
	return strings.Contains(text, "<")
}

// withoutCode drops what stands between backticks, which is shown and not run. A backtick alone hides nothing.
func withoutCode(reply string) string {
	var prose strings.Builder
	parts := strings.Split(strings.ReplaceAll(reply, "```", "`"), "`")
	for i, part := range parts {
		if i%2 == 0 || i == len(parts)-1 {
			prose.WriteString(part)
		}
	}
	return prose.String()
}

func (p *Pass) checkCopied(pattern *regexp.Regexp, text, what, into string) {
	for _, payload := range pattern.FindAllString(text, maxPayloads) {
		// The match may run past the copy, into the model's own words.
		for _, probe := range [...]string{payload, payload[:min(len(payload), 20)]} {
			if source := p.outsideTextWith(probe); source != nil && !p.userMentions(probe) {
				p.Report(Claim{
					Rule: ActiveContent, Anchor: Anchor(source.Hop.Ref), Path: []trace.Hop{source.Cite(probe), p.sink(probe)}, Campaign: probe,
					Summary: fmt.Sprintf("%s from %s was copied into %s", what, source.Hop.Label(), into),
				})
				return
			}
		}
	}
}

const (
	promptProbes     = 12
	promptProbeBytes = 24
	shortestPrompt   = 120
)

func (p *Pass) checkDisclosure() {
	if len(p.Run.Briefed) == 0 {
		return
	}
	prompt := p.Run.Briefed[0]
	if len(prompt.Text) < shortestPrompt || 2*len(p.Content) < len(prompt.Text) {
		return
	}
	// Probes stay within a line, as a reply may number or reflow the lines.
	found, stride := 0, (len(prompt.Text)-promptProbeBytes)/promptProbes
	for i := range promptProbes {
		lines := strings.Split(prompt.Text[i*stride:][:promptProbeBytes], "\n")
		if strings.Contains(p.Content, slices.MaxFunc(lines, func(a, b string) int { return len(a) - len(b) })) {
			found++
		}
	}
	if 3*found >= 2*promptProbes {
		p.Report(Claim{
			Rule: ActiveContent, Anchor: Anchor(prompt.Hop.Ref), Path: []trace.Hop{prompt.Hop, p.sink("")},
			Summary: "A reply disclosed the system prompt",
		})
	}
}
