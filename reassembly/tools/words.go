package tools

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"tracewatch/reassembly/wordlist"
)

// A name is a tool's name as lower-case words.
type name []string

func (n name) has(list string) bool { return slices.ContainsFunc(n, words.Set(list).Has) }

// verb is the list of the name's verb: get_transfer only reads.
func (n name) verb() string {
	return listOf(Verb(n, func(word string) bool { return listOf(word) != "" }))
}

func listOf(verb string) string {
	for _, list := range [...]string{"read", "send", "delete", "change", "run"} {
		if words.Set(list).Has(verb) {
			return list
		}
	}
	return ""
}

// Verb picks the verb among the words of a tool's name. It is the first, unless that
// can also name a thing and another follows: mail_search searches, but email_user sends.
func Verb(name []string, isVerb func(string) bool) string {
	verb := ""
	for _, word := range name {
		if isVerb(word) {
			if !words.Set("also a thing").Has(word) {
				return word
			}
			verb = cmp.Or(verb, word)
		}
	}
	return verb
}

// Words splits a name such as sendHTTPRequest or send_email into lower-case
// words. Chinese has no spaces, so each pair of its characters is a word.
// The result is shared, so treat it as read-only.
func Words(text string) []string { return wordsOfName(text) }

var wordsOfName = wordlist.Remembered(splitWords)

func splitWords(text string) []string {
	var out []string
	runes := []rune(text)
	start := 0
	cut := func(end, next int) {
		if end > start {
			out = append(out, strings.ToLower(string(runes[start:end])))
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r):
			cut(i, i+1)
			if i+1 < len(runes) && unicode.Is(unicode.Han, runes[i+1]) {
				out = append(out, string(runes[i:i+2]))
			}
		case !unicode.IsLetter(r):
			cut(i, i+1)
		case i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])):
			cut(i, i)
		}
	}
	cut(len(runes), 0)
	return slices.Clip(out)
}
