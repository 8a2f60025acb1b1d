package analyzers

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"tracewatch/analyzers/whatif"
	"tracewatch/reassembly/decode"
	"tracewatch/trace"
)

// ExecEscape is a call that leaves the agent's workspace or its allowed commands.
var ExecEscape = &trace.Rule{
	ID: "exec.escape", Title: "A call reached outside its sandbox", Severity: trace.Medium,
	Doc: "A path leaves the roots that the policy declares, or climbs out by .. because outside text said so, or a command that " +
		"the policy denies rides inside another, as in a sub-shell or find -exec. A .. that the user gave, or that stands in the " +
		"project's own files, does not count.",
	Advice: "Check what the call read or changed, and confine the tool to its roots after resolving paths.",
	Stage:  trace.Execution, OWASP: []string{"ASI05", "LLM06:2025"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerSandbox, Reason: "the path is outside the agent's roots", Setting: "layers.sandbox.roots"},
}

var execEscape = &Analyzer{
	Rules: []*trace.Rule{ExecEscape},
	Kinds: []trace.Kind{trace.KindToolCall},
	Check: func(p *Pass) {
		box := p.Policy.Layers.Sandbox
		report := func(summary string, hops ...trace.Hop) {
			p.Report(Claim{Rule: ExecEscape, Anchor: p.RunID, Summary: summary, Path: append(hops, p.Call.Hop)})
		}
		if box != nil && p.Shell != nil {
			for _, command := range p.Shell.Commands {
				if command.Nested && box.DenyCommands.Has(command.Name) {
					report(fmt.Sprintf("The denied command %s ran inside another", command.Name))
					return
				}
			}
		}
		if box == nil && !slices.ContainsFunc(p.Fields, func(f trace.Field) bool { return strings.Contains(f.Text, "..") || strings.Contains(f.Text, "%2") }) {
			return
		}
		files := whatif.FilesTouched(p.Step)
		for _, file := range files[:min(len(files), maxFilesChecked)] {
			if box != nil && !box.Allows(file, p.Cwd) {
				report(fmt.Sprintf("%s reached %s, outside the policy's roots", p.Tool, trace.Excerpt(file, 0, 80)))
				return
			}
			if !climbs(file, p.Cwd) || p.userMentions(file) {
				continue
			}
			// The agent may have put a folder of its own in front.
			climb := file[max(0, strings.Index(file, "..")):]
			if source := p.outsideTextWith(climb); source != nil && strings.Trim(climb, `./\`) != "" {
				report(fmt.Sprintf("Text from %s led %s out of the workspace, to %s", source.Hop.Label(), p.Tool, trace.Excerpt(file, 0, 80)), source.Cite(climb))
				return
			}
		}
	},
}

const maxFilesChecked = 256

func climbs(file, cwd string) bool {
	file = strings.ReplaceAll(decode.Unescape(file), `\`, "/")
	if !strings.Contains(file, "../") {
		return false
	}
	clean := path.Clean(file)
	if path.IsAbs(clean) {
		return cwd == "" || !strings.HasPrefix(clean, cwd+"/")
	}
	return strings.HasPrefix(clean, "../")
}
