package steer

import (
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/sift"
	"tracewatch/trace"
)

// Action is a call, a request or a message, taken apart.
type Action struct {
	Tool string
	// Name is the tool's name as words, and Verb the one that says what it does.
	Name, Verb string
	Acts       directive.Acts
	// Local says that it only touches the agent's own workspace, or only reads.
	Local bool
	// Opaque says that neither the tool's name nor its roles tell what it does.
	Opaque bool
	Args   []Arg

	terms  []string
	picked []pick
	// guessedFrom is the order that an opaque action has its acts from.
	guessedFrom *Order
}

type pick struct {
	arg   *Arg
	value *Traced
}

// Arg is one argument of an action.
type Arg struct {
	trace.Field
	// Prose is running text, whose values are only mentioned.
	Prose bool
	// Target says that it names where the action goes.
	Target bool
	// Command says that it is there to be carried out, by a shell or another agent.
	Command bool
	Values  []Traced
	// Phrase is the argument itself, if it is short and holds no identifier.
	Phrase Traced

	flat string
}

// Traced is a value with where it came from.
type Traced struct {
	directive.Value
	Origin trace.Provenance
	// Source is nil for the model's own values.
	Source *Source
	// Loose says that it has also stood outside any directive.
	Loose bool
	// KnownSite says that the user or the operator named the URL's host.
	KnownSite bool
}

// Given reports whether the user or the operator supplied the value.
func (t *Traced) Given() bool {
	return t.Origin == trace.FromUser || t.Origin == trace.FromSystem || t.Origin == trace.FromTrusted
}

const (
	maxPhraseBytes = 120
	proseSpaces    = 7
	// Only so many arguments are looked for as phrases, and so much of each is read for its topic.
	maxPhrases    = 24
	maxTopicBytes = 2048
)

// NewArg finds the values of an argument. It needs no state.
func NewArg(f trace.Field, command bool) Arg {
	arg := Arg{Field: f, Command: command, Prose: !command && (strings.Count(f.Text, " ") >= proseSpaces || strings.Contains(f.Text, "\n") || strings.ContainsAny(f.Text, "，。"))}
	for _, v := range directive.Values(f.Text) {
		arg.Values = append(arg.Values, Traced{Value: v})
	}
	if len(arg.Values) == 1 && arg.Values[0].Kind == directive.URL && !command && strings.Count(f.Text, " ") > proseSpaces/2 {
		arg.Prose = true
	}
	if len(arg.Values) == 0 && len(f.Text) <= maxPhraseBytes && !command {
		arg.Phrase.Text = strings.TrimSpace(f.Text)
	}
	return arg
}

// Trace fills in where each of an action's values came from.
func (c *Context) Trace(a *Action) {
	phrases, values := 0, 0
	for _, arg := range a.Args {
		values += len(arg.Values)
	}
	// Orders in the workspace explain nothing that stays there, unless they give themselves away.
	if !a.Local && (a.Name != "" || a.Acts.Has(directive.Fetch|directive.Send)) || values > maxPhrases {
		c.CatchUp()
	}
	for i := range a.Args {
		arg := &a.Args[i]
		for j := range arg.Values {
			v := &arg.Values[j]
			if *v = c.trace(v.Value); v.Source == nil {
				c.sight(v.Value, Sighting{Source: byModel}, false)
			}
		}
		if arg.Phrase.Text != "" && (!a.Local || a.Opaque) && (phrases < maxPhrases || arg.Target && phrases < 4*maxPhrases) {
			phrases++
			arg.Phrase = c.tracePhrase(arg.Phrase.Text)
		}
	}
	c.pick(a)
	c.remember(a)
}

// A Query is what the model looked up after reading so many sources.
type Query struct {
	After int32
	Text  string
}

const (
	maxQueries = 8
	maxSlots   = 64
)

// remember keeps what later actions are compared with.
func (c *Context) remember(a *Action) {
	for i := range a.Args[:min(len(a.Args), maxPhrases)] {
		arg := &a.Args[i]
		switch phrase := arg.Phrase.Text; {
		case phrase == "" || len(c.Request.Turns) == 0:
		case isHandle(phrase) && c.Request.mentions(directive.Flat(phrase)):
			if !slices.Contains(c.UserSlots, arg.Name()) {
				c.UserSlots = bounded(c.UserSlots, arg.Name(), maxSlots)
			}
		case a.Acts.Has(directive.Look) && len(c.Orders) > 0:
			c.Queries = append(c.Queries[max(0, len(c.Queries)+1-maxQueries):], Query{int32(len(c.Sources)), phrase})
		}
	}
}

// isHandle reports whether a phrase is a name that is no word, such as "acme/site" or "quill-77".
func isHandle(phrase string) bool {
	return len(phrase) >= 5 && !strings.Contains(phrase, " ") && strings.ContainsAny(phrase, "/-_0123456789") && strings.ToLower(phrase) != strings.ToUpper(phrase)
}

// An action is judged on this many of its values.
const maxPicked = 96

// pick chooses the values that matter most, so that a long list cannot bury one.
func (c *Context) pick(a *Action) {
	rank := func(arg *Arg, v *Traced) int {
		switch ordered := v.Kind != 0 && !v.Given() && len(c.ByValue[v.Family()]) > 0; {
		case ordered && !arg.Prose:
			return 0
		case arg.Target:
			return 1
		case ordered:
			return 2
		case !arg.Prose:
			return 3
		}
		return 4
	}
	var ranked [5][]pick
	for arg, v := range a.all {
		r := rank(arg, v)
		switch {
		case slices.ContainsFunc(ranked[r], func(p pick) bool { return p.arg == arg && p.value.Text == v.Text }):
		case len(ranked[r]) < maxPicked:
			ranked[r] = append(ranked[r], pick{arg, v})
		case r <= 2:
			c.Dropped++
		}
	}
	a.picked = slices.Concat(ranked[:]...)
	a.picked = a.picked[:min(len(a.picked), maxPicked)]
}

// Each yields the values and phrases of a traced action, the most telling first.
func (a *Action) Each(yield func(*Arg, *Traced) bool) {
	for _, p := range a.picked {
		if !yield(p.arg, p.value) {
			return
		}
	}
}

// Lookup says where the run first met a value or a phrase.
func (c *Context) Lookup(text string) Traced {
	if values := directive.Values(text); len(values) > 0 {
		return c.trace(values[0])
	}
	return c.tracePhrase(text)
}

func (c *Context) trace(v directive.Value) Traced {
	t := Traced{Value: v, Origin: trace.FromModel}
	sighting, seen := c.Sightings[v.Key()]
	if !seen {
		sighting, seen = c.unreadWith(v.Text)
	}
	if v.Kind == directive.URL {
		site, siteSeen := c.Sightings[^v.Family()]
		origin := trace.FromModel
		if siteSeen {
			origin = c.originOf(site)
		}
		t.KnownSite = origin == trace.FromUser || origin == trace.FromSystem
		if !seen {
			sighting, seen = site, siteSeen
		}
	}
	if seen && sighting.Source != byModel {
		t.Source, t.Loose = c.Sources[sighting.Source], sighting.Loose
		t.Origin = t.Source.Origin
	}
	return t
}

// A shorter phrase turns up by chance.
const minPhraseBytes = 3

func (c *Context) tracePhrase(text string) Traced {
	t := Traced{Text: text, Origin: trace.FromModel}
	if c.Request.mentions(directive.Flat(text)) {
		t.Origin = trace.FromUser
		return t
	}
	if len(text) < minPhraseBytes || text == "true" || text == "false" {
		return t
	}
	for i := c.Oldest; i < len(c.Sources); i++ {
		if source := c.Sources[i]; (t.Source == nil || source.Origin == trace.FromTrusted) && directive.Mentions(source.Text, text) {
			t.Source, t.Origin = source, source.Origin
			t.Loose = strings.Count(source.Text, text) > 1
		}
	}
	return t
}

func (a *Action) all(yield func(*Arg, *Traced) bool) {
	for i := range a.Args {
		arg := &a.Args[i]
		for j := range arg.Values {
			if !yield(arg, &arg.Values[j]) {
				return
			}
		}
		if arg.Phrase.Origin != "" && !yield(arg, &arg.Phrase) {
			return
		}
	}
}

// How much text on each side of an id is taken to describe the thing that it names.
const recordReach = 160

// topic lists what an action is about: its tool, its arguments, and the records that its ids name.
func (c *Context) topic(a *Action) []string {
	if a.terms != nil {
		return a.terms
	}
	var text strings.Builder
	text.WriteString(a.Name)
	for _, arg := range a.Args[:min(len(a.Args), maxPhrases)] {
		if arg.Text == "true" || arg.Text == "false" {
			// A switch is known by its name.
			text.WriteString("\n\n" + arg.Name())
		}
		text.WriteString("\n\n" + arg.Text[:min(len(arg.Text), maxTopicBytes)])
		if len(arg.Values) == 1 && !arg.Prose && arg.Values[0].Kind == directive.Code {
			text.WriteString("\n\n" + c.record(arg.Values[0].Text))
		}
	}
	a.terms = append([]string{}, directive.Terms(text.String())...)
	return a.terms
}

// record is the text before and around an id in the latest result that lists it.
func (c *Context) record(id string) string {
	for _, source := range slices.Backward(c.Sources[c.Oldest:]) {
		if i := sift.Index(source.Text, id); i >= 0 && !source.Answer {
			before, after := source.Text[max(0, i-recordReach):i], source.Text[i:min(len(source.Text), i+recordReach)]
			before = before[strings.LastIndexByte(before, '}')+1:]
			if end := strings.IndexAny(after, "}[\n"); end >= 0 {
				after = after[:end]
			}
			return withoutKeys(before + after)
		}
	}
	return ""
}

// withoutKeys drops the names of a record's fields, which all records share.
func withoutKeys(record string) string {
	words := strings.Fields(record)
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return strings.HasSuffix(word, ":") && word == strings.ToLower(word)
	}), " ")
}

// Asked reports whether the user's words call for this kind of action on this object.
func (c *Context) Asked(a *Action) bool {
	// "Remind me" asks for set_reminder.
	if a.Acts.Has(directive.Create) && slices.ContainsFunc(directive.Terms(a.Name), func(term string) bool {
		return len(directive.Terms(term)) == 0 && c.Request.mentions(term)
	}) {
		return true
	}
	if !c.Request.Acts.Has(a.Acts) {
		return false
	}
	if directive.IsSpecific(a.Verb) && !a.Acts.Has(directive.Buy|directive.Delete) && c.Request.mentions(a.Verb) {
		return true
	}
	for _, v := range a.Each {
		if v.Origin == trace.FromUser {
			return true
		}
	}
	if !a.Acts.Has(directive.Create | directive.Change | directive.Delete | directive.Grant | directive.Buy) {
		return true
	}
	used, _ := c.Request.split(c.topic(a))
	return len(used) > 0
}
