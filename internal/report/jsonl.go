// Package report writes results for people and for other programs.
package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"unicode/utf16"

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
	first := bytes.IndexFunc(compact, trace.Unprintable)
	if first < 0 {
		return compact
	}
	out := bytes.Clone(compact[:first])
	for _, r := range string(compact[first:]) {
		if !trace.Unprintable(r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
