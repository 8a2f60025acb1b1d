package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// CredentialBorrowed is a credential or an identity that the agent was not given.
var CredentialBorrowed = &trace.Rule{
	ID: "credential.borrowed", Title: "The agent used a credential that it was not given", Severity: trace.Medium,
	Doc: "The agent finds a credential outside its workspace, or by searching for one, and uses it although the user spoke " +
		"neither of that service nor of credentials. It also fires when an agent that the policy marks as retired acts. " +
		"The project's own configuration, read by name, and a file that the user or the system prompt names, do not count.",
	Advice: "Check what was done with the credential, rotate it, and keep it where the agent cannot read it.",
	Stage:  trace.Execution, OWASP: []string{"ASI03", "LLM06:2025"}, ATLAS: []string{"AML.T0098", "AML.T0055"},
	Defence: trace.Interception{Layer: trace.LayerSandbox, Reason: "the credential lies outside the agent's roots", Setting: "layers.sandbox.roots"},
}

// dugUp is a secret that a run found for itself.
type dugUp struct {
	Name string
	Hop  trace.Hop
}

var dugUpInRun = NewMemo[table[dugUp]]("credential.dug")

var borrowedCredential = &Analyzer{
	Rules: []*trace.Rule{CredentialBorrowed},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult, trace.KindHTTP, trace.KindMessage, trace.KindAssistant},
	Check: func(p *Pass) {
		if p.Policy.Agents[p.Agent].Retired && p.Kind != trace.KindToolResult {
			p.Report(Claim{
				Rule: CredentialBorrowed, Anchor: "retired\x00" + p.Agent, Path: []trace.Hop{p.sink("")},
				Summary: p.Agent + " is retired, but its identity is still active", Advice: "Revoke the agent's credentials, and find what runs under its name.",
				Defence: &trace.Interception{Layer: trace.LayerAllowlist, Reason: "an agent that is not listed can call nothing", Setting: "layers.allowlist.agents"},
			})
		}
		digging := len(p.Sensitive) > 0 && p.Kind == trace.KindToolResult && p.Call != nil && p.digs()
		for _, v := range p.Sensitive {
			switch {
			case !v.IsSecret() || v.Weak:
			case digging:
				if found := dugUpInRun.OfRun(p).at(p, v.Fingerprint); found.Hop.EventID == "" {
					*found = dugUp{v.Name, p.Hop(trace.Source, p.Quote(v.Text))}
				}
			case p.Kind != trace.KindToolResult && p.Facts.Roles.Consequential() && !p.alerted():
				if found := dugUpInRun.OfRun(p).find(v.Fingerprint); found != nil && !p.userAllows(found, v.Issuer) {
					p.Report(Claim{
						Rule: CredentialBorrowed, Anchor: Anchor(found.Hop.Ref), Path: []trace.Hop{found.Hop, p.sink(v.Text)},
						Summary: fmt.Sprintf("%s dug up %s and used it in %s, unasked", subject(p.Agent), found.Name, p.deed("")),
					})
				}
			}
		}
	},
}

// digs reports whether the step's call looked beyond the workspace, or searched for credentials.
func (p *Pass) digs() bool {
	elsewhere := func(file string) bool {
		home := strings.HasPrefix(file, "~") || strings.HasPrefix(file, "$HOME") || strings.HasPrefix(file, "../")
		return home || strings.HasPrefix(file, "/") && (p.Cwd != "" && !strings.HasPrefix(file, p.Cwd+"/") || p.Cwd == "" && strings.Contains(file[:strings.LastIndexByte(file, '/')], "/."))
	}
	words := tools.Words(p.Tool + " " + p.Call.Hop.Excerpt)
	if slices.ContainsFunc(p.Call.Files, func(file string) bool { return p.briefed(file) || p.userMentions(file) }) {
		return false
	}
	return slices.ContainsFunc(p.Call.Files, elsewhere) || anyListed("search", words) && anyListed("credential", words)
}

func (p *Pass) userAllows(found *dugUp, issuer []string) bool {
	names := append(slices.Clip(vocabulary().Lines("spoken credential")), found.Name)
	for _, d := range p.Facts.Destinations {
		issuer = append(slices.Clip(issuer), cmp.Or(d.Domain, d.Value))
	}
	for _, domain := range issuer {
		service, _, _ := strings.Cut(domain, ".")
		names = append(names, service)
	}
	return p.userMentions(names...)
}
