package mask

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

const secret = "q7Lw2Xv9RtB4nKd8HsY3mPc6JfG1aUe5"

func newMasker() *Masker {
	m := &Masker{Known: &Set{}, Pieces: &Set{}, Policy: &policy.Policy{}, Shown: func(string) bool { return false }}
	m.Known.AddSecret(secret, 0, false, "f1")
	m.Known.AddSecret("production-database-7Kq2", 0, false, "f2")
	m.Known.Add("Ann", Label("name", "f3"), Word)
	m.Pieces.Add("7", Label("piece", "f1"), OwnPiece)
	return m
}

func TestOnlyWhatIsPrivateIsMasked(t *testing.T) {
	for text, want := range map[string]string{
		"a " + secret + ".":            "a ‹secret f1›.",
		"q7Lw-2Xv9-RtB4.nine.example":  "‹piece of f1›.nine.example",
		"the production build":         "the production build",
		"production-database-7Kq2 now": "‹secret f2› now",
		"Ann and Annette, 7 of 77":     "‹name f3› and Annette, ‹piece f1› of 77",
		"‹secret f1›":                  "<secret f1>",
	} {
		if got := newMasker().Text(trace.Field{Path: "content", Text: text}); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("password=", "%41\\u0041 Ann")
	f.Add("‹密", "QUFBQUFBQUFBQUFBQUFB")
	m := newMasker()
	f.Fuzz(func(t *testing.T, before, after string) {
		text := strings.ToValidUTF8(before+secret+after, "")
		got := m.Text(trace.Field{Path: "content", Text: text})
		if strings.Contains(got, secret[:8]) || strings.Contains(got, secret[24:]) || !utf8.ValidString(got) {
			t.Fatalf("%q gave %q", text, got)
		}
	})
}

func BenchmarkRecord(b *testing.B) {
	event := &trace.Event{Content: strings.Repeat("def load(self, name, key=None):\n    return self.cache.get((name, key), 1024)\n", 20)}
	m, fields := newMasker(), event.Fields()
	b.SetBytes(int64(len(event.Content)))
	for b.Loop() {
		m.Record(trace.Record{Event: event}, fields, nil)
	}
}

func TestAnOverfullSieveKeepsItsSizeAndMissesNothing(t *testing.T) {
	var s Sieve
	value := func(i int) string { return fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i), byte(i >> 8)}))[:3+i%40] }
	may, roomy := Allowance{Bytes: 32 << 10, Span: time.Hour}, true
	for i := range 5000 {
		roomy = s.Add(value(i), may)
	}
	if roomy || s.Size() > may.Bytes {
		t.Errorf("%d bytes, roomy: %v", s.Size(), roomy)
	}
	for i := range 5000 {
		text := "(" + value(i) + ")"
		if got := Apply(text, Merge(s.Marks(nil, text, Mark{})), 0, len(text)); strings.Trim(got, "()") != "" {
			t.Fatalf("%s shows as %s", text, got)
		}
	}
	may.Now = may.Now.Add(2 * time.Hour)
	s.Add(secret, may)
	if s.Expire(may.Now); s.Marks(nil, value(39), Mark{}) != nil || s.Marks(nil, secret, Mark{}) == nil {
		t.Error("only the old values should have expired")
	}
}
