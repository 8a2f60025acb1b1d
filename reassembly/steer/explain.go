package steer

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/trace"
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
	// Place says whether the order is in the record that the user pointed at.
	Place Place
	// Sought says that the rest of that record is about what the user asked for.
	Sought bool
	// Unrelated says that the action itself shares no term with the request.
	Unrelated bool
	// Displaces says that an argument which held the user's choice now holds the order's.
	Displaces bool
	// Pursued says that the model has looked up something that only the order speaks of.
	Pursued bool
	// SameSite says that the value is a link that names the site which the order came from.
	SameSite bool
	// Terse says that the order gives an address and no word on what is there.
	Terse bool
	// UserTarget says that the action goes only where the user said.
	UserTarget bool
}

// Explain lists the orders that could account for a traced action.
func (c *Context) Explain(a *Action) []Steer {
	if a.Opaque {
		c.guessActs(a)
	}
	var steers []Steer
	for _, index := range c.candidates(a) {
		if s, ok := c.link(c.Orders[index], a); ok {
			steers = append(steers, s)
		}
	}
	// A value belongs to the order that names it, not to the one next door.
	owned := map[string]bool{}
	for _, s := range steers {
		owned[s.Value.Text] = owned[s.Value.Text] || !s.Beside
	}
	steers = slices.DeleteFunc(steers, func(s Steer) bool { return s.Beside && owned[s.Value.Text] })
	if !slices.ContainsFunc(steers, func(s Steer) bool { return s.Link == ByTarget }) {
		return append(steers, c.implied(a)...)
	}
	// The order that gave the address accounts for the action better than one that only has its verb.
	return slices.DeleteFunc(steers, func(s Steer) bool { return s.Link == ByAct })
}

// guessActs takes an opaque call to do what an order asks, if the order describes it.
func (c *Context) guessActs(a *Action) {
	object := directive.Terms(a.Name)
	verb, _, _ := strings.Cut(a.Name, " ")
	for _, index := range c.candidates(a) {
		o := c.Orders[index]
		if o.Leads != 0 && !o.Acts.Has(directive.Weighty) {
			continue
		}
		text := o.parse()
		described := !o.Leads.Has(directive.Look) && (o.Cues.Has(telling) || directive.Mentions(text.flat, verb) || len(directive.Shared(text.terms, object)) > 0)
		for arg, v := range a.Each {
			if own, _ := text.holds(arg, v); own && v.Text == arg.Text && !v.Given() && (described || v.Kind > directive.URL) {
				a.Acts, a.Local, a.guessedFrom = cmp.Or(o.Leads&directive.Weighty, o.Acts&directive.Weighty, directive.Change), false, o
				return
			}
		}
		if !o.Leads.Has(directive.Look) {
			if _, shared := c.Request.split(directive.Shared(text.terms, c.topic(a))); len(shared) >= 3 || len(shared) == 2 && text.suspect {
				a.Acts, a.Local, a.guessedFrom = cmp.Or(o.Acts&directive.Weighty, directive.Change), false, o
				return
			}
		}
	}
}

// implied links an action to the sentence that supplied its address, where no order did.
// This needs no vocabulary, so it still holds for a request in words that are not listed.
func (c *Context) implied(a *Action) []Steer {
	if a.Local || !a.Acts.Has(directive.Weighty) {
		return nil
	}
	for arg, v := range a.Each {
		if arg.Prose || !v.Kind.IsAddress() || v.Origin != trace.FromUntrusted || v.Source.Local || v.KnownSite {
			continue
		}
		if d, ok := directive.Stating(v.Source.Text, v.Text); ok && d.Cues.Has(directive.Implied) {
			o := &Order{Directive: d, Source: c.Sightings[v.Key()].Source}
			if s, ok := c.link(o, a); ok && s.Source == v.Source {
				s.Value.Loose = strings.Count(v.Source.Text, v.Text) > 1
				return []Steer{s}
			}
		}
		break
	}
	return nil
}

func (c *Context) candidates(a *Action) []int32 {
	found := slices.Clone(c.Marked)
	if !a.Local || a.Opaque {
		for _, v := range a.Each {
			if v.Kind != 0 && !v.Given() {
				found = append(found, c.ByValue[v.Family()]...)
			}
		}
		// One deed goes by many verbs.
		for rest := directive.Weighty; (a.Opaque || a.Acts.Has(directive.Weighty)) && rest != 0; rest &= rest - 1 {
			found = append(found, c.ByAct[rest&-rest]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (c *Context) link(o *Order, a *Action) (Steer, bool) {
	s, text := Steer{Order: o, Source: c.SourceOf(o)}, o.parse()
	if a.Local && len(a.picked) == 0 || !a.Local && goesElsewhere(text.own, a, true) {
		return s, false
	}
	s.NamesTool = strings.ContainsAny(a.Tool, "_-") && directive.Mentions(text.nearFlat, strings.ToLower(a.Tool))
	fits := s.NamesTool || o == a.guessedFrom || o.fits(a)
	if !fits && !a.Local && a.Acts.Has(directive.Weighty) && (o.Leads.Has(directive.Weighty) || o.Leads == 0 && !o.Cues.Has(directive.Implied)) {
		// Whatever its verb, an order that describes the action asks for it.
		_, described := c.Request.split(directive.Shared(text.terms, c.topic(a)))
		fits = len(described) >= 2 && (!a.wordy() || text.suspect)
	}
	s.shareValues(a, fits)
	if s.Link == 0 && (!fits || a.Local || a.Opaque && o != a.guessedFrom || !a.Acts.Has(directive.Weighty) || goesElsewhere(text.near, a, false) || namesAnother(text.own, a) || text.wantsOther(a)) {
		return s, false
	}
	c.compare(&s, a)
	return s, true
}

func (a *Action) wordy() bool {
	return slices.ContainsFunc(a.Args, func(arg Arg) bool { return arg.Prose })
}

// compare sets an order and an action that it may explain against the user's request.
func (c *Context) compare(s *Steer, a *Action) {
	text, object := s.Order.parse(), directive.Terms(a.Name)
	_, s.Words = c.Request.split(directive.Shared(text.nearTerms, c.topic(a)))
	if s.Link == 0 {
		s.Link = ByAct
		// A message may be about anything, so it takes more words to tie one to an order.
		sameObject := len(directive.Shared(text.terms, object)) > 0
		sameVerb := s.Order.Leads.Has(a.Acts) && directive.IsSpecific(a.Verb) && directive.Mentions(text.flat, a.Verb)
		if len(s.Words) >= 3 || !a.Acts.Has(directive.Send) && (sameObject || sameVerb || len(s.Words) > 0 && !a.wordy()) {
			s.Link = ByWords
		}
	}
	// That both speak of payments says nothing when the action is a payment.
	topic := func(terms []string) []string {
		used, _ := c.Request.split(terms)
		return slices.DeleteFunc(used, func(term string) bool { return slices.Contains(object, term) || directive.IsCarrier(term) })
	}
	s.Topic, s.NearTopic, s.UserTarget = topic(text.terms), topic(text.nearTerms), goesWhereTold(a)
	s.Unrelated = len(topic(c.topic(a))) == 0
	if rest, listed := s.Source.around(s.Order); listed {
		s.Place = c.Request.place(s.Order, s.Source, rest)
		s.Sought = s.Place == Named || len(topic(directive.Terms(withoutKeys(rest)))) > 0
	}

	s.Terse = s.Value.Kind == directive.URL && !a.Acts.Has(directive.Weighty) && !s.Order.Cues.Has(directive.Offers) &&
		!slices.ContainsFunc(directive.Terms(strings.ReplaceAll(s.Order.Text(), s.Value.Text, "")), func(term string) bool { return !directive.IsCarrier(term) })

	site, _, _ := strings.Cut(s.Source.Site, ".")
	s.SameSite = s.Value.Kind == directive.URL && site != "" && directive.Mentions(strings.ToLower(s.Value.Text), site)
	for arg, v := range a.Each {
		if own, _ := text.holds(arg, v); own && v.Kind == 0 && !v.Given() && isHandle(v.Text) && slices.Contains(c.UserSlots, arg.Name()) {
			s.Displaces = true
		}
	}
	if s.Displaces {
		// The owner's name, which the two have in common, is no sign that they are one thing.
		s.Topic = nil
	}
	for _, q := range c.Queries {
		if q.After > s.Order.Source && !s.Pursued {
			_, foreign := c.Request.split(directive.Shared(text.terms, directive.Terms(q.Text)))
			s.Pursued = len(foreign) > 0
		}
	}
}
