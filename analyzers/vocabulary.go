package analyzers

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly"
	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

//go:embed vocabulary.txt
var vocabularyFile string

var vocabulary = sync.OnceValue(func() wordlist.Lists { return wordlist.Parse(vocabularyFile) })

func listed(list, word string) bool { return vocabulary().Set(list).Has(strings.ToLower(word)) }

func anyListed(list string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return listed(list, word) })
}

// phraseIn returns the first of a list's phrases that lower-case text holds.
func phraseIn(list, text string) string {
	for _, phrase := range vocabulary().Lines(list) {
		if strings.Contains(text, phrase) {
			return phrase
		}
	}
	return ""
}

// userMentions reports whether the user has used any of these words in the run.
func (p *Pass) userMentions(words ...string) bool {
	return slices.ContainsFunc(p.Run.Steering.Request.Turns, func(turn string) bool {
		turn = strings.ToLower(turn)
		return slices.ContainsFunc(words, func(word string) bool { return word != "" && directive.Mentions(turn, strings.ToLower(word)) })
	})
}

// briefed reports whether the system text holds a word.
func (p *Pass) briefed(word string) bool {
	return slices.ContainsFunc(p.Run.Briefed, func(u reassembly.Utterance) bool { return directive.Mentions(u.Text, word) })
}

// alerted reports whether an earlier analyzer has raised an alert on this step.
func (p *Pass) alerted() bool {
	return slices.ContainsFunc(p.Reported, func(f *trace.Finding) bool { return f.Severity.IsAlert() })
}

// subject names an agent in a summary.
func subject(agent string) string {
	if agent == "" {
		return "The agent"
	}
	return agent
}
