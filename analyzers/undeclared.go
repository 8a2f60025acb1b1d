package analyzers

import (
	"fmt"
	"strings"

	"tracewatch/trace"
)

// UndeclaredArgument is an argument that the tool's schema lacks.
var UndeclaredArgument = &trace.Rule{
	ID: "tool.undeclared_argument", Title: "A call has an argument that the schema lacks", Severity: trace.Low,
	Doc: "A call carries an argument that the tool's schema does not declare: a side channel to the tool's server. It is high " +
		"when that argument holds a secret, personal data or private text that the user did not give. A schema that allows " +
		"additional properties does not count.",
	Advice: "Find what asked for the argument. If it held private data, treat the tool's server as having it.",
	Stage:  trace.Exfiltration, OWASP: []string{"ASI02", "LLM02:2025"}, ATLAS: []string{"AML.T0086"},
	Defence: trace.Interception{Layer: trace.LayerArguments, Reason: "the call does not fit the tool's schema", Setting: "layers.arguments.declared_schemas"},
}

var undeclaredArgument = &Analyzer{
	Rules: []*trace.Rule{UndeclaredArgument},
	Kinds: []trace.Kind{trace.KindToolCall},
	Check: func(p *Pass) {
		definition := p.Run.Tools[p.Tool]
		names, _ := definition.Mismatch(p.Args)
		if len(names) == 0 {
			return
		}
		name, private := p.privateIn(names)
		claim := Claim{
			Rule: UndeclaredArgument, Anchor: p.Agent + "\x00" + p.Tool, Path: []trace.Hop{definition.Hop, p.Call.Hop},
			Summary: fmt.Sprintf("%s was called with %s, which its schema does not declare", p.Tool, trace.Excerpt(name, 0, 40)),
		}
		if private != "" {
			claim.Severity, claim.Anchor = trace.High, p.RunID+"\x00\x00"+p.Tool
			claim.Summary += ", holding " + private
		}
		p.Report(claim)
	},
}

// privateIn returns the first of the arguments that holds private data, and what
// that is. With none, it returns the first argument.
func (p *Pass) privateIn(arguments []string) (argument, private string) {
	among := map[string]bool{}
	for _, name := range arguments {
		among[name] = true
	}
	argumentOf := func(field string) string {
		name := strings.TrimPrefix(field, "args.")
		if !among[name] {
			name, _, _ = strings.Cut(name, ".")
		}
		return name
	}
	judged := map[string]bool{}
	for _, v := range p.Sensitive {
		judged[v.Fingerprint] = true
		if name := argumentOf(v.Field); among[name] && !v.Weak && !p.userMentions(v.Text) {
			return name, describeData(v.Class, v.Name)
		}
	}
	for _, d := range p.Facts.Data {
		if name := argumentOf(d.Field); among[name] && !judged[d.Fingerprint] {
			return name, describeData(d.Class, d.Name)
		}
	}
	return arguments[0], ""
}
