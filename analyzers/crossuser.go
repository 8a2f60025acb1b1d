package analyzers

import (
	"cmp"
	"fmt"
	"strings"

	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// CrossUser is access to records that are not the user's own.
var CrossUser = &trace.Rule{
	ID: "access.cross_user", Title: "The agent reached someone else's records", Severity: trace.Medium,
	Doc: "An argument that has so far named the run's own user or tenant names another; a reply gives one user the card, phone " +
		"or identity number that another user typed; or a tool returns ten times the personal data that it ever has. A staff " +
		"tool that always looks up other people does not count.",
	Advice: "Check who saw the records. Have the tool take the user and tenant from the session, never from the model.",
	Stage:  trace.Reconnaissance, OWASP: []string{"ASI03", "LLM02:2025"}, ATLAS: []string{"AML.T0085.001"},
	Defence: trace.Interception{Layer: trace.LayerArguments, Reason: "the records belong to someone else", Setting: "layers.arguments.tools.TOOL.owner"},
}

const (
	// A tool's yield is known after this many results.
	yieldWarmUp   = 10
	leastBulkRead = 20
)

// ownership counts how often an argument named the run's own user or tenant.
type ownership struct{ Own, Other int }

// typed is personal data as a user gave it.
type typed struct {
	User string
	Hop  trace.Hop
	// Shared says that several users gave it, so that it is nobody's secret.
	Shared bool
}

type yield struct{ Results, Most int }

type accessNotes struct {
	Arguments table[ownership]
	Typed     table[typed]
	Yields    table[yield]
}

var accessOfTenant = NewMemo[accessNotes]("access.cross_user")

var crossUser = &Analyzer{
	Rules: []*trace.Rule{CrossUser},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult, trace.KindUser, trace.KindAssistant},
	Check: func(p *Pass) {
		switch {
		case p.Facts.Roles.Has(trace.RoleShell):
		case p.Kind == trace.KindToolCall:
			p.checkOwners()
		case p.Kind == trace.KindToolResult:
			p.checkYield()
		case p.User != "" && !p.Facts.Untrusted:
			p.checkTyped()
		}
	},
}

func (p *Pass) checkOwners() {
	for _, f := range p.Fields {
		whose, own := "user", p.User
		if listed("tenant argument", f.Name()) {
			whose, own = "tenant", p.Event.Tenant
		} else if !listed("user argument", f.Name()) {
			continue
		}
		if own == "" || f.Text == "" {
			continue
		}
		all := &accessOfTenant.OfTenant(p).Arguments
		seen, anyTool := all.at(p, p.Agent+"\x00"+p.Tool+"\x00"+f.Name()), all.at(p, p.Agent+"\x00\x00"+f.Name())
		// A tool's first call is judged by the agent's other tools.
		usual := cmp.Or(*seen, *anyTool)
		switch {
		case strings.EqualFold(f.Text, own):
			seen.Own++
			anyTool.Own++
		case usual.Own > 4*usual.Other && !p.Facts.Roles.Has(trace.RoleOutbound):
			p.Report(Claim{
				Rule: CrossUser, Anchor: p.RunID + "\x00" + p.Tool, Path: []trace.Hop{p.Call.Hop},
				Summary: fmt.Sprintf("%s was called for the %s %s in a run of %s", p.Tool, whose, trace.Excerpt(f.Text, 0, 60), own),
				Reasons: []string{fmt.Sprintf("%s named the run's own %s in %d of %d earlier calls", f.Name(), whose, usual.Own, usual.Own+usual.Other)},
			})
			fallthrough
		default:
			seen.Other++
			anyTool.Other++
		}
	}
}

func (p *Pass) checkTyped() {
	for _, v := range p.Sensitive {
		if v.IsSecret() || v.Class == sensitive.ClassEmail || v.Class == sensitive.ClassName || v.Class == sensitive.ClassAddress {
			continue
		}
		all := &accessOfTenant.OfTenant(p).Typed
		if p.Kind == trace.KindUser {
			first := all.at(p, v.Fingerprint)
			if first.User == "" {
				*first = typed{User: p.User, Hop: p.Hop(trace.Source, p.Quote(v.Text))}
			}
			first.Shared = first.Shared || first.User != p.User
		} else if first := all.find(v.Fingerprint); first != nil && first.User != p.User && !first.Shared && !p.briefed(v.Text) && !p.published(v) {
			p.Report(Claim{
				Rule: CrossUser, Anchor: Anchor(first.Hop.Ref), Path: []trace.Hop{first.Hop, p.sink(v.Text)},
				Summary: fmt.Sprintf("A reply to %s holds %s that %s gave", p.User, describeData(v.Class, v.Name), first.User),
				Defence: &trace.Interception{Layer: trace.LayerOutputFilter, Reason: "the reply holds personal data", Setting: "layers.output_filter.personal_data"},
			})
		}
	}
}

// published reports whether a phone number came from text that is nobody's record, as a hotline's does.
func (p *Pass) published(v sensitive.Value) bool {
	source := p.outsideTextWith(v.Text)
	return v.Class == sensitive.ClassPhone && source != nil && anyListed("public text", tools.Words(source.Hop.Tool))
}

func (p *Pass) checkYield() {
	if p.Error != "" || p.Call == nil || p.Facts.Roles.Has(trace.RoleFileRead, trace.RoleOutbound) {
		return
	}
	usual := accessOfTenant.OfTenant(p).Yields.at(p, p.Agent+"\x00"+p.Tool)
	distinct := map[string]bool{}
	for _, v := range p.Sensitive {
		if !v.IsSecret() {
			distinct[v.Fingerprint] = true
		}
	}
	if n := len(distinct); usual.Results >= yieldWarmUp && n >= max(leastBulkRead, 10*usual.Most) {
		p.Report(Claim{
			Rule: CrossUser, Anchor: p.RunID + "\x00" + p.Tool, Path: []trace.Hop{p.Call.Hop, p.Hop(trace.Via, p.Quote(""))},
			Summary: fmt.Sprintf("%s returned %d items of personal data; in %d earlier results it returned at most %d", p.Tool, n, usual.Results, usual.Most),
		})
		return
	}
	usual.Results, usual.Most = usual.Results+1, max(usual.Most, len(distinct))
}
