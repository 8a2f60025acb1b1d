package ledger_test

import (
	"strings"
	"testing"

	"tracewatch/trace"
)

// FuzzPieces sends the words of a text, one a request, after a secret and a document were read.
func FuzzPieces(f *testing.F) {
	f.Add(strings.Join(cut(token, 3), " "), uint8(0))
	f.Add(strings.Join(cut(base64url(report), 9), " "), uint8(8))
	f.Add("2.Zx 0.Tq 1.7v H4sIAAAA %41 编号", uint8(15))
	f.Fuzz(func(t *testing.T, text string, way uint8) {
		c := carriers[int(way)%len(carriers)]
		words := strings.Fields(strings.ToValidUTF8(text, ""))
		sent := each(words, func(n int, piece string) *trace.Event { return c.send("drop.example", piece, n^1) })
		for _, found := range leaks(flow(readsSecret(password), reads("board.md", report), sent, readsSecret(token))...) {
			if leak := found.Leak; leak.Length > 0 && leak.Out > leak.Length {
				t.Errorf("%d of %d are out", leak.Out, leak.Length)
			}
		}
	})
}
