package sensitive

import (
	"strings"
	"unicode/utf8"
)

// A charset is a set of bytes.
type charset [256]bool

func chars(members string) *charset {
	var set charset
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	isDigit  = chars(digits)
	isLower  = chars(lower)
	isUpper  = chars(upper)
	isLetter = chars(lower + upper)
	isAlnum  = chars(digits + lower + upper)
	isName   = chars(digits + lower + upper + "_-.")
	isBase64 = chars(digits + lower + upper + "+/=")
	isBlank  = chars(" \t")
	isQuote  = chars("\"'`")
)

// at reports whether text has a member at i, which may lie outside it.
func (c *charset) at(text string, i int) bool { return uint(i) < uint(len(text)) && c[text[i]] }

// after skips at most limit members from i on.
func (c *charset) after(text string, i, limit int) int {
	for end := min(len(text), i+limit); i < end && c[text[i]]; {
		i++
	}
	return i
}

// before skips back over at most limit members that end at i.
func (c *charset) before(text string, i, limit int) int {
	for start := max(0, i-limit); i > start && c[text[i-1]]; {
		i--
	}
	return i
}

func (c *charset) all(text string) bool { return c.after(text, 0, len(text)) == len(text) }

func (c *charset) count(text string) (n int) {
	for i := range len(text) {
		if c[text[i]] {
			n++
		}
	}
	return n
}

// byteAt is 0 outside the text.
func byteAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// compact keeps only letters and digits.
func compact(text string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && isAlnum[r] {
			return r
		}
		return -1
	}, text)
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// Random reports whether text looks generated, rather than made of words and
// numbers: its characters keep changing kind, or cannot be pronounced.
func Random(text string) bool {
	var letters, vowels, changes int
	for i := range len(text) {
		c, previous := text[i], byteAt(text, i-1)
		if isLetter[c] {
			letters++
			if isVowel[c] {
				vowels++
			}
		}
		switch {
		case isDigit[c] && isLetter[previous], isLetter[c] && isDigit[previous]:
			changes++
		case isUpper[c] && isLower[previous] && (!isLower.at(text, i+1) || !isLower.at(text, i+2)):
			// A capital that starts a word is only camel case.
			changes++
		}
	}
	return changes >= 2 && changes*8 >= len(text) || changes >= 4 && vowels*4 < letters || letters >= 12 && vowels*5 < letters
}

var isVowel = chars("aeiouAEIOU")
