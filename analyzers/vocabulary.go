package analyzers

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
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
