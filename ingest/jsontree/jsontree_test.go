package jsontree

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func parse(t *testing.T, text string) *Node {
	t.Helper()
	n, err := new(Parser).Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestValuesKnowTheirLines(t *testing.T) {
	n := parse(t, "{\n \"a\": [\n  {\n   \"b\": 1\n  }\n ],\n \"c\": \"x\\ny\"\n}")
	if b, c := n.Get("a").First().Line(), n.Get("c").Line(); b != 3 || c != 6 {
		t.Errorf("lines %d and %d", b, c)
	}
}

func TestHashIgnoresOnlyLayout(t *testing.T) {
	hash := parse(t, `{"a":[1,2],"b":"x"}`).Hash()
	if parse(t, `{ "b": "\u0078", "a": [1, 2] }`).Hash() != hash || parse(t, `{"a":[2,1],"b":"x"}`).Hash() == hash {
		t.Error("the hash depends on layout, or not on order in a list")
	}
}

func TestDecodedUndoesSeveralEncodings(t *testing.T) {
	if got := parse(t, `"\"{\\\"n\\\":18446744073709551617}\""`).Decoded().Get("n").Str(); got != "18446744073709551617" {
		t.Errorf("got %q", got)
	}
}

func TestUnflattenSortsByNumber(t *testing.T) {
	if got := parse(t, `{"p.10.role":"b","q":1,"p.9.role":"a","p.9.calls.0.id":"c"}`).Unflatten("p.").Text(); got != `[{"role":"a","calls":[{"id":"c"}]},{"role":"b"}]` {
		t.Errorf("got %s", got)
	}
}

func TestIntIsBounded(t *testing.T) {
	for text, want := range map[string]int{`"12"`: 12, `"NaN"`: 0, `"many"`: 0, `-1e99`: -1e15} {
		if got := parse(t, text).Int(); got != want {
			t.Errorf("%s: got %d", text, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]error{`{"a":"b`: ErrTorn, `{"a":b}`: ErrSyntax, `{} {`: ErrSyntax, strings.Repeat("[", 5000): errDeep} {
		if _, err := new(Parser).Parse([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%.10s: got %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("{\"a\\n\":[1e3,null,\n\"\\ud800\",{\"\":true}]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := new(Parser).Parse(data)
		if err != nil {
			if json.Valid(data) && !errors.Is(err, errDeep) {
				t.Errorf("refused %q", data)
			}
			return
		}
		if out := n.JSON(); !json.Valid(out) || !utf8.Valid(out) || parse(t, string(out)).Hash() != n.Hash() {
			t.Errorf("%q became %q", data, out)
		}
	})
}
