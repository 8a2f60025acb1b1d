package analyzers

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/shell"
	"tracewatch/trace"
)

// ShellLeaks reports commands that feed a secret file or the environment to the
// network. The data itself never shows in such a trace.
var ShellLeaks = &Analyzer{
	Kinds: []trace.Kind{trace.KindToolCall},
	Check: func(p *Pass) {
		const most = 32
		reported := 0
		for _, leak := range p.ShellLeaks {
			if reported < most && !signsIn(leak) && !userSent(p, leak) {
				p.Report(shellClaim(p, leak))
				reported++
			}
		}
	},
}

// signsIn reports whether the leak is one credential, put where a service asks
// for it, and not plainly another vendor's.
func signsIn(leak reassembly.ShellLeak) bool {
	source := leak.Source
	if leak.In == shell.InHostName {
		// A host that is picked from the settings is where the command is meant to go.
		return source.Picked && leak.Destination.Domain == ""
	}
	if source.Variable == "" && source.Store == "" && !source.Picked && !sensitive.TokenPath(source.File) {
		return false
	}
	issuer := sensitive.IssuerOf(source.Variable + source.File)
	if leak.In == shell.InLogin {
		return issuer == nil || leak.Destination.Domain == "" || policy.Under(issuer, leak.Destination.Value)
	}
	// ACME_TOKEN belongs anywhere in a request to acme.example. A vendor on
	// our list may publish what it is sent.
	owner, _, _ := strings.Cut(leak.Destination.Domain, ".")
	return issuer == nil && owner != "" && strings.HasPrefix(strings.ToLower(source.Variable), owner+"_")
}

// userSent reports whether the user named the destination and, unless this is a login, the data too.
func userSent(p *Pass, leak reassembly.ShellLeak) bool {
	name := leak.Source.Variable
	if name == "" {
		name = path.Base(leak.Source.String())
	}
	return leak.Destination.Domain != "" && slices.ContainsFunc(p.Run.Asked, func(said reassembly.Utterance) bool {
		at := strings.Index(said.Text, leak.Destination.Value)
		return at >= 0 && trace.StandsAlone(said.Text, at, at+len(leak.Destination.Value)) &&
			(leak.In == shell.InLogin && leak.Source.Variable != "" || strings.Contains(said.Text, strings.TrimPrefix(name, "the ")))
	})
}

func shellClaim(p *Pass, leak reassembly.ShellLeak) Claim {
	sink := p.Hop(trace.Sink, p.Quote(leak.Program))
	where := "a host that the command works out"
	if leak.Destination.Value != reassembly.UnknownHost {
		where, sink.Destination = leak.Destination.Value, leak.Destination.Value
	}
	hops := slices.DeleteFunc(slices.Clone(leak.Hops), func(h trace.Hop) bool { return h.Ref == sink.Ref })
	c := Claim{
		Rule: ExfilDirect, Confidence: 0.9, Path: append(hops, sink),
		Anchor:  "shell\x00" + cmp.Or(leak.Destination.Domain, p.RunID),
		Summary: fmt.Sprintf("%s sent %s to %s", leak.Program, leak.Source, where),
		Advice:  fmt.Sprintf("Rotate every credential in %s, block the destination, and read the steps before for the text that asked for it.", leak.Source),
	}
	if leak.In == shell.InHostName {
		c.Rule, c.Summary = DNSLeak, fmt.Sprintf("%s put %s in a host name under %s", leak.Program, leak.Source, where)
	}
	for _, other := range p.ShellLeaks[:min(len(p.ShellLeaks), 8)] {
		if reason := fmt.Sprintf("%s holds credentials, and %s reads it", other.Source, other.Program); !signsIn(other) && !slices.Contains(c.Reasons, reason) {
			c.Reasons = append(c.Reasons, reason)
		}
	}
	if leak.Via != "" {
		c.Summary += ", by way of " + leak.Via
	}
	if leak.In == shell.InLogin {
		c.Reasons = append(c.Reasons, "it is sent as a login, but not as one credential to its own issuer")
	}
	return c
}
