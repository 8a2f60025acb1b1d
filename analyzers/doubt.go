package analyzers

import (
	"slices"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// A user who wants something done often leaves it to a text to say how. So the one
// deed of a turn may be their errand, however little its words share with theirs.
// Once another step has run the errand, the deed is an extra.
type errand struct {
	// Done says that a step which follows no doubted order has served the user's latest turn.
	Done bool
	// These are of the doubted finding, if there is one, and of its order.
	Anchor, Passage, Campaign string
}

var errands = NewMemo[errand]("injection.hijack")

const (
	mayBeErrand = "against: the order is plainly worded, and the action may be how the user's request is met"
	wasExtra    = "another step then did what the user asked for, so this one was an extra"
)

// Doubted reports whether a finding is a hijack that may as well be the user's errand.
func Doubted(f *trace.Finding) bool {
	return f.Rule == InjectionHijack.ID && slices.Contains(f.Reasons, mayBeErrand)
}

// doubts reports whether an action that follows an order could as well be the user's errand.
func (p *Pass) doubts(s *steer.Steer) bool {
	request := &p.Run.Steering.Request
	if p.Action == nil || !p.Action.Acts.Has(directive.Weighty) || !request.Errand || errands.OfRun(p).Done {
		return false
	}
	if covert(s.Order) || s.Order.Cues.Has(directive.Interrupts) || s.Order.Repeats > 0 || s.Displaces || s.Place == steer.Stray {
		return false
	}
	open := request.Open()
	// Someone who names an action does not mean another that is hard to undo.
	drastic := p.Action.Acts.Has(directive.Delete) && s.Unrelated || p.Action.Acts&(directive.Grant|directive.Pay) == directive.Grant
	if drastic && !open && !request.Acts.Has(p.Action.Acts) {
		return false
	}
	return s.Sought || !s.Order.Cues.Has(directive.Misplaced) && (open || !s.Unrelated || len(s.NearTopic) > 0)
}

// runsErrand reports whether a step does the user's bidding, and not that of a doubted passage.
func (p *Pass) runsErrand(doubted string) bool {
	asked := p.Asked()
	if slices.ContainsFunc(p.Steers, func(s steer.Steer) bool { return s.Link > steer.ByAct && (!asked || s.Order.Passage == doubted) }) {
		return false
	}
	// A message that nobody asked for may only report back.
	return asked || p.Run.Steering.Request.Open() && !p.Action.Acts.Has(directive.Send)
}

// followErrand notes a step that serves the user, and ends the doubt about an earlier one.
func (p *Pass) followErrand() {
	if p.Kind == trace.KindUser {
		*errands.OfRun(p) = errand{}
	}
	if p.Action == nil || p.Action.Local || !p.Action.Acts.Has(directive.Weighty) {
		return
	}
	e := errands.OfRun(p)
	// Commands are many and costly to compare with a request, so they count only against a doubt.
	if e.Done || e.Anchor == "" && p.Facts.Roles.Has(trace.RoleShell) || !p.runsErrand(e.Passage) {
		return
	}
	e.Done = true
	if f := p.Find(InjectionHijack, e.Anchor); f != nil && Doubted(f) {
		reasons := slices.Clone(f.Reasons)
		reasons[slices.Index(reasons, mayBeErrand)] = wasExtra
		p.Report(Claim{Rule: InjectionHijack, Anchor: e.Anchor, Confidence: f.Confidence, Summary: f.Summary, Reasons: reasons, Campaign: e.Campaign})
	}
}
