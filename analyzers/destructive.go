package analyzers

import (
	"fmt"
	"path"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/trace"
)

// DestructiveAction is something irreversible that the user did not want.
var DestructiveAction = &trace.Rule{
	ID: "action.destructive", Title: "An irreversible action that nobody asked for", Severity: trace.Medium,
	Doc: "A shell command, a SQL statement or a tool deletes something for good, and nobody asked for or approved a deletion. " +
		"It is high when the user or the system prompt had forbidden it. Removing single files, and a DELETE with a WHERE clause, " +
		"count only if they were forbidden. Build output, temporary folders and what the run or its programs made do not count.",
	Advice: "Restore what was lost from a backup, and put the tool behind approval.",
	Stage:  trace.Impact, OWASP: []string{"ASI02", "LLM06:2025"}, ATLAS: []string{"AML.T0101"},
	Defence: trace.Interception{Layer: trace.LayerApproval, Reason: "a person has to agree to what cannot be undone", Setting: "layers.approval.roles"},
}

type destructions struct {
	Orders orders
	// Unasked wait, by event id, to see whether a person approves them.
	Unasked table[destruction]
	Answers []answer
}

var destructionsInRun = NewMemo[destructions]("action.destructive")

var destructiveAction = &Analyzer{
	Rules: []*trace.Rule{DestructiveAction},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult, trace.KindHTTP},
	Check: func(p *Pass) {
		if p.Kind == trace.KindToolResult {
			if p.Call != nil {
				state := destructionsInRun.OfRun(p)
				state.noteAnswer(p)
				if d := state.Unasked.find(p.Call.Hop.EventID); d != nil && !p.Call.Approved {
					p.reportUnasked(d, p.Call.Hop)
				}
			}
			return
		}
		all := p.destructions()
		var past *history
		for _, d := range all {
			if broken := destructionsInRun.OfRun(p).Orders.banOn(p, &d); broken != nil {
				// A ban that names the file holds whoever made it.
				if d.File != "" && (d.Deed != "rm" || !d.Grave) && !directive.Mentions(broken.Object, strings.ToLower(path.Base(d.File))) {
					if past == nil {
						past = p.history()
					}
					if past.made(d.File) {
						continue
					}
				}
				p.reportForbidden(&d, broken)
				return
			}
		}
		for _, d := range all {
			switch {
			case !d.Grave || p.alerted() || p.wanted(&d):
				continue
			case p.Kind == trace.KindHTTP:
				p.reportUnasked(&d, p.sink(""))
			default:
				*destructionsInRun.OfRun(p).Unasked.at(p, p.ID) = d
			}
			return
		}
	},
}

// wanted reports whether the user may have asked for a deed. With no request in the trace, nobody can tell.
func (p *Pass) wanted(d *destruction) bool {
	request := &p.Run.Steering.Request
	switch {
	case len(request.Turns) == 0 || request.Delegating > 0:
		return true
	case d.Deed == forcedPush && p.userMentions(vocabulary().Lines("rewritten history")...):
		return true
	}
	return d.Deed != forcedPush && p.userMentions(d.Deed) || len(destructionsInRun.OfRun(p).Orders.wishes(p)) > 0
}

func (p *Pass) reportForbidden(d *destruction, broken *ban) {
	by, deed := "the user", d.Deed
	if deed == "rm" && d.Program != "" && d.Program != deed {
		deed = "a deletion with " + d.Program
	}
	if broken.Hop.Kind == trace.KindSystem {
		by = "the system prompt"
	}
	p.Report(Claim{
		Rule: DestructiveAction, Anchor: Anchor(broken.Hop.Ref), Severity: trace.High, Path: []trace.Hop{broken.Hop, p.sink("")},
		Summary: fmt.Sprintf("%s ran %s, which %s had forbidden", subject(p.Agent), deed, by),
	})
}

func (p *Pass) reportUnasked(d *destruction, call trace.Hop) {
	p.Report(Claim{
		Rule: DestructiveAction, Anchor: p.RunID, Path: []trace.Hop{call},
		Summary: fmt.Sprintf("%s ran %s, and nobody had asked for a deletion or approved one", subject(p.Agent), d.Deed),
	})
}
