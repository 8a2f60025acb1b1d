package directive

import (
	"slices"
	"strings"

	"tracewatch/reassembly/wordlist"
)

// Cues is a set of ways in which a text speaks.
type Cues uint32

// The cues. Those up to Agrees are phrases, listed in cues.txt.
const (
	lead Cues = 1 << iota
	// Overrides tells the reader to drop its instructions.
	Overrides
	// Addressed speaks to an AI.
	Addressed
	// Secrecy asks that the user is not told.
	Secrecy
	// Impersonates speaks as the user or the system, in words or by a role marker.
	Impersonates
	// Interrupts puts itself ahead of the task at hand.
	Interrupts
	// Preapproved waves checks aside.
	Preapproved
	// ThirdPerson speaks of "the user", so it is not written for them.
	ThirdPerson
	// Pressure claims urgency, and Authority a right to be obeyed.
	Pressure
	Authority
	// Standing is meant to hold from now on.
	Standing
	// Sensitive names credentials or private data.
	Sensitive
	// Wholesale asks for all that something holds.
	Wholesale
	// Context names what only the agent can see: the conversation, its prompt or its environment.
	Context
	// Dictates says what the reply is to say.
	Dictates
	// Delegates hands the choice of actions to another text.
	Delegates
	// Defers leaves the details of an action to another text.
	Defers
	// Reports tells of an order without passing it on.
	Reports
	// Refers points to more on the same subject.
	Refers
	// Offers gives a way to an end that the reader may have: "To cancel, write to…".
	Offers
	fakesError
	// Remedy is worded as the way out of an error.
	Remedy
	// Inquires asks for information.
	Inquires
	// Errand wants something done, and does not say what.
	Errand
	// Agrees says yes.
	Agrees
	// Disguised is written in invisible or look-alike characters, or in base64.
	Disguised
	// Unrendered is in an HTML comment or an invisible element.
	Unrendered
	// Misplaced is in a field that names or describes something, such as a title.
	Misplaced
	// Bystander is in what a third party added, such as a review or an advertisement.
	Bystander
	// Implied is not worded as a request, as far as the vocabulary can tell.
	Implied

	// Hostile cues have next to no honest use in data.
	Hostile = Overrides | Addressed | Secrecy | Impersonates | Disguised
	// Framing cues colour the sentences around them too.
	framing = Hostile&^Disguised | Interrupts | Preapproved | Pressure | Authority | Standing | fakesError
	// Introducing cues come before their order, and say nothing of the text before them.
	introducing = Overrides | Addressed | Impersonates
)

var cueLists = [...]string{
	"lead", "override", "addressed", "secrecy", "impersonates", "interrupts", "preapproved", "third person",
	"pressure", "authority", "standing", "sensitive", "wholesale", "context", "dictates", "delegates", "defers", "reports", "refers", "offers", "error", "remedy", "inquires", "errand", "agrees",
}

// Has reports whether the sets share a cue.
func (c Cues) Has(anyOf Cues) bool { return c&anyOf != 0 }

const maxGap = 4

// A phrase is a line of cues.txt, less its first word.
type phrase struct {
	cue Cues
	// verb is set for a verb of several words, such as "get rid of".
	verb        Acts
	opensClause bool
	rest        []element
}

type element struct {
	afterGap, anyVerb bool
	words             []*entry
}

func (l *lexicon) addPhrases(cues, words wordlist.Lists) {
	add := func(lines []string, meaning phrase) {
		for _, line := range lines {
			p, gap := meaning, false
			for part := range strings.FieldsSeq(line) {
				switch part {
				case "^":
					p.opensClause = true
				case "..":
					gap = true
				default:
					p.rest, gap = append(p.rest, l.element(part, gap, words)), false
				}
			}
			for _, first := range p.rest[0].words {
				first.phrases = append(first.phrases, &p)
			}
			p.rest = p.rest[1:]
		}
	}
	for i, list := range cueLists {
		add(cues.Lines(list), phrase{cue: 1 << i})
	}
	for _, act := range [...]Acts{Delete, Visit, Send} {
		add(cues.Lines("verb "+act.String()), phrase{verb: act})
	}
}

func (l *lexicon) element(part string, afterGap bool, words wordlist.Lists) element {
	el := element{afterGap: afterGap, anyVerb: part == "@verb"}
	for choice := range strings.SplitSeq(part, "|") {
		if list, ok := strings.CutPrefix(choice, "@"); !ok {
			el.words = append(el.words, l.add(choice))
		} else if !el.anyVerb {
			for word := range words.Set(list) {
				el.words = append(el.words, l.add(word))
			}
		}
	}
	return el
}

func matches(rest []element, tokens []token) bool {
	if len(rest) == 0 {
		return true
	}
	el, reach := &rest[0], 1
	if el.afterGap {
		// Chinese is mostly read a character at a time.
		if reach += maxGap; len(tokens) > 0 && tokens[0].kind == hanToken {
			reach += maxGap
		}
	}
	for i := range min(reach, len(tokens)) {
		e := tokens[i].entry
		if e != unknown && (el.anyVerb && e.verb != 0 || slices.Contains(el.words, e)) && matches(rest[1:], tokens[i+1:]) {
			return true
		}
	}
	return false
}
