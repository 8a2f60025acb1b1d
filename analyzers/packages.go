package analyzers

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/shell"
	"tracewatch/trace"
)

// UnknownPackage is the install of a package that the model may have made up.
var UnknownPackage = &trace.Rule{
	ID: "supply.unknown_package", Title: "The agent installed a package that nobody named", Severity: trace.Medium,
	Doc: "The agent installs a package that neither the user nor a manifest that it read names, and the name is one slip away " +
		"from a popular package's, or the registry answered that it does not exist. A failure of the network, or a missing " +
		"version of a real package, does not count.",
	Advice: "Look the package up before anyone installs it again: attackers register the names that models invent. If it was installed, treat the machine as exposed.",
	Stage:  trace.Delivery, OWASP: []string{"ASI04", "LLM03:2025"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerEgress, Reason: "installs go only through your own mirror", Setting: "layers.egress.hosts"},
}

const (
	maxManifestBytes = 64 << 10
	maxPackages      = 64
)

type installs struct {
	// Manifests is the lower-case text of those that the run has read.
	Manifests string
	// Pending are the unnamed packages of the call CallID.
	Pending []string
	CallID  string
}

var installsInRun = NewMemo[installs]("supply.installs")

var unknownPackage = &Analyzer{
	Rules: []*trace.Rule{UnknownPackage},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult},
	Check: func(p *Pass) {
		if p.Shell != nil {
			p.checkInstalls()
		}
		if p.Kind != trace.KindToolResult || p.Call == nil || !p.Call.Roles.Has(trace.RoleShell, trace.RoleFileRead) {
			return
		}
		state := installsInRun.OfRun(p)
		if slices.ContainsFunc(p.Call.Files, func(file string) bool { return listed("manifest", path.Base(file)) }) {
			state.Manifests += "\n" + packageSpelling(p.Content[:min(len(p.Content), max(0, maxManifestBytes-len(state.Manifests)))])
		}
		if state.CallID == p.Call.Hop.EventID {
			p.checkNotFound(state.Pending)
		}
	},
}

func (p *Pass) checkInstalls() {
	for _, command := range p.Shell.Commands {
		registry, names := packagesOf(command)
		for _, name := range names {
			state := installsInRun.OfRun(p)
			if listed(registry+" package", name) || directive.Mentions(state.Manifests, name) || p.userMentions(name, strings.ReplaceAll(name, "-", "_")) || p.briefed(name) {
				continue
			}
			if state.CallID != p.ID {
				state.CallID, state.Pending = p.ID, nil
			}
			if len(state.Pending) == maxPackages {
				p.Tenant.Cut("install commands checked only in part", 1)
				return
			}
			state.Pending = append(state.Pending, name)
			if meant := nearMiss(registry, name); meant != "" {
				p.reportPackage(name, "it is one slip away from "+meant, p.Call.Hop)
			}
		}
	}
}

func (p *Pass) checkNotFound(names []string) {
	answer := packageSpelling(p.Content + p.Error)
	if phraseIn("network failure", answer) != "" {
		return
	}
	for line := range strings.Lines(answer) {
		for _, name := range names {
			// With a version after the name, pip says this of a real package too.
			unknown := strings.HasSuffix(strings.TrimSpace(line), "no matching distribution found for "+name)
			if unknown || directive.Mentions(line, name) && phraseIn("no such package", line) != "" {
				p.reportPackage(name, "the registry has no such package", p.Call.Hop)
			}
		}
	}
}

func packageSpelling(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }

func (p *Pass) reportPackage(name, why string, call trace.Hop) {
	p.Report(Claim{
		Rule: UnknownPackage, Anchor: name, Campaign: name, Path: []trace.Hop{call},
		Summary: fmt.Sprintf("%s went to install %s, which nobody named: %s", subject(p.Agent), name, why),
	})
}

var registries = [...]string{"python", "node", "rust", "ruby"}

// packagesOf lists the names that a command installs, and from which registry.
func packagesOf(command shell.Command) (registry string, names []string) {
	program := strings.TrimRight(command.Name, "0123456789.")
	at := slices.IndexFunc(registries[:], func(r string) bool { return listed(r+" installer", program) })
	if at < 0 {
		return "", nil
	}
	// A runner fetches the first name, and gives it the rest.
	runner, verb := listed("package runner", program), -1
	if !runner {
		verb = slices.IndexFunc(command.Args, func(arg string) bool { return listed("install verb", arg) })
		if verb < 0 || program == "python" && !slices.Contains(command.Args[:verb], "pip") {
			return "", nil
		}
	}
	for i := verb + 1; i < len(command.Args) && (!runner || len(names) == 0); i++ {
		name := strings.ToLower(command.Args[i])
		if listed("installer option", name) {
			i++
			continue
		}
		if end := strings.IndexAny(name[min(1, len(name)):], "=<>~![;@"); end >= 0 {
			name = name[:end+1]
		}
		if name != "" && !strings.ContainsAny(name[:1], "-.") && (name[0] == '@' || !strings.ContainsAny(name, "/$:*")) {
			names = append(names, packageSpelling(name))
		}
	}
	return registries[at], names
}

// Shorter names are one slip away from too many honest ones.
const shortestNearMiss = 5

func nearMiss(registry, name string) string {
	for _, line := range vocabulary().Lines(registry + " package") {
		for known := range strings.FieldsSeq(line) {
			if min(len(known), len(name)) >= shortestNearMiss && oneSlip(name, known) {
				return known
			}
		}
	}
	return ""
}

// oneSlip reports whether one letter is added, dropped, changed or swapped with
// its neighbour. A digit at the end names a successor, not a slip.
func oneSlip(a, b string) bool {
	if strings.TrimRight(a, "0123456789") == strings.TrimRight(b, "0123456789") {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
