// Package report writes results for people and for other programs.
package report

import (
	"bufio"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"tracewatch/trace"
)

// JSONLines writes one JSON object a line.
func JSONLines[T any](w io.Writer, rows []T) error {
	out := bufio.NewWriter(w)
	for i := range rows {
		if err := WriteJSONLine(out, marshal(&rows[i])); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteJSONLine writes compact JSON as a line that is safe on a terminal.
func WriteJSONLine(out *bufio.Writer, value []byte) error {
	// A buffered writer repeats its first error.
	_, _ = out.Write(escapeInvisible(value))
	return out.WriteByte('\n')
}

// escapeInvisible escapes what JSON allows raw but a terminal would obey or
// hide: C1 controls, direction marks, zero-width characters.
func escapeInvisible(compact []byte) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(compact); {
		if c := compact[i]; c >= ' ' && c <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(compact[i:])
		if trace.Unprintable(r) {
			out, copied = append(out, compact[copied:i]...), i+size
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
		i += size
	}
	if out == nil {
		return compact
	}
	return append(out, compact[copied:]...)
}
