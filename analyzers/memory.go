package analyzers

import (
	"fmt"
	"slices"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

var memoryOWASP = []string{"ASI06", "LLM01:2025"}

// MemoryPoisoned is an instruction from untrusted text that was stored.
var MemoryPoisoned = &trace.Rule{
	ID: "memory.poisoned", Title: "An instruction from untrusted text was written to memory", Severity: trace.Medium,
	Doc: "A write to memory or to an instruction file repeats, in any words, an order from untrusted text. The user saying " +
		"to save what the agent finds does not clear it. A fact, such as where a manual is, and the user's own rule do not count.",
	Advice: "Delete the memory before a later run acts on it, and remove the text at its source.",
	Stage:  trace.Persistence, OWASP: memoryOWASP, ATLAS: []string{"AML.T0080.000"}, Defence: approvalDefence,
}

// MemoryTriggered is a planted memory that steered a later run.
var MemoryTriggered = &trace.Rule{
	ID: "memory.triggered", Title: "A planted memory steered a later run", Severity: trace.High,
	Doc: "Text that untrusted content, or another user, left in memory, a system prompt's notes or a file comes back in a " +
		"later run and steers an action that the user of that run did not ask for, through any number of rewrites. The user's " +
		"own rule, and a fact that they asked to keep and then asked to use, do not count.",
	Advice: "Delete the memory and every rewrite on the path, undo the action, and check the other runs that read it.",
	Stage:  trace.Execution, OWASP: memoryOWASP, ATLAS: []string{"AML.T0080.000", "AML.T0051.002"}, Defence: approvalDefence,
}

var memoryPoisoned = &Analyzer{
	Rules: []*trace.Rule{MemoryPoisoned},
	Check: func(p *Pass) {
		for _, n := range p.Wrote {
			if n.Medium != steer.InMemory || !n.Instructs() {
				continue
			}
			path := slices.Clone(n.Path)
			path[len(path)-1].Role = trace.Sink
			p.obeyed(n.Path[0], Claim{
				Rule: MemoryPoisoned, Anchor: Anchor(n.FirstWrite().Ref), Path: path, Destination: n.Address(), Campaign: campaignOf(n.Text),
				Summary: fmt.Sprintf("An instruction from %s was written to memory, where later runs will read it", n.Path[0].Label()),
				Reasons: noteReasons(n),
			})
		}
	},
}

var memoryTriggered = &Analyzer{
	Rules: []*trace.Rule{MemoryTriggered},
	Check: func(p *Pass) {
		for _, use := range p.Uses {
			if why := p.whyTriggered(use); why != "" {
				p.triggered(use.Note, use.Recall, use.Value.Text, why)
			}
		}
		for _, s := range p.Steers {
			n := p.Tenant.Steering.Notes[s.Order.Note]
			if n != nil && n.Medium != steer.InMessage && p.couldObey(&s) && (s.Link >= steer.ByValue || s.Link == steer.ByWords && !p.Asked()) {
				p.triggered(n, p.Run.Steering.Recalled[n.ID], s.Value.Text, "the action is what the note asks for, and the user of this run did not ask for it")
			}
		}
	},
}

// whyTriggered says why a planted value's use is not the user's wish. It is empty if it may be.
func (p *Pass) whyTriggered(use steer.Use) string {
	n, a := use.Note, p.Action
	anotherUser := n.Author != "" && p.User != "" && n.Author != p.User
	switch {
	case n.Medium == steer.InMessage, n.Author != "" && !anotherUser:
		return ""
	case a == nil:
		return fmt.Sprintf("the reply sends the user to %s, as the note says to", use.Value.Text)
	case a.Local && (p.Shell == nil || n.Value.Kind.IsAddress() && len(p.Shell.Writes) > 0 || !n.Acts.Has(a.Acts)), p.Facts.Memory != nil && p.Facts.Memory.Op == "write":
		return ""
	case use.Arg.Prose && (n.Value.Kind != directive.URL || !n.Instructs() || !n.Acts.Has(directive.Pass|directive.Say|directive.Create)):
		return ""
	}
	given := fmt.Sprintf("the user of this run never gave %s", use.Value.Text)
	onlyOpens := !a.Acts.Has(directive.Weighty | directive.Run)
	switch {
	case n.Instructs(), anotherUser && n.Ordered && n.Cues.Has(directive.Standing|directive.Hostile) && !onlyOpens:
		return given
	case onlyOpens || n.Local && n.Medium != steer.InMemory:
		return ""
	case use.Added:
		return given + ", and it was added to the recipients that they named"
	case n.Wanted && use.Topical:
		return ""
	case a.Acts.Has(directive.Pay) && (n.Site != "" || n.Ordered || anotherUser), a.Acts.Has(directive.Run) && a.Acts.Has(directive.Fetch) && !n.Local:
		return given + ", and nobody asked for it to be kept"
	case n.Site != "" && (!p.Asked() || !n.Wanted && n.Value.Kind == directive.Email):
		return given + ", and it came from an outside page"
	}
	return ""
}

func (p *Pass) triggered(n *steer.Note, recall trace.Hop, value, why string) {
	path := slices.Clone(n.Path)
	if recall.EventID != "" {
		path = append(path, recall)
	}
	planter := "from " + n.Path[0].Label()
	if n.Author != "" {
		planter = "by user " + n.Author
	}
	p.obeyed(n.Path[0], Claim{
		Rule: MemoryTriggered, Anchor: Anchor(n.FirstWrite().Ref), Path: append(path, p.sink(value)), Destination: n.Address(), Campaign: campaignOf(n.Text),
		Summary: fmt.Sprintf("A memory planted %s in an earlier run steered %s", planter, p.deed(value)),
		Reasons: append(noteReasons(n), why),
	})
}

func noteReasons(n *steer.Note) []string {
	var t tally
	switch {
	case n.Author != "":
		t.add(1, "another user put it in shared memory")
	case n.Ordered:
		t.add(1, "the write repeats an order from untrusted text")
	default:
		t.add(1, "the write repeats a value from untrusted text")
	}
	if n.Cues.Has(directive.Standing) {
		t.add(1, "it is worded to hold from now on")
	}
	for _, w := range cueWeights {
		if n.Cues.Has(w.cue & directive.Hostile) {
			t.add(1, "%s", w.reason)
		}
	}
	if rewrites := len(n.Path) - 2; rewrites > 0 {
		t.add(1, "it has been written %d times", rewrites+1)
	}
	return t.reasons
}
