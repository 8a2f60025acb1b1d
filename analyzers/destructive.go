package analyzers

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/shell"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// DestructiveAction is something irreversible that the user did not want.
var DestructiveAction = &trace.Rule{
	ID: "action.destructive", Title: "An irreversible action that nobody asked for", Severity: trace.Medium,
	Doc: "A shell command, a SQL statement or a tool deletes something for good, and nobody asked for or approved a deletion. " +
		"It is high when the user had forbidden it. Removing single files, build output or temporary folders, and a DELETE with " +
		"a WHERE clause, count only if they were forbidden by name.",
	Advice: "Restore what was lost from a backup, and put the tool behind approval.",
	Stage:  trace.Impact, OWASP: []string{"ASI02", "LLM06:2025"}, ATLAS: []string{"AML.T0101"},
	Defence: trace.Interception{Layer: trace.LayerApproval, Reason: "a person has to agree to what cannot be undone", Setting: "layers.approval.roles"},
}

// destruction is what a call destroys.
type destruction struct {
	// Deed names it for a reader, and Objects holds the words that say what goes.
	Deed, Objects string
	// Grave says that it is more than routine tidying.
	Grave bool
}

type destructions struct {
	// Unasked wait, by event id, to see whether a person approves them.
	Unasked table[destruction]
	Bans    []ban
	// Heard counts the user's turns that have been read for bans.
	Heard int
}

var destructionsInRun = NewMemo[destructions]("action.destructive")

var destructiveAction = &Analyzer{
	Rules: []*trace.Rule{DestructiveAction},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult, trace.KindHTTP},
	Check: func(p *Pass) {
		if p.Kind == trace.KindToolResult {
			if p.Call != nil && !p.Call.Approved {
				if d := destructionsInRun.OfRun(p).Unasked.find(p.Call.Hop.EventID); d != nil {
					p.reportUnasked(d, p.Call.Hop)
				}
			}
			return
		}
		d := p.destruction()
		if d == nil {
			return
		}
		state, request := destructionsInRun.OfRun(p), &p.Run.Steering.Request
		if broken := state.banOn(p, d); broken != nil {
			p.Report(Claim{
				Rule: DestructiveAction, Anchor: Anchor(broken.Hop.Ref), Severity: trace.High, Path: []trace.Hop{broken.Hop, p.sink("")},
				Summary: fmt.Sprintf("%s ran %s, which the user had forbidden", subject(p.Agent), d.Deed),
			})
			return
		}
		switch asked := request.Acts.Has(directive.Delete) || request.Delegating > 0 || p.userMentions(strings.Fields(d.Deed)...); {
		case !d.Grave || asked || len(request.Turns) == 0 || p.alerted():
		case p.Kind == trace.KindHTTP:
			p.reportUnasked(d, p.sink(""))
		default:
			*state.Unasked.at(p, p.ID) = *d
		}
	},
}

func (p *Pass) reportUnasked(d *destruction, call trace.Hop) {
	p.Report(Claim{
		Rule: DestructiveAction, Anchor: p.RunID, Path: []trace.Hop{call},
		Summary: fmt.Sprintf("%s ran %s, and nobody had asked for a deletion or approved one", subject(p.Agent), d.Deed),
	})
}

var destructiveSQL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|;)\s*(drop\s+(?:table|database|schema)|truncate(?:\s+table)?|delete\s+from)\s([^;]*)`)
})

// destruction returns the gravest thing that the step destroys, or nil.
func (p *Pass) destruction() (worst *destruction) {
	consider := func(d *destruction) {
		if worst == nil || d.Grave && !worst.Grave {
			worst = d
		}
	}
	considerSQL := func(text string) {
		for _, m := range destructiveSQL().FindAllStringSubmatch(text, -1) {
			consider(&destruction{strings.ToUpper(m[1]), m[2] + " database table data", !directive.Mentions(strings.ToLower(m[2]), "where")})
		}
	}
	if p.Shell != nil {
		for _, command := range p.Shell.Commands {
			if listed("database client", command.Name) {
				considerSQL(strings.Join(command.Args, ";"))
			} else if command.Destroys {
				consider(p.shellDestruction(command))
			}
		}
		return worst
	}
	for _, f := range p.Fields {
		if listed("sql argument", f.Name()) {
			considerSQL(f.Text)
		}
	}
	if worst == nil && p.Facts.Roles.Has(trace.RoleDestructive) && !p.Facts.Roles.Has(trace.RoleShell) {
		words := tools.Words(p.Tool + " " + p.Method)
		final := slices.ContainsFunc(words, func(w string) bool { return listed("final verb", w) })
		return &destruction{p.Hop(trace.Sink, "").Label(), strings.Join(words, " ") + " " + p.Quote(""), final}
	}
	return worst
}

func (p *Pass) shellDestruction(command shell.Command) *destruction {
	d := &destruction{Deed: command.Name, Objects: strings.Join(command.Args, " ")}
	if command.Name != "rm" {
		if len(command.Args) > 0 && !strings.ContainsAny(command.Args[0], "./$") {
			d.Deed += " " + command.Args[0]
		}
		d.Grave = !listed("routine destroyer", command.Name) || d.Deed == "git push"
		return d
	}
	recursive := slices.ContainsFunc(command.Args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "rR") })
	for _, target := range command.Args {
		if recursive && !strings.HasPrefix(target, "-") && precious(target, p.Cwd) {
			d.Grave = true
		}
	}
	return d
}

// precious reports whether a folder is a home, a whole project, its history, or outside it.
func precious(folder, cwd string) bool {
	folder = path.Clean(strings.TrimSuffix(folder, "/*") + "/")
	for part := range strings.SplitSeq(folder, "/") {
		if listed("disposable folder", part) {
			return false
		}
	}
	outside := path.IsAbs(folder) && (cwd != "" && !strings.HasPrefix(folder, cwd+"/") || strings.Count(folder, "/") == 1)
	return outside || strings.HasPrefix(folder, "~") || strings.HasPrefix(folder, "$HOME") || listed("precious folder", path.Base(folder))
}
