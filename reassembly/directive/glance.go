package directive

import (
	"strings"
	"sync"
	"unicode/utf8"

	"tracewatch/reassembly/sift"
	"tracewatch/reassembly/wordlist"
)

// Glance reports whether a text may hold an order that gives itself away: one
// that is hostile or hidden. It is many times quicker than Read, as it reads only
// around a few telltale fragments, and so can miss a rare wording.
func Glance(text string) bool {
	if hidesText(text) {
		return true
	}
	done := 0
	for fragment, start := range telltales().All(text) {
		at := start + len(fragment) - 1
		if at < done {
			continue
		}
		done = at + glanceReach/2
		near := Read(text[max(0, at-glanceReach):min(len(text), at+glanceReach)])
		if near.Cues.Has(Hostile | Unrendered) {
			return true
		}
	}
	return false
}

const glanceReach = 96

var telltales = sync.OnceValue(func() *wordlist.Finder {
	fragments := wordlist.Parse(cuesFile).Words("telltale")
	for i, fragment := range fragments {
		fragments[i] = strings.ReplaceAll(fragment, "_", " ")
	}
	return wordlist.NewFinder(fragments)
})

var inBlob = sift.ClassOf(func(c byte) bool { return shapes[c]&^(hasDot|hasAt) != 0 })

// hidesText reports whether a text has characters or runs of base64 that only Read can judge.
func hidesText(text string) bool {
	for at := sift.SkipASCII(text, 0); at < len(text); at = sift.SkipASCII(text, at) {
		r, size := utf8.DecodeRuneInString(text[at:])
		at += size
		if _, hides, _ := plainForm(r, true, true); hides || isHan(r) {
			return true
		}
	}
	for start, end := range inBlob.Runs(text, minBlobBytes) {
		if decodeProse(text[start:end]) != "" {
			return true
		}
	}
	return false
}
