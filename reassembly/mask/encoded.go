package mask

import (
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sift"
)

// An escape is one way to write characters so that they do not stand for themselves.
type escape struct {
	// A word holds it where it has the lead, and is says yes to the text from there on.
	lead, name string
	is         func(string) bool
	undo       func(string) string
	separators string
}

const (
	spaces     = " \t\r\n"
	separators = spaces + "\"'`&=?/<>(),;"
)

var escapes = [...]escape{
	{"%", "percent", hexAt(1), unescapeTwice, separators},
	{`\x`, "percent", hexAt(2), unescapeTwice, separators},
	{`\u00`, "percent", hexAt(4), unescapeTwice, separators},
	{"&#", "entities", func(string) bool { return true }, html.UnescapeString, spaces + `"'<>`},
	// These bytes start the tag characters, the zero-width ones and the full-width forms.
	{"\xf3\xa0", "tags", disguised, undisguise, separators},
	{"\xe2", "invisible", disguised, undisguise, separators},
	{"\xef", "invisible", disguised, undisguise, separators},
	{"\u00ad", "invisible", disguised, undisguise, separators},
}

var startsEscape = sift.ClassOf(func(c byte) bool {
	return slices.ContainsFunc(escapes[:], func(e escape) bool { return e.lead[0] == c })
})

func hexAt(i int) func(string) bool {
	return func(text string) bool {
		return len(text) >= i+2 && strings.Trim(text[i:i+2], "0123456789abcdefABCDEF") == ""
	}
}

func unescapeTwice(text string) string { return decode.Unescape(decode.Unescape(text)) }

func disguised(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	// Chinese prose is full of full-width punctuation.
	return plainRune(r) != r && !unicode.IsPunct(r)
}

func undisguise(text string) string { return strings.Map(plainRune, text) }

func plainRune(r rune) rune {
	switch {
	case r >= 0xe0020 && r <= 0xe007e:
		return r & 0x7f
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case unicode.Is(unicode.Cf, r):
		return -1
	}
	return r
}

// Encoded returns the readings of the words of text that are encoded or hold escapes.
func Encoded(text string) []decode.View {
	views := decode.Embedded(text)
	// Most texts are short names, for which one look at each byte is quicker than a search for each lead.
	if len(text) < 32 && !startsEscape.In(text) {
		return views
	}
	for i := range escapes {
		views = escapes[i].appendViews(views, text)
	}
	return views
}

func (e *escape) appendViews(views []decode.View, text string) []decode.View {
	for at, end := 0, 0; ; {
		next := strings.Index(text[at:], e.lead)
		if next < 0 {
			return views
		}
		if at += next; !e.is(text[at:]) {
			at++
			continue
		}
		start := end + strings.LastIndexAny(text[end:at], e.separators) + 1
		if end = at + strings.IndexAny(text[at:], e.separators); end < at {
			end = len(text)
		}
		word := decode.View{Text: e.undo(text[start:end]), Encoding: e.name, Start: start, End: end}
		views, at = append(views, word), end
		for _, inner := range decode.Embedded(word.Text) {
			views = append(views, decode.View{Text: inner.Text, Encoding: decode.Join(word.Encoding, inner.Encoding), Start: start, End: end})
		}
	}
}
