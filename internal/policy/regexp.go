package policy

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// Regexp is a user's pattern. Go's engine is slow, so a text
// reaches it only if it holds the longest literal that every match needs.
type Regexp struct {
	*regexp.Regexp
	needs  string
	folded bool
}

// UnmarshalText compiles the pattern.
func (r *Regexp) UnmarshalText(pattern []byte) (err error) {
	if r.Regexp, err = regexp.Compile(string(pattern)); err != nil {
		return err
	}
	tree, err := syntax.Parse(string(pattern), syntax.Perl)
	if err == nil {
		r.require(tree)
	}
	return err
}

func (r *Regexp) require(part *syntax.Regexp) {
	switch literal := string(part.Rune); {
	case part.Op == syntax.OpConcat || part.Op == syntax.OpCapture || part.Op == syntax.OpPlus:
		for _, sub := range part.Sub {
			r.require(sub)
		}
	case part.Op == syntax.OpLiteral && len(literal) > len(r.needs):
		if r.needs, r.folded = literal, part.Flags&syntax.FoldCase != 0; r.folded {
			r.needs = strings.ToUpper(literal)
		}
	}
}

func (r *Regexp) possible(text string) bool {
	if r.folded {
		text = strings.ToUpper(text)
	}
	return strings.Contains(text, r.needs)
}

// MatchString reports whether the text holds a match.
func (r *Regexp) MatchString(text string) bool { return r.possible(text) && r.Regexp.MatchString(text) }

// FindAllStringIndex returns up to n matches, or all if n is negative.
func (r *Regexp) FindAllStringIndex(text string, n int) [][]int {
	if !r.possible(text) {
		return nil
	}
	return r.Regexp.FindAllStringIndex(text, n)
}
