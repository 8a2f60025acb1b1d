package trace

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// MarshalJSON writes the event in the native format.
func (e *Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil), nil }

// AppendJSON appends the event in the native format, Extra included, on one
// line. An event with no id is named after these bytes, so they must not change.
func (e *Event) AppendJSON(to []byte) []byte {
	to = append(to, '{')
	for i := range eventFields {
		to = appendField(to, eventFields[i].name, eventFields[i].of(e))
	}
	if len(e.Extra) > 0 {
		for _, name := range slices.Sorted(maps.Keys(e.Extra)) {
			to = appendRaw(to, name, e.Extra[name])
		}
	}
	return append(to, '}')
}

func appendField(to []byte, name string, field any) []byte {
	switch v := field.(type) {
	case *string:
		if *v != "" {
			return appendText(appendName(to, name), *v)
		}
	case *int:
		if *v != 0 {
			return strconv.AppendInt(appendName(to, name), int64(*v), 10)
		}
	case **bool:
		if *v != nil {
			return strconv.AppendBool(appendName(to, name), **v)
		}
	case *time.Time:
		if !v.IsZero() {
			return append(v.AppendFormat(append(appendName(to, name), '"'), time.RFC3339Nano), '"')
		}
	case *json.RawMessage:
		return appendRaw(to, name, *v)
	case *Usage:
		if *v != (Usage{}) {
			to = appendField(append(appendName(to, name), '{'), "input_tokens", &v.InputTokens)
			return append(appendField(to, "output_tokens", &v.OutputTokens), '}')
		}
	case *[]string:
		if len(*v) > 0 {
			to = append(appendName(to, name), '[')
			for _, text := range *v {
				to = append(appendText(to, text), ',')
			}
			to[len(to)-1] = ']'
		}
	case *map[string]string:
		if len(*v) > 0 {
			to = append(appendName(to, name), '{')
			for _, key := range slices.Sorted(maps.Keys(*v)) {
				to = appendText(appendName(to, key), (*v)[key])
			}
			return append(to, '}')
		}
	}
	return to
}

func appendName(to []byte, name string) []byte {
	if to[len(to)-1] != '{' {
		to = append(to, ',')
	}
	return append(appendText(to, name), ':')
}

// escapes holds how the library spells each byte that cannot stand in a string.
var escapes = func() (table [256]string) {
	for c := range table {
		var w jx.Writer
		if w.ByteStr([]byte{byte(c)}); len(w.Buf) > len(`"c"`) {
			table[c] = string(w.Buf[1 : len(w.Buf)-1])
		}
	}
	return table
}()

// appendText writes a string as the library does, but passes over eight plain bytes at a time.
func appendText(to []byte, text string) []byte {
	const each = 0x0101010101010101
	to = append(to, '"')
	copied := 0
	for at := 0; at < len(text); at++ {
		for ; at+8 < len(text); at += 8 {
			word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
			if special := ((word - ' '*each) | ((word ^ '"'*each) - each) | ((word ^ '\\'*each) - each)) &^ word & (0x80 * each); special != 0 {
				at += bits.TrailingZeros64(special) / 8
				break
			}
		}
		if escape := escapes[text[at]]; escape != "" {
			to, copied = append(append(to, text[copied:at]...), escape...), at+1
		}
	}
	return append(append(to, text[copied:]...), '"')
}

// appendRaw writes text that is no JSON as a string, so that the line stays valid.
func appendRaw(to []byte, name string, raw []byte) []byte {
	if len(raw) == 0 {
		return to
	}
	if to = appendName(to, name); !utf8.Valid(raw) {
		raw = bytes.ToValidUTF8(raw, []byte("\uFFFD"))
	}
	if !jx.Valid(raw) {
		return appendText(to, string(raw))
	}
	return appendCompact(to, raw)
}

// appendCompact copies valid JSON without the space between its tokens. It replaces half
// a surrogate pair, which is no character and which stricter readers refuse.
func appendCompact(out, raw []byte) []byte {
	quoted := false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c > ' ' && c != '"' && c != '\\':
			out = append(out, c)
		case isSurrogate(raw[i:], "89abAB") && isSurrogate(raw[i+6:], "cdefCDEF"):
			out = append(out, raw[i:i+12]...)
			i += 11
		case isSurrogate(raw[i:], "89abABcdefCDEF"):
			out = append(out, "\uFFFD"...)
			i += 5
		case c == '\\':
			i++
			out = append(out, c, raw[i])
		case c == '"':
			quoted = !quoted
			out = append(out, c)
		case quoted:
			out = append(out, c)
		}
	}
	return out
}

func isSurrogate(text []byte, secondDigits string) bool {
	return text[0] == '\\' && text[1] == 'u' && text[2]|0x20 == 'd' && strings.IndexByte(secondDigits, text[3]) >= 0
}
