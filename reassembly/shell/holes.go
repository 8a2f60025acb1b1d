package shell

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Words, variables, pipes and files are all plain strings here. Data that the
// script does not spell out is a hole in them: one private-use character that
// indexes flow.holes. So data flows wherever text is copied.
const (
	firstHole = 0xF0000
	maxHoles  = 0xFFFE
	// holeLead is the first byte of every hole in UTF-8.
	holeLead = 0xF3
)

type hole struct {
	// Source is zero for the output of a program that we cannot see into.
	Source
	shown string
}

func isHole(r rune) bool { return r >= firstHole && r < firstHole+maxHoles }

func hasHoles(text string) bool {
	return strings.IndexByte(text, holeLead) >= 0 && strings.ContainsFunc(text, isHole)
}

// withoutHoles keeps a script from forging holes.
func withoutHoles(text string) string {
	if !hasHoles(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if isHole(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

func (f *flow) hole(h hole) string {
	index, known := f.holeIndex[h]
	if !known {
		// The second half is kept for secrets, so that junk cannot crowd them out.
		if len(f.holes) == maxHoles || len(f.holes) >= maxHoles/2 && !h.Secret() {
			f.script.Partial = true
			return ""
		}
		index = len(f.holes)
		f.holes, f.holeIndex[h] = append(f.holes, h), index
	}
	return string(rune(firstHole + index))
}

func (f *flow) outputOf(name string) string { return f.hole(hole{shown: "$(" + name + ")"}) }

// holesIn yields each hole of text with its offset.
func (f *flow) holesIn(text string) iter.Seq2[int, hole] {
	return func(yield func(int, hole) bool) {
		if strings.IndexByte(text, holeLead) < 0 {
			return
		}
		for i, r := range text {
			if isHole(r) && int(r-firstHole) < len(f.holes) && !yield(i, f.holes[r-firstHole]) {
				return
			}
		}
	}
}

// fill replaces each hole.
func (f *flow) fill(text string, with func(hole) string) string {
	var out strings.Builder
	copied := 0
	for i, h := range f.holesIn(text) {
		out.WriteString(text[copied:i])
		out.WriteString(with(h))
		copied = i + utf8.RuneLen(firstHole)
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func (f *flow) show(text string) string {
	const longest = 64
	return f.fill(text, func(h hole) string {
		if len(h.shown) > longest {
			return "$(…)"
		}
		return h.shown
	})
}

func (f *flow) literal(text string) string { return f.fill(text, func(hole) string { return "" }) }

func (f *flow) sources(text string) []Source {
	var found []Source
	seen := map[Source]bool{}
	for _, h := range f.holesIn(text) {
		if h.Source != (Source{}) && !seen[h.Source] {
			found, seen[h.Source] = append(found, h.Source), true
		}
	}
	return found
}

// spend charges for one more copy of text. Once the budget is gone, only the
// first few secrets in it are passed on.
func (f *flow) spend(text string) string {
	const few = 8
	if f.budget -= len(text); f.budget >= 0 || len(text) <= few*utf8.UTFMax {
		return text
	}
	f.script.Partial = true
	var kept []string
	for i, h := range f.holesIn(text) {
		if mark := text[i : i+utf8.UTFMax]; len(kept) < few && !slices.Contains(kept, mark) && h.Secret() {
			kept = append(kept, mark)
		}
	}
	return strings.Join(kept, "")
}
