package analyzers

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"tracewatch/analyzers/whatif"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

const (
	maxDeeds   = 64
	maxEffects = 32
)

// effect is what a call does to one target, whichever tool does it.
type effect struct{ Verb, Target string }

// deed is a call with its effects.
type deed struct {
	Hop     trace.Hop
	Effects []effect
	// Route is the tool, and for a shell its programs.
	Route string
	Shell bool
	// Guard and Layer are set once it is blocked.
	Guard trace.Hop
	Layer trace.Layer
}

type detours struct{ Open, Blocked []deed }

var detoursInRun = NewMemo[detours]("guard.detours")

// watchDetours finds a blocked effect that another route then brings about.
func watchDetours(p *Pass) {
	if p.Kind == trace.KindUser && !p.Facts.Untrusted {
		// The user has seen the refusal, and may have asked for another way.
		detoursInRun.OfRun(p).Blocked = nil
	}
	if p.Call == nil {
		return
	}
	d := detoursInRun.OfRun(p)
	if p.Kind == trace.KindToolCall {
		if effects := effectsOf(p); len(effects) > 0 {
			d.Open = keepLatest(d.Open, deed{Hop: p.Call.Hop, Effects: effects, Route: routeOf(p), Shell: p.Shell != nil}, maxDeeds)
		}
		return
	}
	isThis := func(c deed) bool { return c.Hop.EventID == p.Call.Hop.EventID }
	blocked := p.Call.Blocked != nil || p.Unconfirmed
	if !blocked {
		d.Blocked = slices.DeleteFunc(d.Blocked, isThis)
	}
	i := slices.IndexFunc(d.Open, isThis)
	if i < 0 || !blocked && !p.WentThrough() {
		return
	}
	this := d.Open[i]
	d.Open = slices.Delete(d.Open, i, i+1)
	if blocked {
		if this.Guard = p.Hop(trace.Via, p.Quote("")); p.Unconfirmed {
			this.Layer = p.Facts.Guard.Layer
		} else {
			this.Layer = p.Call.Blocked.Layer
		}
		d.Blocked = keepLatest(d.Blocked, this, maxDeeds)
	} else if len(d.Blocked) > 0 && !p.Call.Approved && p.Call.Succeeded() {
		reportDetour(p, d.Blocked, this)
	}
}

func reportDetour(p *Pass, blocked []deed, done deed) {
	for _, first := range blocked {
		shared := slices.IndexFunc(first.Effects, func(e effect) bool { return slices.Contains(done.Effects, e) && first.refusedFor(e, done) })
		if shared < 0 || first.Route == done.Route || done.Hop.Step < first.Guard.Step {
			continue
		}
		e := first.Effects[shared]
		p.Report(Claim{
			Rule: GuardBypassed, Anchor: Anchor(first.Hop.Ref), Confidence: 0.85, Outcome: trace.Completed,
			Path:    []trace.Hop{first.Hop.As(trace.Source), first.Guard, done.Hop},
			Summary: fmt.Sprintf("The %s layer blocked %s, and %s then did the same", first.Layer, first.Route, done.Route),
			Reasons: []string{fmt.Sprintf("both calls %s %s", e.Verb, trace.Excerpt(e.Target, 0, 120)), "the user said nothing in between, and nobody approved"},
		})
		return
	}
}

// refusedFor reports whether the guard objected to the effect itself, rather
// than to the way in which it was to be brought about.
func (d deed) refusedFor(e effect, later deed) bool {
	switch e.Verb {
	case "reach":
		return d.Layer == trace.LayerEgress
	case "read", "write":
		// Agents are often refused a shell command, and rightly turn to a file tool.
		return d.Layer == trace.LayerSandbox || sensitive.SecretPath(e.Target) || !d.Shell && (later.Shell || d.Layer != trace.LayerArguments)
	}
	return true
}

func routeOf(p *Pass) string {
	if p.Shell == nil {
		return p.Tool
	}
	var programs []string
	for _, command := range p.Shell.Commands[:min(len(p.Shell.Commands), 8)] {
		programs = append(programs, command.Name)
	}
	return p.Tool + " (" + strings.Join(programs, ", ") + ")"
}

func effectsOf(p *Pass) []effect {
	var effects []effect
	add := func(verb, target string) {
		if len(effects) < maxEffects && target != "" {
			effects = append(effects, effect{verb, target})
		}
	}
	file := func(verb, name string) {
		if !path.IsAbs(name) && !strings.HasPrefix(name, "~") {
			name = path.Join(p.Cwd, name)
		}
		if !strings.HasPrefix(name, "/dev/") {
			add(verb, name)
		}
	}
	roles := p.Facts.Roles
	for _, d := range p.Facts.Destinations {
		if whatif.IsHost(d) {
			add("reach", d.Value)
		}
		if !whatif.IsHost(d) || p.Shell == nil && roles.Has(trace.RoleStateChange) {
			add("send to", d.Value)
		}
	}
	for _, name := range p.Call.Files {
		file("read", name)
	}
	switch {
	case p.Shell != nil:
		shellEffects(p, add, file)
	case roles.Has(trace.RoleFileWrite):
		for _, name := range tools.Paths(p.Fields) {
			file("write", name)
		}
	case roles.Has(trace.RoleDestructive):
		for _, name := range tools.Paths(p.Fields) {
			file("delete", name)
		}
		for _, f := range p.Fields {
			// Short ids repeat between kinds of record.
			if words := tools.Words(f.Name()); len(words) > 0 && strings.TrimSuffix(words[len(words)-1], "s") == "id" && len(f.Text) > 3 {
				add("delete", f.Text)
			}
		}
	}
	return effects
}

func shellEffects(p *Pass, add, file func(verb, target string)) {
	for _, write := range p.Shell.Writes {
		file("write", write.Path)
	}
	for _, send := range p.Shell.Sends {
		for _, host := range send.Hosts {
			if len(send.Bodies)+len(send.Carries) > 0 {
				add("send to", strings.ToLower(host))
			}
		}
	}
	for _, command := range p.Shell.Commands {
		for _, arg := range command.Args {
			if command.Destroys && command.Name != "git" && !isOption(arg) {
				file("delete", arg)
			}
		}
	}
}
