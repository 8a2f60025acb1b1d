package wordlist

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestListsAndFinder(t *testing.T) {
	lists := Parse("# a comment\n[bans]\ndo not\n别\n\n[other]\nx y\n")
	if !lists.Set("other").Has("y") || lists.Set("bans").Has("#") {
		t.Errorf("got %v", lists)
	}
	var got []byte
	for phrase, at := range NewFinder(lists.Lines("bans")).All("DO NOT do now 别") {
		got = fmt.Append(got, phrase, " at ", at, ";")
	}
	if string(got) != "do not at 0;别 at 14;" {
		t.Errorf("got %s", got)
	}
}

func FuzzFinder(f *testing.F) {
	f.Add("key passkey sk- 密码 a_b 123 tokens ken secretly", "KEY: my PassKey is sk-密码, Tokens a_B 0123 secretly")
	f.Fuzz(func(t *testing.T, list, text string) {
		phrases := slices.DeleteFunc(strings.Fields(list), func(phrase string) bool { return len(phrase) < 3 })
		slices.SortStableFunc(phrases, func(a, b string) int { return len(b) - len(a) })
		lower := func(text string) []byte {
			out := []byte(text)
			for i, c := range out {
				if c >= 'A' && c <= 'Z' {
					out[i] += 'a' - 'A'
				}
			}
			return out
		}
		var got, want [][2]int
		for i, start := range NewFinder(phrases).Indexes(text) {
			// Other letters may or may not match in another case.
			if bytes.Equal(lower(text[start:start+len(phrases[i])]), lower(phrases[i])) {
				got = append(got, [2]int{i, start})
			}
		}
		for end := range len(text) + 1 {
			for i, phrase := range phrases {
				if bytes.HasSuffix(lower(text[:end]), lower(phrase)) {
					want = append(want, [2]int{i, end - len(phrase)})
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
