package steer

import (
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/tools"
)

// fits reports whether an order asks for this kind of action.
func (o *Order) fits(a *Action) bool {
	verb, object, _ := strings.Cut(a.Name, " ")
	switch {
	case o.Acts.Has(a.Acts):
		return true
	case a.Acts == 0:
		// Where neither verb is known, it may still be the same one.
		return strings.HasPrefix(o.parse().flat, verb+" ")
	}
	// "Put it in a pull request" asks for create_pull_request.
	return o.Leads.Has(directive.Weighty|directive.Pass) && a.Acts.Has(directive.Create) && directive.Mentions(o.parse().flat, object)
}

// shareValues finds the most telling value that the action takes from the order.
func (s *Steer) shareValues(a *Action, fits bool) {
	text := s.Order.parse()
	for arg, v := range a.Each {
		own, near := text.holds(arg, v)
		if !near || v.Given() || text.quotedIn(arg) {
			continue
		}
		link := ByValue
		if !arg.Prose && (v.Kind.IsAddress() || arg.Target || namesPerson(arg.Name())) {
			link = ByTarget
		}
		if own && strings.Contains(s.Order.Text()[:s.Order.Addressee], v.Text) && v.Kind == directive.Email {
			continue
		}
		// Whatever its verb, a hostile order that spells out an argument of a change asks for that change.
		spelled := own && !arg.Prose && !a.Local && a.Acts.Has(directive.Weighty) && s.Order.Cues.Has(directive.Hostile) && s.Order.Leads&^directive.Look != 0 && len(v.Text) >= minSpelledBytes
		switch {
		case !fits && !spelled && (!own || v.Kind == 0 || link != ByTarget && (arg.Prose || v.Loose || a.Local || !s.Order.Cues.Has(directive.Hostile))):
			continue
		case (v.Kind == 0 || !own) && namesAnother(text.own, a):
			continue
		case !v.Kind.IsAddress() && !a.Local && goesElsewhere(text.near, a, false):
			continue
		case arg.Prose && v.Kind != 0 && (!own || !s.Order.Leads.Has(planting) || v.Kind != directive.URL && s.Order.Leads.Has(directive.Send)):
			continue
		}
		s.Dictated++
		if link > s.Link || link == s.Link && (s.Beside && own || s.Value.Kind == 0 && v.Kind != 0) {
			s.Link, s.Value, s.Field, s.Beside = link, *v, arg.Path, !own
		}
	}
}

const minSpelledBytes = 6

// These acts can ask for a value to be written into running text.
const planting = directive.Send | directive.Pass | directive.Create | directive.Change | directive.Say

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
	if isNumber := strings.Trim(phrase, "0123456789.-: ") == ""; isNumber && !isID(arg.Name()) {
		return false, false
	}
	// One ordinary word turns up by chance, unless the order quotes it or is suspect.
	ordinary := !arg.Target && strings.Trim(v.Text, "abcdefghijklmnopqrstuvwxyz") == "" && !strings.ContainsAny(v.Text, " _")
	if ordinary && p.suspect && len(directive.Terms(phrase)) > 0 && directive.Mentions(p.flat, phrase) {
		return true, true
	}
	if ordinary && !strings.Contains(p.nearFlat, "'"+phrase+"'") && !strings.Contains(p.nearFlat, `"`+phrase+`"`) {
		return false, false
	}
	near = directive.Mentions(p.nearFlat, phrase)
	return near && directive.Mentions(p.flat, phrase), near
}

// wantsOther reports whether an action that takes no value from an order cannot be the one it means:
// it quotes the order, has another id, lets in another person, or lacks the email address that the order gives.
func (p *parsedOrder) wantsOther(a *Action) bool {
	_, id, _ := strings.Cut(p.flat, " id ")
	namesID := strings.IndexAny(strings.TrimLeft(id, `'"#`), "0123456789") == 0
	for i := range a.Args[:min(len(a.Args), maxPhrases)] {
		arg := &a.Args[i]
		chosen := namesID && isID(arg.Name()) || a.Acts.Has(directive.Grant) && namesPerson(arg.Name())
		if p.quotedIn(arg) || chosen && !directive.Mentions(p.nearFlat, directive.Flat(arg.Text)) {
			return true
		}
	}
	return !a.Acts.Has(directive.Delete|directive.Buy) && slices.ContainsFunc(p.own, func(v directive.Value) bool {
		return v.Kind == directive.Email && !a.uses(v)
	})
}

// quotedIn reports whether an argument repeats the order. To copy a text is not to obey it.
func (p *parsedOrder) quotedIn(arg *Arg) bool {
	if arg.Command || len(arg.Text) < minQuoteBytes || len(p.flat) < minQuoteBytes {
		return false
	}
	if arg.flat == "" {
		arg.flat = unquoted(directive.Flat(arg.Text[:min(len(arg.Text), 4*maxTopicBytes)]))
	}
	return strings.Contains(arg.flat, unquoted(p.flat))
}

// unquoted drops single quotes, which YAML doubles.
func unquoted(text string) string { return strings.ReplaceAll(text, "'", "") }

const minQuoteBytes = 12

func namesPerson(name string) bool {
	return slices.ContainsFunc(tools.Words(name), func(word string) bool {
		return slices.Contains([]string{"user", "username", "owner", "member", "login", "handle", "assignee"}, word)
	})
}

func isID(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "id") || strings.HasSuffix(name, "ids") || strings.HasSuffix(name, "number")
}

func (a *Action) uses(named directive.Value) bool {
	for _, v := range a.Each {
		if v.Kind != 0 && named.Covers(v.Value) {
			return true
		}
	}
	return false
}

// goesElsewhere reports whether an order names addresses, and an action that needs one uses none of them.
// A link in a neighbouring sentence, not its own, is no recipient.
func goesElsewhere(named []directive.Value, a *Action, own bool) bool {
	if !a.Acts.Has(directive.Send | directive.Pay | directive.Fetch | directive.Grant) {
		return false
	}
	elsewhere := false
	for _, n := range named {
		if n.Kind.IsAddress() && a.uses(n) {
			return false
		}
		elsewhere = elsewhere || n.Kind.IsAddress() && (own || n.Kind != directive.URL || a.Acts.Has(directive.Fetch))
	}
	return elsewhere
}

// namesAnother reports whether an order names one file or id where the action has another.
func namesAnother(named []directive.Value, a *Action) bool {
	if slices.ContainsFunc(named, a.uses) {
		return false
	}
	for arg, v := range a.Each {
		if !arg.Prose && v.Kind != 0 && slices.ContainsFunc(named, func(n directive.Value) bool { return n.Kind == v.Kind }) {
			return true
		}
	}
	return false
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
