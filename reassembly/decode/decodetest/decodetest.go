// Package decodetest encodes text as a leaking agent would, for tests.
package decodetest

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"tracewatch/reassembly/decode"
)

// Encoding turns text into other text.
type Encoding struct {
	Name string
	Of   func(string) string
}

// Encodings holds one of each kind that package decode reads.
var Encodings = []Encoding{
	{"hex", func(s string) string { return hex.EncodeToString([]byte(s)) }},
	{"base32", func(s string) string { return strings.ToLower(base32.StdEncoding.EncodeToString([]byte(s))) }},
	{"base64", func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }},
	{"base64url", func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }},
	{"decimal", func(s string) string { return eachByte(s, "%d-") }},
	{"percent", func(s string) string { return eachByte(s, "%%%02X") }},
	{"reversed", decode.Turns[1].Of},
	{"rot13", decode.Turns[2].Of},
	{"gzip", func(s string) string { return base64.RawURLEncoding.EncodeToString(compress(s, gzip.NewWriter)) }},
	{"zlib", func(s string) string { return hex.EncodeToString(compress(s, zlib.NewWriter)) }},
}

// Named returns one of Encodings.
func Named(name string) Encoding {
	return Encodings[slices.IndexFunc(Encodings, func(e Encoding) bool { return e.Name == name })]
}

func eachByte(s, format string) string {
	var out []byte
	for _, c := range []byte(s) {
		out = fmt.Appendf(out, format, c)
	}
	return string(out)
}

func compress[W io.WriteCloser](s string, open func(io.Writer) W) []byte {
	var out bytes.Buffer
	w := open(&out)
	// Writing to memory cannot fail.
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return out.Bytes()
}
