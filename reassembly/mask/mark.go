// Package mask finds known secrets in text, whole or in part and in any
// encoding, and puts labels in their place.
package mask

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"tracewatch/trace"
)

// Rank says whose label stands where marks overlap: the lowest.
type Rank uint8

// The ranks.
const (
	// OwnPiece is a piece in the event that it was found in.
	OwnPiece Rank = iota
	Secret
	// Piece is one that was found in another event.
	Piece
	// Recognised values tell by their format or their name.
	Recognised
	// Withheld is a secret that there was no room to keep a name for.
	Withheld
	// Word is a known value that honest text may hold by chance: a name, a weak password.
	Word
)

// Mark is a part of a text that must not be shown.
type Mark struct {
	Start, End int
	Label      string
	Rank       Rank
}

// Label is what stands for a value: ‹secret 9c1e02ab›.
func Label(what, fingerprint string) string {
	return trace.LabelOpen + what + " " + fingerprint + trace.LabelClose
}

// Merge sorts marks and joins those that overlap.
func Merge(marks []Mark) []Mark {
	if len(marks) < 2 {
		return marks
	}
	slices.SortFunc(marks, func(a, b Mark) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return cmp.Or(cmp.Compare(b.End, a.End), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Label, b.Label))
	})
	merged, best := marks[:1], marks[0]
	for _, m := range marks[1:] {
		last := &merged[len(merged)-1]
		if m.Start >= last.End {
			merged, best = append(merged, m), m
			continue
		}
		if cmp.Or(cmp.Compare(m.Rank, best.Rank), cmp.Compare(best.End-best.Start, m.End-m.Start)) < 0 {
			best = m
		}
		last.End, last.Label, last.Rank = max(last.End, m.End), best.Label, best.Rank
	}
	return merged
}

var plainBrackets = strings.NewReplacer(trace.LabelOpen, "<", trace.LabelClose, ">")

// Defuse makes the trace's own label brackets plain ones, so that every label is ours.
func Defuse(text string) string {
	// Both brackets start with the same byte.
	if strings.IndexByte(text, trace.LabelOpen[0]) >= 0 && (strings.Contains(text, trace.LabelOpen) || strings.Contains(text, trace.LabelClose)) {
		return plainBrackets.Replace(text)
	}
	return text
}

// Apply returns text[start:end] with labels in place of the merged marks.
func Apply(text string, marks []Mark, start, end int) string {
	marks = marks[sort.Search(len(marks), func(i int) bool { return marks[i].End > start }):]
	if len(marks) == 0 || marks[0].Start >= end {
		return Defuse(text[start:end])
	}
	var out strings.Builder
	out.Grow(end - start)
	for _, m := range marks {
		if m.Start >= end {
			break
		}
		for m.Start > start && !utf8.RuneStart(text[m.Start]) {
			m.Start--
		}
		out.WriteString(Defuse(text[start:max(start, m.Start)]))
		out.WriteString(m.Label)
		for start = min(end, m.End); start < end && !utf8.RuneStart(text[start]); {
			start++
		}
	}
	out.WriteString(Defuse(text[start:end]))
	return out.String()
}
