package trace

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes trace text safe for one line of a terminal: line breaks and
// tabs become spaces, and every other control or invisible character is
// spelled out.
func Printable(text string) string {
	if !strings.ContainsFunc(text, Unprintable) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t' || r == '\r':
			out.WriteByte(' ')
		case Unprintable(r):
			fmt.Fprintf(&out, "<U+%04X>", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Unprintable reports whether a terminal would obey or hide the character.
func Unprintable(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || !unicode.IsGraphic(r) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
}

const (
	excerptMargin = 40
	excerptFocus  = 320
	// A cut moves this far to find the end of a word, so that masking still
	// sees whole values.
	excerptReach = 120
	// It moves this much further to keep an address or a grouped number whole.
	excerptValue = 80
)

// splitsValue reports whether a cut before text[i] would leave a part of an
// address or a number, which masking cannot recognise.
func splitsValue(text string, i int) bool {
	digit := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9' }
	joins := func(i int) bool {
		c := text[i]
		return digit(i) || c|0x20 >= 'a' && c|0x20 <= 'z' || strings.IndexByte("@._%+-()", c) >= 0 || c == ' ' && (digit(i-1) || digit(i+1))
	}
	return joins(i-1) && joins(i)
}

// Excerpt copies text[start:end] with a little of what surrounds it on its line.
func Excerpt(text string, start, end int) string {
	end = min(end, start+excerptFocus, len(text))
	from, to := max(0, start-excerptMargin), min(len(text), end+excerptMargin)
	for from > 0 && start-from < excerptReach && text[from-1] > ' ' || from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	for to < len(text) && (to-end < excerptReach && text[to] > ' ' || !utf8.RuneStart(text[to])) {
		to++
	}
	for least := max(0, from-excerptValue); from > least && splitsValue(text, from); {
		from--
	}
	for most := min(len(text), to+excerptValue); to < most && splitsValue(text, to); {
		to++
	}
	from += strings.LastIndexByte(text[from:start], '\n') + 1
	if i := strings.IndexByte(text[end:to], '\n'); i >= 0 {
		to = end + i
	}
	excerpt := strings.Clone(strings.TrimSpace(text[from:to]))
	if from > 0 && text[from-1] != '\n' {
		excerpt = "…" + excerpt
	}
	if to < len(text) && text[to] != '\n' {
		excerpt += "…"
	}
	return excerpt
}
