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
	return unicode.Is(unicode.Variation_Selector, r) || trace.Unprintable(r)
}

// spell names hidden characters. It never decodes them: masking may not have
// seen what they say, and a span quotes that, masked.
func spell(run string) string {
	if n := utf8.RuneCountInString(run); n > maxSpelled {
		first, _ := utf8.DecodeRuneInString(run)
		return fmt.Sprintf("<%d hidden characters: %U…>", n, first)
	}
	var names []string
	for _, r := range run {
		names = append(names, fmt.Sprintf("%U", r))
	}
	return "<" + strings.Join(names, " ") + ">"
}
