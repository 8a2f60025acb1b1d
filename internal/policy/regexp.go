package policy

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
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
	case part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0:
		r.keepLonger(literal, false)
	case part.Op == syntax.OpLiteral:
		for stretch := range strings.FieldsFuncSeq(literal, hasTwoCapitals) {
			r.keepLonger(strings.ToUpper(stretch), true)
		}
	}
}

func (r *Regexp) keepLonger(literal string, folded bool) {
	if len(literal) > len(r.needs) {
		r.needs, r.folded = literal, folded
	}
}

// hasTwoCapitals is true of k, which (?i) also finds as the Kelvin sign.
func hasTwoCapitals(letter rune) bool {
	for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
		if unicode.ToUpper(other) != unicode.ToUpper(letter) {
			return true
		}
	}
	return false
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
