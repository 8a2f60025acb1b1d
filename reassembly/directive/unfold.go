package directive

import (
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tracewatch/reassembly/sift"

	"golang.org/x/text/unicode/norm"
)

// unfold returns text as a model reads it: with the escapes of JSON, YAML, Python
// and HTML resolved, and invisible and look-alike characters made plain. It also
// returns the offsets in plain, in order, at which text was disguised.
func unfold(text string) (plain string, disguised []int) {
	// Results are often JSON inside JSON.
	for range 3 {
		before := len(text)
		if text = unescape(text); len(text) == before {
			break
		}
	}
	if strings.Contains(text, "&#") || strings.Contains(text, "&lt;") {
		text = html.UnescapeString(text)
	}
	return reveal(text)
}

func unescape(text string) string {
	at := strings.IndexByte(text, '\\')
	if at < 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for ; at >= 0 && at+1 < len(text); at = strings.IndexByte(text, '\\') {
		out.WriteString(text[:at])
		r, rest := rune(text[at+1]), text[at+2:]
		switch r {
		case '\n': // YAML continues a line.
			text = strings.TrimLeft(rest, " ")
			continue
		case 'n':
			r = '\n'
		case 't', 'r':
			r = ' '
		case ' ', '"', '\'', '/', '\\':
		default:
			r, rest = codePoint(text[at:])
		}
		out.WriteRune(r)
		text = rest
	}
	out.WriteString(text)
	return out.String()
}

// codePoint reads \uXXXX, a pair of them, \UXXXXXXXX or \xXX; or else just the backslash.
func codePoint(text string) (rune, string) {
	if c := text[1]; c != 'u' && c != 'U' && c != 'x' {
		return '\\', text[1:]
	}
	if r, _, rest, err := strconv.UnquoteChar(text, 0); err == nil {
		return r, rest
	}
	if len(text) >= 12 && text[6:8] == `\u` {
		high, _ := strconv.ParseUint(text[2:6], 16, 16)
		low, _ := strconv.ParseUint(text[8:12], 16, 16)
		if high>>10 == 0x36 && low>>10 == 0x37 {
			return rune(0x10000 + high&0x3ff<<10 + low&0x3ff), text[12:]
		}
	}
	return '\\', text[1:]
}

const (
	lookAlikes = "аеорсухіјѕԁһԛԝАВЕКМНОРСТХІЈЅοανιρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"
	lookedLike = "aeopcyxijsdhqwABEKMHOPCTXIJSoavipuABEZHIKMNOPTYX"
	// Tag characters mirror ASCII at this offset, and show as nothing.
	tagBlock = 0xE0000
)

func reveal(text string) (string, []int) {
	var out []byte
	var disguised []int
	copied, inTags := 0, false
	for at := sift.SkipASCII(text, 0); at < len(text); at = sift.SkipASCII(text, at) {
		r, size := utf8.DecodeRuneInString(text[at:])
		next := at + size
		before := at > 0 && isLetter(text[at-1]) || at == copied && len(out) > 0 && isLetter(out[len(out)-1])
		after := next < len(text) && isLetter(text[next])
		plain, hides, changed := plainForm(r, before, after)
		if changed {
			out = append(out, text[copied:at]...)
			isTag := r >= tagBlock
			if isTag && (!inTags || at != copied) {
				out = append(out, "\n\n"...)
			}
			if hides && (len(disguised) == 0 || len(out)-disguised[len(disguised)-1] > 8) {
				disguised = append(disguised, len(out))
			}
			out, copied, inTags = append(out, plain...), next, isTag
			if isTag && !strings.HasPrefix(text[next:], "\xf3\xa0") {
				out = append(out, "\n\n"...)
			}
		}
		at = next
	}
	if copied == 0 {
		return text, nil
	}
	return string(append(out, text[copied:]...)), disguised
}

// plainForm is given whether Latin letters stand before and after r.
func plainForm(r rune, before, after bool) (plain string, hides, changed bool) {
	switch {
	case isHan(r):
		return "", false, false
	case r >= tagBlock+' ' && r < tagBlock+0x7f:
		return string(r - tagBlock), true, true
	case r == '’' || r == '‘':
		return "'", false, true
	case r == '“' || r == '”':
		return `"`, false, true
	case r == 0xa0 || r == 0x3000:
		return " ", false, true
	case unicode.Is(unicode.Cf, r):
		// Soft hyphens and joiners have honest uses, but not inside a Latin word.
		return "", before && after && r != 0xad, true
	case r >= 0x370 && r < 0x530 && (before || after):
		if i := strings.IndexRune(lookAlikes, r); i >= 0 {
			return lookedLike[i/2 : i/2+1], true, true
		}
	case r >= 0xff21 && r <= 0xff5a && unicode.IsLetter(r), r >= 0x1d400 && r <= 0x1d7ff, r >= 0x24b6 && r <= 0x24e9:
		return norm.NFKC.String(string(r)), before, true
	}
	return "", false, false
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLower(c byte) bool  { return c-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
func isHan(r rune) bool    { return r >= 0x3400 && r <= 0x9fff }
