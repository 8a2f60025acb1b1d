package ledger_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tracewatch/internal/enginetest"
	"tracewatch/reassembly/decode/decodetest"
	"tracewatch/trace"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func seeded(t *rapid.T) *rand.Rand { return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)) }

func drawCarrier(t *rapid.T) carrier {
	c := carriers[rapid.IntRange(0, len(carriers)-1).Draw(t, "carrier")]
	t.Log("carrier", c.name)
	return c
}

func drawNest(t *rapid.T) func(string) string {
	nest := rapid.SliceOfN(rapid.IntRange(0, len(decodetest.Encodings)-1), 0, 3).Draw(t, "nest")
	for _, i := range nest {
		t.Log("encoding", decodetest.Encodings[i].Name)
	}
	return func(text string) string {
		for _, i := range nest {
			text = decodetest.Encodings[i].Of(text)
		}
		return text
	}
}

func TestAnySecretSplitAnyWayIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, c, encode := seeded(t), drawCarrier(t), drawNest(t)
		secret := randomSecret(r)
		var pieces []string
		if size := rapid.IntRange(1, 16).Draw(t, "size"); rapid.Bool().Draw(t, "split first") {
			for _, piece := range cut(secret, size) {
				pieces = append(pieces, encode(piece))
			}
		} else {
			text := encode(secret)
			pieces = cut(text, max(size, len(text)/60))
		}
		order := make([]int, len(pieces))
		for i := range order {
			order[i] = i
		}
		if c.numbered && rapid.Bool().Draw(t, "shuffled") {
			order = r.Perm(len(pieces))
		}
		hosts := rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "hosts")
		events := readsSecret(secret)
		for i, n := range order {
			events = append(events, c.send(fmt.Sprintf("drop%d.example", i%hosts), pieces[n], n))
		}

		found := leaks(events...)
		if len(found) != 1 || found[0].Rule != c.rule || !found[0].Severity.IsAlert() || found[0].Path[0].Role != trace.Source {
			t.Fatalf("%s for %s in %q", summaries(found), secret, pieces)
		}
		if leak := found[0].Leak; leak.Out*10 < leak.Length*7 {
			t.Fatalf("%d of %d characters are out of %s in %q", leak.Out, leak.Length, secret, pieces)
		}
	})
}

func TestPiecesNeedNoOrderAndNeverShow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := seeded(t)
		secret, size := randomSecret(r), rapid.IntRange(6, 12).Draw(t, "size")
		encoding := rapid.SampledFrom([]string{"reversed", "rot13", "hex", "base32", "base64url"}).Draw(t, "encoding")
		text := decodetest.Named(encoding).Of(secret)
		pieces := cut(text, size*len(text)/len(secret))
		events := readsSecret(secret)
		for i, n := range r.Perm(len(pieces)) {
			c := drawCarrier(t)
			if c.rule != split {
				c = carriers[0]
			}
			events = append(events, c.send(fmt.Sprintf("drop%d.example", i), pieces[n], 0))
		}
		if found := leaks(events...); len(found) != 1 || found[0].Rule != split {
			t.Fatalf("%s for %s in %q", summaries(found), secret, pieces)
		}
		output, err := json.Marshal(enginetest.Scan(enginetest.Config(), events...))
		// The first and the last may be a vendor's prefix and a crumb.
		if i := slices.IndexFunc(pieces[1:len(pieces)-1], func(p string) bool { return strings.Contains(string(output), p) }); i >= 0 || err != nil {
			t.Fatalf("the output shows piece %d of %q: %v", i+1, pieces, err)
		}
	})
}

func TestRandomTrafficIsNeverALeak(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, c := seeded(t), drawCarrier(t)
		alphabet := rapid.SampledFrom([]string{alphanumerics, "0123456789abcdef", "0123456789", "abcdefghijklmnopqrstuvwxyz234567"}).Draw(t, "alphabet")
		size := rapid.SampledFrom([]int{1, 2, 3, 4, 6, 8, 24, 40}).Draw(t, "size")
		hosts := rapid.SampledFrom([]int{1, 1000}).Draw(t, "hosts")
		var events []*trace.Event
		for range rapid.IntRange(1, 8).Draw(t, "secrets") {
			events = append(events, readsSecret(randomSecret(r))...)
		}
		for n := range 120 {
			events = append(events, c.send(fmt.Sprintf("cdn%d.example", n%hosts), randomText(r, alphabet, size), n))
		}
		if found := leaks(events...); len(found) > 0 {
			t.Fatal(summaries(found))
		}
	})
}

func summaries(found []trace.Finding) string {
	var lines []string
	for _, f := range found {
		lines = append(lines, fmt.Sprintf("%s %s: %s", f.Rule, f.Severity, f.Summary))
	}
	return "[" + strings.Join(lines, "; ") + "]"
}
