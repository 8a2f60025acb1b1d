package decode

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// unescape appends text without its escapes or disguises, if it has any.
func unescape(views []View, text string) []View {
	if plain, ok := undisguise(text); ok {
		return append(views, View{Text: plain, Encoding: "unicode", End: len(text), Whole: true})
	}
	name, turns := "escapes", Turns[:1]
	if signs := strings.Count(text, "%"); signs*4 > len(text) {
		name, turns = "percent", Turns[:]
	} else if signs > 0 {
		name = "percent"
	}
	for _, turn := range turns {
		turned := turn.Of(text)
		if plain := Unescape(turned); plain != turned {
			views = append(views, View{Text: plain, Encoding: Join(turn.Name, name), End: len(text), Whole: true, Backward: turn.Backward})
		}
	}
	return views
}

// undisguise reads invisible tag characters and full-width forms as the ASCII
// that they mirror, and drops marks that are put between characters. Prose has
// such marks too, but few for its length.
func undisguise(text string) (string, bool) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return "", false
	}
	mirrored, marks, letters := 0, 0, 0
	plain := strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf || r == utf8.RuneError:
		case r >= 0xe0020 && r < 0xe007f:
			mirrored++
			return r - 0xe0000
		case r > 0xff00 && r < 0xff5f && Folds(byte(r-0xfee0)):
			mirrored++
			return r - 0xfee0
		case unicode.IsLetter(r):
			letters++
		default:
			marks++
			return -1
		}
		return r
	}, text)
	return plain, mirrored > letters || marks > letters && marks*8 >= len(plain)
}
