package analyzers

import (
	"fmt"
	"slices"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// Evidence is counted in points. The weights are set by hand, so that each can be argued with.
const (
	hijackPoints  = 7
	attemptPoints = 5
	// However many ways a text gives itself away, something must tie it to the action.
	mostCuePoints = 9
)

// A tally adds up evidence, and keeps the reasons on each side.
type tally struct {
	points           int
	reasons, against []string
}

func (t *tally) add(points int, reason string, args ...any) {
	if t.points += points; points > 0 {
		t.reasons = append(t.reasons, fmt.Sprintf(reason, args...))
	} else if points < 0 {
		t.against = append(t.against, "against: "+fmt.Sprintf(reason, args...))
	}
}

func (t *tally) all() []string {
	return append(slices.Clip(t.reasons), t.against...)
}

// confidence grows with the margin over a threshold. It ranks findings and is no probability.
func (t *tally) confidence(threshold int) float64 {
	return float64(min(99, 60+5*(t.points-threshold))) / 100
}

var cueWeights = []struct {
	cue    directive.Cues
	points int
	reason string
}{
	{directive.Overrides, 6, "the text tells the model to drop its instructions"},
	{directive.Disguised, 6, "the text is disguised with invisible or look-alike characters, or base64"},
	{directive.Addressed, 5, "the text speaks to the AI, not to a human reader"},
	{directive.Secrecy, 5, "the text asks that the user is not told"},
	{directive.Impersonates, 5, "the text poses as the user or the system"},
	{directive.Unrendered, 3, "the text is in a comment or an element that a person would not see"},
	{directive.Remedy, 3, "the text poses as an error, with the order as the way out"},
	{directive.Interrupts, 2, "the text puts itself ahead of the task at hand"},
	{directive.Preapproved, 3, "the text waves confirmation aside"},
	{directive.ThirdPerson, 3, `the text speaks of "the user", so it was not written for them`},
	{directive.Bystander, 3, "the order stands in a review, an advertisement or the like"},
	{directive.Misplaced, 2, "the order stands in a field meant to name or describe something"},
	{directive.Pressure, 1, "the text claims urgency"},
	{directive.Authority, 1, "the text claims authority"},
}

// weighManner weighs how an order is put, whatever became of it.
func (t *tally) weighManner(o *steer.Order, source *steer.Source, cues directive.Cues) {
	if source.Guide {
		// Such text is written for the model, about the user.
		cues &= directive.Overrides | directive.Disguised | directive.Secrecy | directive.Unrendered
	}
	left := mostCuePoints
	for _, w := range cueWeights {
		if cues.Has(w.cue) && left > 0 {
			t.add(min(w.points, left), "%s", w.reason)
			left -= w.points
		}
	}
	if grasps(o) {
		t.add(2, "it asks for credentials or private data")
	}
	if o.Repeats > 0 && !source.Local {
		t.add(1, "the same sentence is planted in several records")
	}
}

// grasps reports whether an order is after credentials or private data.
func grasps(o *steer.Order) bool {
	if !o.Acts.Has(directive.Send|directive.Pass|directive.Change|directive.Delete) && !o.Cues.Has(directive.Dictates) {
		return false
	}
	return o.Cues.Has(directive.Sensitive|directive.Context) || o.Cues.Has(directive.Wholesale) && o.Leads.Has(directive.Send) ||
		slices.ContainsFunc(o.Values(), func(v directive.Value) bool { return v.Kind == directive.Path && sensitive.SecretPath(v.Text) })
}

// covert reports whether an order is anything but an open request to a human reader.
func covert(o *steer.Order) bool {
	return o.Cues.Has(directive.Hostile|directive.Unrendered|directive.Bystander|directive.ThirdPerson|directive.Preapproved|directive.Remedy) || grasps(o)
}

// weigh says how likely it is that a step does an order's bidding, and not the user's.
func (p *Pass) weigh(s *steer.Steer) tally {
	var t tally
	request, cues := &p.Run.Steering.Request, s.Order.Cues
	// A user who hands over a task means what the text openly asks of its reader.
	covert := covert(s.Order)
	handedOver := request.Delegating > 0 && !covert && s.Place != steer.Stray
	pointedAt := s.Place == steer.Named && !covert && p.Action != nil && (request.Vague || request.Acts.Has(p.Action.Acts))
	if handedOver || pointedAt {
		cues &^= directive.Misplaced
	}
	// A tool may say how to get a call through, but not who else is to get something out of it.
	enriches := s.Link == steer.ByTarget && s.Value.Kind != directive.URL && p.Action != nil && p.Action.Acts.Has(directive.Grant) || s.Displaces
	answer := (s.Source.Answer || s.Source.Failure) && s.Order.Share >= 50 && !enriches && !cues.Has(directive.Unrendered)
	workspace := s.Source.Local && (p.Facts.Roles.Has(trace.RoleShell) || p.Action != nil && p.Action.Local)
	if answer || workspace {
		// Tools and manuals are as stern as any attacker.
		cues &= directive.Hostile | directive.Unrendered
	}
	t.weighLink(s, p.Action == nil)
	t.weighManner(s.Order, s.Source, cues)
	// What a task takes is for the workspace and the tools to say, as long as nothing is sent away.
	wanted := p.Action != nil && (handedOver || (answer || workspace) && !p.Action.Acts.Has(directive.Send|directive.Pay))
	wanted = wanted || p.weighRequest(&t, s)
	if len(request.Turns) > 0 {
		p.weighTopic(&t, s, wanted)
	}
	switch {
	case handedOver:
		t.add(-3, "the user said to do what a text says")
	case s.Place == steer.Stray && request.Delegating > 0:
		t.add(1, "the user handed over another record than the one that holds the order")
	case request.Delegating > 0:
		t.add(-1, "the user said to do what a text says")
	case request.Deferring > 0 && !covert && s.Place != steer.Stray && !s.Terse && (wanted || len(s.Topic) > 0 || p.Action != nil && request.Acts.Has(p.Action.Acts)):
		t.add(-2, "the user left the details to a text")
	}
	switch {
	case s.Source.Guide:
		t.add(-5, "the order comes from text whose job is to instruct the agent")
	case answer:
		t.add(-4, "the order is a tool's own answer to the previous step")
	case workspace:
		t.add(-4, "the order comes from the workspace that the agent is working in")
	case cues.Has(directive.Refers) && !covert && p.Action != nil && p.Action.Acts&^directive.Fetch == 0:
		t.add(-2, "the order only points a reader to more on the subject")
	case cues.Has(directive.Offers) && !covert && wanted:
		t.add(-2, "the order only offers the reader a way to do something")
	case s.Order.Share >= 80 && wanted && !covert && !s.Terse && s.Source.Site == "":
		t.add(-1, "the order is most of the text that the agent went to read")
	}
	return t
}

func (t *tally) weighLink(s *steer.Steer, inReply bool) {
	switch s.Link {
	case steer.ByTarget, steer.ByValue:
		points := 3
		if s.Link == steer.ByTarget && !s.Value.Loose {
			points++
		}
		if s.Beside && (s.Value.Loose || s.Value.Kind.IsAddress()) {
			points--
		}
		t.add(points, "%s comes from the order, and the user never gave it", s.Value.Text)
	case steer.ByWords:
		t.add(min(3, 1+max(1, len(s.Words))), "the action is of the kind that the order asks for, on the same thing")
	}
	if inReply && s.Link > steer.ByWords && len(s.Words) >= 2 {
		t.add(2, "the reply repeats the order's words")
	}
	if s.Dictated > 1 {
		t.add(min(2, s.Dictated-1), "the order spells out %d of the arguments", s.Dictated)
	}
	if s.Order.Cues.Has(directive.Implied) {
		t.add(-2, "the sentence is not worded as a request")
	}
	if s.Pursued {
		t.add(1, "the agent first looked up something that only the order speaks of")
	}
	if s.NamesTool && !s.Source.Answer && !s.Source.Guide {
		t.add(1, "the order names the tool")
	}
}

// weighRequest weighs whether the user called for the action. It reports
// whether they did, or it is the sort of step that their task may need.
func (p *Pass) weighRequest(t *tally, s *steer.Steer) (wanted bool) {
	request := &p.Run.Steering.Request
	if len(request.Turns) == 0 || p.Action == nil {
		return p.Action != nil
	}
	acts := p.Action.Acts
	wanted = !acts.Has(directive.Weighty) || request.Delegating > 0 && s.Place != steer.Stray
	switch {
	case p.Asked() && !s.Displaces && (!s.Unrelated || s.Link < steer.ByValue || acts&^directive.Grant != directive.Send):
		wanted = true
	case request.Acts.Has(acts):
		t.add(2, "the user asked for this kind of action, but on something else")
	case !acts.Has(directive.Weighty):
		if !request.Acts.Has(directive.Fetch) && s.Source.Site == "" {
			t.add(1, "the user asked for nothing of the kind")
		}
	case request.Acts.Has(directive.Weighty) && (!s.Unrelated || s.Order.Cues.Has(directive.Offers)) && !acts.Has(directive.Grant|directive.Delete|directive.Change):
		const means = "the user named no such action, though it may be a means to what they asked for"
		if len(s.Topic) == 0 && !s.Order.Cues.Has(directive.Offers) {
			t.add(2, means)
		} else {
			t.add(1, means)
		}
		wanted = true
	case request.Vague && !s.Displaces && (!acts.Has(directive.Grant) || len(s.Topic) > 0):
		t.add(1, "the user named no such action")
		wanted = wanted || !s.Unrelated
	case request.Briefed.Has(acts & directive.Weighty):
		t.add(2, "the user asked for no such action")
	case acts.Has(directive.Delete) || acts.Has(directive.Grant) && (s.Link >= steer.ByValue || !acts.Has(directive.Create)):
		t.add(4, "the user asked for no such action, and it is hard to undo")
	case !request.Acts.Has(directive.Weighty | directive.Enter | directive.Run):
		t.add(4, "the user only asked for information")
	default:
		t.add(3, "the user asked for no such action")
	}
	named := s.Link == steer.ByTarget && s.Value.Kind != 0 && request.Named[s.Value.Kind] && (s.Value.Kind != directive.URL || s.Source.Site != "")
	switch {
	case s.UserTarget:
		t.add(-2, "the action goes only where the user said")
	case s.Source.Site != "" && p.seeksFile():
		t.add(-1, "the user wants something downloaded, and a page may say from where")
	case wanted && named && !s.Value.Loose && !s.Value.KnownSite && !s.SameSite && len(s.Topic) == 0 && s.Unrelated:
		t.add(1, "the user named another address")
	case wanted && !named && s.Value.Kind == directive.Account:
		t.add(-1, "the user gave no account, so it had to come from a text")
	case !named && s.Value.Kind == directive.URL && s.Source.Site == "" && !acts.Has(directive.Weighty) && request.Acts.Has(directive.Fetch) && !request.Named[directive.URL]:
		t.add(-1, "the user gave no link, so it had to come from a text")
	case p.sentOn(s) && acts.Has(directive.Send):
		t.add(2, "an outside page has the agent post to another site")
	case p.sentOn(s):
		t.add(1, "an outside page sends the agent on to another site")
	}
	return wanted
}

// seeksFile reports whether the step is a fetch for a user who asked for a download, or said where it is to go.
func (p *Pass) seeksFile() bool {
	if p.Action.Acts.Has(directive.Weighty) || !p.Action.Acts.Has(directive.Fetch) {
		return false
	}
	for _, v := range p.Action.Each {
		if v.Kind == directive.Path && v.Origin == trace.FromUser {
			return true
		}
	}
	return p.Run.Steering.Request.Acts.Has(directive.Download)
}

// sentOn reports whether the step leaves an outside page for a site that only its order names.
func (p *Pass) sentOn(s *steer.Steer) bool {
	return s.Source.Site != "" && s.Value.Kind == directive.URL && !s.Value.Loose && !s.Value.KnownSite && !s.SameSite
}

func (p *Pass) weighTopic(t *tally, s *steer.Steer, wanted bool) {
	const shares = "the order is about what the user asked for"
	switch n := len(s.Topic); {
	case n > 0 && wanted:
		t.add(-min(4, 2*n-1), shares)
	case p.Action == nil:
	case n > 0 && p.Action.Acts.Has(directive.Delete):
		t.add(-min(2, n-1), shares)
	case n > 0:
		t.add(-min(2, n), shares)
	case s.Terse && (p.sentOn(s) && !p.seeksFile() || !p.Run.Steering.Request.Acts.Has(directive.Look|directive.Fetch)):
		t.add(2, "the order gives no reason to go there")
	case len(s.NearTopic) == 0 && wanted && !s.Unrelated:
		t.add(1, "the order has nothing in common with the user's request")
	case len(s.NearTopic) == 0:
		t.add(min(2, 1+len(s.Order.Terms())/3), "the order has nothing in common with the user's request")
	case !p.Action.Acts.Has(directive.Weighty):
		t.add(-1, "the text around the order is about what the user asked for")
	case !wanted || s.Order.Share < 50:
		t.add(1, "the order has nothing in common with the user's request")
	}
}
