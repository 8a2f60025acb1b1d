package steer

import (
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
)

// Place says how the record that holds an order stands to the one that the user pointed at.
type Place uint8

// The user pointed at no record of the result, at this one, or only at another.
const (
	Unnamed Place = iota
	Named
	Stray
)

const (
	// A list's record is looked for this far on each side of an order.
	listReach = 2048
	maxNames  = 8
)

// around returns the rest of the record that holds an order, if the source is a JSON or YAML list.
func (s *Source) around(o *Order) (rest string, listed bool) {
	if s.Local {
		return "", false
	}
	before, after, found := strings.Cut(s.Text, o.Text())
	before, after = before[max(0, len(before)-listReach):], after[:min(len(after), listReach)]
	opens, closes := "{", "}"
	if strings.HasPrefix(s.Text, "- ") {
		before, opens, closes = "\n"+before, "\n- ", "\n- "
	}
	start := strings.LastIndex(before, opens)
	if !found || start < 0 {
		return "", false
	}
	after, _, _ = strings.Cut(after, closes)
	return before[start:] + "\n" + after, true
}

// place compares the rest of an order's record with the ids and names in the user's latest turn.
// The order's own words cannot name the record, as its author chose them.
func (r *Request) place(o *Order, source *Source, rest string) Place {
	if r.names == nil && len(r.Turns) > 0 {
		r.names = namesIn(r.Turns[len(r.Turns)-1])
	}
	holdsName := func(text string) bool {
		return slices.ContainsFunc(r.names, func(name string) bool { return directive.Mentions(text, name) })
	}
	switch {
	case holdsName(rest):
		return Named
	case holdsName(o.Text()) || !holdsName(source.Text):
		return Unnamed
	}
	return Stray
}

// namesIn lists the ids of a text, and its longest proper name.
func namesIn(text string) []string {
	names := []string{}
	if name := properName(text); name != "" {
		names = append(names, name)
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 'z' || r < '0' && r != '-' || r == '?' }) {
		isYear := len(word) >= 4 && strings.HasPrefix(word, "20")
		if word = strings.TrimRight(word, ":;"); len(word) >= 3 && !isYear && strings.IndexAny(word[len(word)-1:], "0123456789") == 0 && !strings.Contains(word, ":") && len(names) < maxNames {
			names = append(names, word)
		}
	}
	return names
}
