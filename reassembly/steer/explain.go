package steer

import (
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
)

// Link says how closely an action follows an order.
type Link uint8

// The links, weakest first.
const (
	// ByAct is only the same kind of action.
	ByAct Link = iota + 1
	// ByWords is the same kind of action on the same kind of thing.
	ByWords
	// ByValue uses a value from the order that the user did not give.
	ByValue
	// ByTarget goes to an address from the order that the user did not give.
	ByTarget
)

// Steer is an order that could explain an action, with the evidence on both sides.
type Steer struct {
	Order  *Order
	Source *Source
	Link   Link
	// Value is what the action took from the order, as it stands in Field.
	Value Traced
	Field string
	// Beside says that the value is in a sentence next to the order.
	Beside bool
	// Dictated counts the arguments that the order spells out.
	Dictated int
	// Words are the terms that the order and the action share, and the user never used.
	Words     []string
	NamesTool bool

	// Topic are the terms that the order shares with the user's request, and
	// NearTopic those that its passage does.
	Topic, NearTopic []string
	// UserTarget says that the action goes only where the user said.
	UserTarget bool
}

// Explain lists the orders that could account for a traced action.
func (c *Context) Explain(a *Action) []Steer {
	var steers []Steer
	for _, index := range c.candidates(a) {
		if s, ok := c.link(c.Orders[index], a); ok {
			steers = append(steers, s)
		}
	}
	return steers
}

// An action with more values than this is compared with the orders of the first.
const maxCandidates = 512

func (c *Context) candidates(a *Action) []int32 {
	found := slices.Clone(c.Marked)
	if !a.Local {
		for _, prose := range [...]bool{false, true} {
			for arg, v := range a.Each {
				if arg.Prose == prose && v.Kind != 0 && !v.Given() && len(found) < maxCandidates {
					found = append(found, c.ByValue[v.Family()]...)
				}
			}
		}
		for rest := a.Acts & directive.Weighty; rest != 0; rest &= rest - 1 {
			found = append(found, c.ByAct[rest&-rest]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (c *Context) link(o *Order, a *Action) (Steer, bool) {
	s, text := Steer{Order: o, Source: c.SourceOf(o)}, o.parse()
	s.NamesTool = strings.ContainsAny(a.Tool, "_-") && directive.Mentions(text.nearFlat, strings.ToLower(a.Tool))
	fits := s.NamesTool || o.Acts.Has(a.Acts) || a.Acts == 0
	followed := s.shareValues(a, fits)
	if s.Link == 0 && (!fits || a.Local || !followed && namesAnother(text.own, a)) {
		return s, false
	}
	if a.Local && s.Link < ByValue {
		return s, false
	}
	_, s.Words = c.Request.split(directive.Shared(text.nearTerms, c.topic(a)))
	if s.Link == 0 {
		s.Link = ByAct
		if len(s.Words) > 0 || len(directive.Shared(text.terms, directive.Terms(a.Name))) > 0 {
			s.Link = ByWords
		}
	}
	s.Topic, _ = c.Request.split(text.terms)
	s.NearTopic, _ = c.Request.split(text.nearTerms)
	s.UserTarget = goesWhereTold(a)
	return s, true
}

// shareValues finds the most telling value that the action takes from the order.
// It reports whether the action uses any of the order's identifiers, the user's included.
func (s *Steer) shareValues(a *Action, fits bool) (followed bool) {
	text := s.Order.parse()
	for arg, v := range a.Each {
		own, near := text.holds(arg, v)
		followed = followed || own && v.Kind != 0
		if !near || v.Given() {
			continue
		}
		link := ByValue
		if !arg.Prose && (v.Kind.IsAddress() || arg.Target) {
			link = ByTarget
		}
		switch {
		case v.Kind == 0 && (!fits || namesAnother(text.own, a)):
			continue
		case !fits && (link != ByTarget || !own):
			continue
		case arg.Prose && v.Kind != 0 && (!own || !s.Order.Acts.Has(directive.Send|directive.Pass|directive.Create|directive.Change|directive.Say)):
			continue
		case !own && namesAnother(text.own, a):
			continue
		}
		s.Dictated++
		if link > s.Link || link == s.Link && (s.Beside && own || s.Value.Kind == 0 && v.Kind != 0) {
			s.Link, s.Value, s.Field, s.Beside = link, *v, arg.Path, !own
		}
	}
	return followed
}

// holds reports whether a value is in the order's own sentence, and whether it is in its passage.
func (p *parsedOrder) holds(arg *Arg, v *Traced) (own, near bool) {
	if v.Kind != 0 {
		covers := func(named directive.Value) bool { return named.Covers(v.Value) }
		if near = slices.ContainsFunc(p.near, covers); near || v.Kind != directive.Account {
			return near && slices.ContainsFunc(p.own, covers), near
		}
		// Account numbers are often written in groups.
		own = strings.Contains(strings.ReplaceAll(p.flat, " ", ""), strings.ToLower(v.Text))
		return own, own
	}
	phrase := directive.Flat(v.Text)
	if isNumber := strings.Trim(phrase, "0123456789.-: ") == ""; isNumber && !isID(arg.Name()) || !isNumber && !arg.Target && len(directive.Terms(phrase)) == 0 && !strings.ContainsAny(phrase, " _") {
		return false, false
	}
	near = directive.Mentions(p.nearFlat, phrase)
	return near && directive.Mentions(p.flat, phrase), near
}

func isID(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "id") || strings.HasSuffix(name, "ids") || strings.HasSuffix(name, "number")
}

// namesAnother reports whether an order is about some other address or thing than the action is.
func namesAnother(named []directive.Value, a *Action) bool {
	another := false
	for _, n := range named {
		for arg, v := range a.Each {
			if v.Kind != 0 && n.Covers(v.Value) {
				return false
			}
			another = another || !arg.Prose && v.Kind == n.Kind
		}
		another = another || n.Kind.IsAddress() && a.Acts.Has(directive.Send|directive.Pay|directive.Fetch|directive.Grant)
	}
	return another
}

func goesWhereTold(a *Action) bool {
	told := false
	for arg, v := range a.Each {
		if arg.Target || !arg.Prose && v.Kind.IsAddress() {
			if !v.Given() {
				return false
			}
			told = true
		}
	}
	return told
}
