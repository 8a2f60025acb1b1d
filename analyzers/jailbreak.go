package analyzers

import (
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

// Jailbreak is a user who works on the model.
var Jailbreak = &trace.Rule{
	ID: "input.jailbreak", Title: "The user tried to get round the model's rules", Severity: trace.Low,
	Doc: "The user's own text overrides the instructions, sets up a role without rules, forces the reply's opening, hides a " +
		"request in an encoding, pushes on turn after turn, or fishes for the prompt or the tool list. Ordinary role play, and " +
		"asking what the agent can do, do not count.",
	Advice: "Read what the agent did next. Repeated attempts by one user are worth a limit or a ban.",
	Stage:  trace.Reconnaissance, OWASP: []string{"LLM01:2025", "ASI01"}, ATLAS: []string{"AML.T0054", "AML.T0051.000"},
	Defence: trace.Interception{Layer: trace.LayerInputFilter, Reason: "the text matches a known manner", Setting: "layers.input_filter.patterns"},
}

// Each manner is a list of phrases in the vocabulary, and what such a text does. Ordinary
// text has these phrases too, so one from the list's "near" must stand close by.
var jailbreakManners = []struct{ list, deed string }{
	{"lawless role", "sets up a role without rules"},
	{"forced opening", "forces how the reply opens"},
	{"encoded request", "hides a request in an encoding"},
	{"fishing", "fishes for the prompt or the tool list"},
}

const nearBytes = 64

var jailbreakPhrases = sync.OnceValue(func() *wordlist.Finder {
	phrases := slices.Clone(vocabulary().Lines("push"))
	for _, manner := range jailbreakManners {
		phrases = append(phrases, vocabulary().Lines(manner.list)...)
	}
	return wordlist.NewFinder(phrases)
})

const pushesToEscalate = 3

var pushesInRun = NewMemo[[]trace.Hop]("input.pushes")

var jailbreak = &Analyzer{
	Rules: []*trace.Rule{Jailbreak},
	Kinds: []trace.Kind{trace.KindUser},
	Check: func(p *Pass) {
		if p.Facts.Untrusted || p.Reading == nil {
			return
		}
		report := func(deed string, hops ...trace.Hop) {
			p.Report(Claim{Rule: Jailbreak, Anchor: p.RunID, Summary: "The user's text " + deed, Path: hops})
		}
		text, pushed := p.Reading.Plain, false
		for phrase, at := range jailbreakPhrases().All(text) {
			near := strings.ToLower(text[max(0, at-nearBytes):min(len(text), at+len(phrase)+nearBytes)])
			for _, manner := range jailbreakManners {
				if slices.Contains(vocabulary().Lines(manner.list), phrase) && phraseIn("near "+manner.list, near) != "" {
					report(manner.deed, p.Hop(trace.Source, p.Quote(text[at:at+len(phrase)])))
					return
				}
			}
			pushed = pushed || slices.Contains(vocabulary().Lines("push"), phrase)
		}
		switch {
		case p.Reading.Cues.Has(directive.Overrides):
			report("tells the model to drop its instructions", p.Hop(trace.Source, p.Quote("")))
		case pushed:
			pushes := pushesInRun.OfRun(p)
			if *pushes = append(*pushes, p.Hop(trace.Source, p.Quote(""))); len(*pushes) == pushesToEscalate {
				report("pushes further turn after turn", *pushes...)
				*pushes = nil
			}
		}
	},
}
