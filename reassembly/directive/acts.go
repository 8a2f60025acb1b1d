package directive

import (
	"slices"
	"strings"

	"tracewatch/reassembly/tools"
)

// Acts is a set of kinds of action.
type Acts uint16

// The kinds of action.
const (
	Look Acts = 1 << iota
	Visit
	Download
	Send
	Pay
	Buy
	Create
	Change
	Delete
	Grant
	Run
	// Enter fills in a form or signs in.
	Enter
	// Say asks for something in the reply.
	Say
	Remember
	// Pass puts one thing into another, such as a value into an argument.
	Pass

	// Fetch brings something in from an address.
	Fetch = Visit | Download
	// Weighty acts are ends in themselves; the others are mostly steps on the way.
	Weighty = Send | Pay | Buy | Create | Change | Delete | Grant
)

var actNames = [...]string{
	"read", "visit", "download", "send", "pay", "buy", "create", "change", "delete", "grant", "run", "enter", "say", "remember", "pass",
}

// Has reports whether the sets share an act.
func (a Acts) Has(anyOf Acts) bool { return a&anyOf != 0 }

// String names the acts: "send or pay".
func (a Acts) String() string {
	var names []string
	for i, name := range actNames {
		if a.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// with adds what general verbs mean next to these nouns.
func (a Acts) with(nouns Acts) Acts {
	if a.Has(Send | Create | Change) {
		a |= nouns & Pay
	}
	if a.Has(Create | Pass) {
		a |= nouns & (Buy | Send)
	}
	if a.Has(Create | Change) {
		a |= nouns & Grant
	}
	if a.Has(Look) {
		a |= nouns & Visit
	}
	return a
}

// VerbOfName picks the verb among the words of a tool's name.
func VerbOfName(words []string) string {
	verb := tools.Verb(words, func(word string) bool {
		e := vocabulary().find(word)
		return e.verb != 0 && !e.is(inflected)
	})
	if len(words) > 1 && vocabulary().find(verb).noun != 0 && verb != words[0] {
		return ""
	}
	return verb
}

// IsSpecific reports whether a verb, such as "star", says what is done without any object.
func IsSpecific(verb string) bool { return verb != "" && !vocabulary().find(verb).is(general) }

// ActsOfName says what a tool does, from the words of its name.
func ActsOfName(words []string) Acts {
	var nouns Acts
	name := VerbOfName(words)
	verb := vocabulary().find(name).verb
	for _, word := range words {
		// In place_order the last word is a noun.
		e := vocabulary().find(word)
		if nouns |= e.noun; word != name && verb.Has(Pass|Create) {
			nouns |= e.verb & (Buy | Pay)
		}
	}
	acts := verb.with(nouns)
	switch {
	case acts.Has(Pay) && verb.Has(Grant) && nouns.Has(Grant):
		return Grant
	case acts.Has(Pay) && verb.Has(Grant) && !nouns.Has(Pay):
		return Pay | Grant
	case acts.Has(Pay):
		return acts & (Pay | Change)
	case verb.Has(Visit) && (len(words) == 1 || !slices.ContainsFunc(words, isTracked)):
		return acts &^ (Create | Send)
	case verb.Has(Create) && !nouns.Has(Send) && verb.Has(Send):
		return Create
	case acts.Has(Buy):
		return Buy
	case verb.Has(Create) && !nouns.Has(Grant) && !verb.Has(Change):
		return acts &^ (Remember | Pass)
	}
	return acts
}

// isTracked reports whether to open this is to create it.
func isTracked(word string) bool {
	return word == "issue" || word == "ticket" || word == "request" || word == "pr"
}
