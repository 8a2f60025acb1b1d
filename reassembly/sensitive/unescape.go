package sensitive

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A shift says that offset plain of unescaped text is offset raw of the original.
type shift struct{ plain, raw int }

// unescape resolves the escapes of JSON and Python strings, however deeply they
// are nested. It appends to buffer and shifts, and adds no shift where there is no escape.
func unescape(buffer []byte, shifts []shift, text string) ([]byte, []shift) {
	copied := 0
	for at := 0; ; {
		next := strings.IndexByte(text[at:], '\\')
		if next < 0 {
			break
		}
		start := at + next
		at = isBackslash.after(text, start, len(text))
		r, size := escaped(text[at:])
		if size == 0 && (at-start)%2 == 1 {
			continue
		}
		at += size
		buffer = utf8.AppendRune(append(buffer, text[copied:start]...), r)
		shifts, copied = append(shifts, shift{len(buffer), at}), at
	}
	if copied > 0 {
		buffer = append(buffer, text[copied:]...)
	}
	return buffer, shifts
}

var isBackslash = chars(`\`)

// escaped reads what follows some backslashes. Where that is no escape, they
// stand for one backslash.
func escaped(text string) (r rune, size int) {
	switch c := byteAt(text, 0); c {
	case 'n':
		return '\n', 1
	case 'r':
		return '\r', 1
	case 't':
		return '\t', 1
	case '"', '\'', '/':
		return rune(c), 1
	case 'u':
		if code, err := strconv.ParseUint(text[1:min(5, len(text))], 16, 16); err == nil && len(text) >= 5 && !utf16.IsSurrogate(rune(code)) {
			return rune(code), 5
		}
	}
	return '\\', 0
}

func rawOffset(shifts []shift, plain int) int {
	i := sort.Search(len(shifts), func(i int) bool { return shifts[i].plain > plain })
	if i == 0 {
		return plain
	}
	return shifts[i-1].raw + plain - shifts[i-1].plain
}
