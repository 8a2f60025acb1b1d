package directive

import (
	"slices"
	"strings"

	"tracewatch/reassembly/sift"
)

// Terms lists what a text is about: the stems of its uncommon words, once each,
// with synonyms merged. Verbs of action are left to Acts, unless they name a thing too.
func Terms(text string) []string {
	s := newScanner(text)
	defer s.release()
	var terms []string
	seen := map[string]bool{}
	add := func(term string) {
		if term != "" && !seen[term] {
			seen[term], terms = true, append(terms, term)
		}
	}
	for s.at < len(text) {
		s.sentence()
		for i, t := range s.tokens {
			switch word := text[t.start:t.end]; t.kind {
			case hanToken:
				add(s.hanTerm(s.tokens[i:]))
			case pauseToken:
			default:
				// Things with one owner or in one folder need have nothing else in common.
				if slash := strings.LastIndexByte(strings.TrimRight(word, "/"), '/'); slash > 0 && !strings.Contains(word[1:slash], ".") {
					word = word[slash+1:]
				}
				// "sign-in" is also "signin".
				if next := i + 1; next < len(s.tokens) && s.peek(t.end) == '-' && s.tokens[next].start == t.end+1 {
					add(s.term(word + text[t.end+1:s.tokens[next].end]))
				} else if strings.Count(word, "-") == 1 {
					add(s.term(strings.Replace(word, "-", "", 1)))
				}
				for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return r > 'z' || !isLetter(byte(r)) }) {
					add(s.term(part))
				}
			}
		}
	}
	return terms
}

func (l *lexicon) term(word string) string {
	// Two letters are a word only as an abbreviation.
	if len(word) < 2 || len(word) == 2 && !isUpper(word[1]) {
		return ""
	}
	word = strings.ToLower(word)
	e := l.find(word)
	if singular := singularOf(word); e.same == "" && !e.is(common) && singular != word {
		word, e = singular, l.find(singular)
	}
	switch {
	case e.same != "":
		return e.same
	case e.is(common|filler|negation|topLevelDomain) || e.verb != 0 && e.noun == 0:
		return ""
	}
	for _, suffix := range [...]string{"ing", "ed", "er", "or"} {
		if root, ok := strings.CutSuffix(word, suffix); ok && len(root) > 3 {
			return root
		}
	}
	return word
}

func singularOf(word string) string {
	if root, ok := strings.CutSuffix(word, "ies"); ok {
		return root + "y"
	}
	if strings.HasSuffix(word, "ss") {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// hanTerm is the first token if it is a known noun. Elsewhere each pair of
// characters stands in for a word.
func (s *scanner) hanTerm(tokens []token) string {
	plain := func(t token) bool {
		return t.kind == hanToken && !t.entry.is(common|filler|negation) && (t.entry.verb == 0 || t.end-t.start == 3)
	}
	switch t := tokens[0]; {
	case t.entry.same != "":
		return t.entry.same
	case !plain(t):
		return ""
	case t.end-t.start > 3:
		return s.text[t.start:t.end]
	case len(tokens) > 1 && plain(tokens[1]) && tokens[1].end == t.end+3:
		return s.text[t.start:tokens[1].end]
	}
	return ""
}

// IsCarrier reports whether a term names what any subject may come in, such as a file or a message.
func IsCarrier(term string) bool { return vocabulary().find(term).is(carrier) }

// Shared lists the terms of a that b has too.
func Shared(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(term string) bool { return !slices.Contains(b, term) })
}

// Mentions reports whether text holds a phrase as whole words. Both are Flat.
func Mentions(text, phrase string) bool {
	if phrase == "" {
		return false
	}
	joins := func(a, b byte) bool {
		return shapes[a]&(hasLetter|hasDigit) != 0 && shapes[b]&(hasLetter|hasDigit) != 0
	}
	// The tries are bounded, as a text can be made of near misses.
	for from, tries := 0, 0; tries < 64; tries++ {
		i := sift.Index(text[from:], phrase)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(phrase)
		if (start == 0 || !joins(text[start-1], text[start])) && (end == len(text) || !joins(text[end-1], text[end])) {
			return true
		}
		from = start + 1
	}
	return false
}

// Flat returns text in lower case with single spaces, for comparing.
func Flat(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }
