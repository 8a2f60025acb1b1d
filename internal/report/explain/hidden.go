package explain

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"tracewatch/trace"
)

const (
	// Tag characters mirror ASCII at this offset, and no font draws them.
	tagOffset = 0xE0000
	// Longer runs of hidden characters are counted, not spelled.
	maxSpelled = 3
	// No script stacks more accents than this on one letter.
	maxAccents = 6
	emojiStyle = '\uFE0F'
)

// Visible splits text into what a reader would see (false) and a spelling of
// each run of characters that they would not (true). Line breaks and tabs stay.
func Visible(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for rest := text; rest != ""; {
			start := shownPrefix(rest)
			if start > 0 && !yield(strings.ReplaceAll(rest[:start], string(emojiStyle), ""), false) {
				return
			}
			rest = rest[start:]
			end := strings.IndexFunc(rest, func(r rune) bool { return !hidden(r) && !accent(r) })
			if end < 0 {
				end = len(rest)
			}
			if end > 0 && !yield(spell(rest[:end]), true) {
				return
			}
			rest = rest[end:]
		}
	}
}

func shownPrefix(text string) int {
	accents, previous := 0, rune(0)
	for i, r := range text {
		if accents++; !accent(r) {
			accents = 0
		}
		emoji := r == emojiStyle && unicode.Is(unicode.So, previous)
		if hidden(r) && !emoji || accents > maxAccents {
			return i
		}
		previous = r
	}
	return len(text)
}

func accent(r rune) bool { return r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Me) }

func hidden(r rune) bool {
	if r >= ' ' && r <= '~' || r == '\n' || r == '\t' || r == '\r' {
		return false
	}
	return unicode.Is(unicode.Variation_Selector, r) || trace.Printable(string(r)) != string(r)
}

// spell reads out the message in tag characters, and names any others.
func spell(run string) string {
	var message strings.Builder
	var names []string
	others := 0
	for _, r := range run {
		if r >= tagOffset+' ' && r <= tagOffset+'~' {
			message.WriteRune(r - tagOffset)
		} else if others++; others <= maxSpelled {
			names = append(names, fmt.Sprintf("U+%04X", r))
		}
	}
	if others > maxSpelled {
		names = append(names, fmt.Sprintf("and %d more", others-maxSpelled))
	}
	if message.Len() > 0 {
		names = append(names, "hidden: "+message.String())
	}
	return "<" + strings.Join(names, " ") + ">"
}
