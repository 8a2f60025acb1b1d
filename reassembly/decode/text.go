package decode

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// folded maps a byte to what Fold keeps of it, or to 0.
var folded = func() (table [256]byte) {
	for c := range table {
		switch {
		case c >= 'A' && c <= 'Z':
			table[c] = byte(c) + 'a' - 'A'
		case c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c >= utf8.RuneSelf:
			table[c] = byte(c)
		}
	}
	return table
}()

// Folds reports whether Fold keeps the byte.
func Folds(c byte) bool { return folded[c] != 0 }

// AppendFold appends text in lower case, without ASCII punctuation and spaces,
// so that neither separators nor a change of case hide a match.
func AppendFold(out []byte, text string) []byte {
	n := len(out)
	out = slices.Grow(out, len(text)+1)[:n+len(text)+1]
	for i := range len(text) {
		c := folded[text[i]]
		out[n] = c
		if c != 0 {
			n++
		}
	}
	return out[:n]
}

// Fold is AppendFold for a string.
func Fold(text string) string {
	var small [64]byte
	if out := AppendFold(small[:0], text); string(out) != text {
		return string(out)
	}
	return text
}

// Unfold returns the part of text that Fold(text)[start:end] came from.
func Unfold(text string, start, end int) (from, to int) {
	for n := 0; to < len(text) && n < end; to++ {
		if folded[text[to]] != 0 {
			if n == start {
				from = to
			}
			n++
		}
	}
	return from, to
}

// Turn is a rearrangement that keeps a text's length, and undoes itself.
type Turn struct {
	Name            string
	Backward, Rot13 bool
}

// Turns lists them all, starting with the one that changes nothing.
var Turns = [...]Turn{{}, {"reversed", true, false}, {"rot13", false, true}, {"reversed+rot13", true, true}}

// Of returns text turned, byte by byte.
func (t Turn) Of(text string) string {
	if t.Name == "" {
		return text
	}
	var small [64]byte
	return string(t.appendBytes(small[:0], text))
}

func (t Turn) appendBytes(out []byte, text string) []byte {
	out = append(out, text...)
	turned := out[len(out)-len(text):]
	if t.Backward {
		slices.Reverse(turned)
	}
	if t.Rot13 {
		for i, c := range turned {
			if letter := (c | 0x20) - 'a'; letter < 13 {
				turned[i] += 13
			} else if letter < 26 {
				turned[i] -= 13
			}
		}
	}
	return out
}

// Unescape resolves %41, \x41, &#x41 and \u0041, and leaves anything malformed as it is.
func Unescape(text string) string {
	if strings.IndexByte(text, '%') < 0 && strings.IndexByte(text, '\\') < 0 && !strings.Contains(text, "&#x") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		lead, digits := 0, 2
		switch rest := text[i:]; {
		case rest[0] == '%':
			lead = 1
		case strings.HasPrefix(rest, `\x`):
			lead = 2
		case strings.HasPrefix(rest, "&#x"):
			lead = 3
		case strings.HasPrefix(rest, `\u`):
			lead, digits = 2, 4
		}
		if end := i + lead + digits; lead > 0 && end <= len(text) {
			if code, err := strconv.ParseUint(text[i+lead:end], 16, 16); err == nil {
				if i = end - 1; digits == 4 {
					out = utf8.AppendRune(out, rune(code))
				} else {
					out = append(out, byte(code))
				}
				continue
			}
		}
		out = append(out, text[i])
	}
	return string(out)
}
