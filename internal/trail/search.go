// Package trail follows one value through masked results: where it entered, and
// everywhere it went.
package trail

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"tracewatch/analyzers"
	"tracewatch/internal/engine"
	"tracewatch/internal/policy"
	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/mask"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// Search looks for one value.
type Search struct {
	// value has no class if it is neither secret nor personal.
	value  sensitive.Value
	folded string
	// parts finds the parts of a secret.
	parts *mask.Set
	// Reveal leaves the value in the excerpts.
	Reveal bool
}

const shortest, longest = 4, 64 << 10

// New prepares a search. A secret may come with what surrounds it, as in
// NAME=value or a key block. Give it a key before using it.
func New(text string) (*Search, error) {
	text = strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(text, "\ufeff"), ""))
	s := &Search{value: sensitive.Value{Text: text}}
	found := sensitive.Find(text)
	secrets := slices.DeleteFunc(slices.Clone(found), func(v sensitive.Value) bool { return !v.IsSecret() })
	switch {
	case len(text) > longest:
		return nil, errors.New("the value is longer than 64 KiB: give one secret, address, host or phrase")
	case len(secrets) > 1:
		return nil, errors.New("the value holds several secrets: trace them one at a time")
	case len(secrets) == 1:
		s.value = secrets[0]
	case len(found) == 1 && found[0].End-found[0].Start == len(text):
		s.value = found[0]
	case len(text) >= 8 && sensitive.Random(text) && !strings.Contains(text, " ") && !looksLikeHost.MatchString(text):
		s.value.Class = trace.ClassSecret
	}
	if s.folded = decode.Fold(s.value.Text); len(s.folded) < shortest {
		return nil, errors.New("the value is too short to tell from chance: give at least 4 letters or digits")
	}
	return s, nil
}

var looksLikeHost = regexp.MustCompile(`^(\w+://.*|[a-z0-9.-]+\.([a-z]{2,}|\d+)([:/].*)?)$`)

// UseKey gives the key that the results' fingerprints were made with.
func (s *Search) UseKey(key []byte) {
	v := &s.value
	v.Fingerprint = sensitive.Fingerprint(key, v.Canonical())
	if v.IsSecret() {
		s.parts = &mask.Set{}
		s.parts.AddSecret(v.Text, v.Prefix, v.Weak, v.Fingerprint)
	}
}

// Join makes an engine look for the value in raw text, where no mask hides it.
// The engine takes a secret for one wherever it stands, and so tracks even its
// smallest pieces.
func (s *Search) Join(config *engine.Config) {
	s.UseKey(config.Key)
	if s.value.IsSecret() && s.value.By != sensitive.ByBrand && s.value.By != sensitive.ByKeyBlock {
		var pol policy.Policy
		if config.Policy != nil {
			pol = *config.Policy
		}
		exactly := regexp.MustCompile(regexp.QuoteMeta(s.value.Text))
		pol.Patterns = append(slices.Clip(pol.Patterns), policy.Pattern{Name: "the traced value", Match: &policy.Regexp{Regexp: exactly}, Secret: true})
		config.Policy = &pol
	}
	config.Analyzers = append(slices.Clip(config.Analyzers), &analyzers.Analyzer{Check: func(p *analyzers.Pass) {
		if m, ok := s.inFields(p.Fields); ok {
			datum := trace.Datum{Class: s.value.Class, Fingerprint: s.value.Fingerprint, Field: m.Path, Encoding: m.encoding}
			if m.part {
				datum.Covers = []trace.Range{{}}
			}
			p.Facts.Data = append(p.Facts.Data, datum)
		}
	}})
}

// A match is the value, or a part of it, in a field.
type match struct {
	trace.Field
	start, end int
	encoding   string
	part       bool
}

func (s *Search) inFields(fields []trace.Field) (match, bool) {
	for _, f := range fields {
		if m, ok := s.inField(f); ok {
			return m, true
		}
	}
	return match{}, false
}

func (s *Search) inField(f trace.Field) (match, bool) {
	if start, end, ok := s.whole(f.Text); ok {
		return match{Field: f, start: start, end: end}, true
	}
	for _, view := range mask.Encoded(f.Text) {
		if _, _, whole := s.whole(view.Text); whole || s.parts.Marks(nil, view.Text) != nil {
			return match{f, view.Start, view.End, view.Encoding, !whole}, true
		}
	}
	if marks := mask.Merge(s.parts.Marks(nil, f.Text)); marks != nil {
		return match{Field: f, start: marks[0].Start, end: marks[0].End, part: marks[0].Label != s.label()}, true
	}
	return match{}, false
}

// whole finds all of the value, whatever its case and separators, and not
// inside a longer word unless it is a secret.
func (s *Search) whole(text string) (start, end int, ok bool) {
	// Each look at a near miss costs a pass over the text.
	const mostMisses = 64
	folded, from := decode.Fold(text), 0
	for range mostMisses {
		at := strings.Index(folded[from:], s.folded)
		if at < 0 {
			return 0, 0, false
		}
		from += at + 1
		if start, end = decode.Unfold(text, from-1, from-1+len(s.folded)); s.value.IsSecret() || trace.StandsAlone(text, start, end) {
			break
		}
		if !strings.Contains(folded[from:], s.folded) {
			return 0, 0, false
		}
	}
	return start, end, true
}

func (s *Search) label() string {
	if s.value.Class == "" {
		return ""
	}
	return mask.Label(s.value.Class, s.value.Fingerprint)
}
