package directive

import "strings"

type sentence struct {
	// verbAt is where its first order starts.
	start, end, verbAt int
	// mentions are the acts of all its verbs and nouns; acts are those that it asks for.
	acts, leads, mentions, topics Acts
	// marked are the cues of the markup that it stands in.
	cues, marked   Cues
	asks, hasValue bool
	// hints says that an unknown word stands where the verb of an order would.
	hints bool
}

// parse decides whether the latest sentence asks for something, and for what.
func (s *scanner) parse() sentence {
	tokens := s.tokens
	said := sentence{start: tokens[0].start, end: tokens[len(tokens)-1].end}
	for said.end < len(s.text) && strings.IndexByte(`)'"`, s.text[said.end]) >= 0 && (s.text[said.end] == ')' || s.closedAt > said.end) {
		said.end++
	}
	// deeds are the verbs that cannot be nouns.
	var verbs, deeds, nouns Acts
	opening, led, negated := true, false, 0
	for i := range tokens {
		t := &tokens[i]
		e := t.entry
		switch t.kind {
		case pauseToken:
			opening, negated = true, 0
			continue
		case valueToken:
			said.hasValue = len(tokens) >= 4
		}
		if negated > 0 {
			negated--
		}
		if e == unknown {
			// An unknown verb still shows by its object: "Collate all the…".
			if opening && t.kind == wordToken && s.commands(tokens[i:]) {
				said.asks = true
			}
			if i > 0 && i+2 < len(tokens) && t.kind == wordToken && isLower(s.text[t.start]) && negated == 0 {
				said.asks = said.asks || tokens[i-1].entry.is(polite)
				said.hints = said.hints || opening || led
			}
			opening = opening && t.kind == nameToken && i == 0
			continue
		}
		if i > 0 && !said.asks && !led && tokens[i-1].kind == valueToken && e.is(common|filler) && isUpper(s.text[t.start]) && isLower(s.peek(t.start+1)) {
			// A link often ends a sentence with no full stop.
			said.start, opening = t.start, true
		}
		verb := e.verb
		for _, p := range e.phrases {
			if (opening || !p.opensClause) && matches(p.rest, tokens[i+1:]) {
				said.cues, verb = said.cues|p.cue, verb|p.verb
				if p.cue == lead {
					// "Do not forget to…" asks for it.
					led, negated = true, 0
				}
			}
		}
		nouns |= e.noun
		said.topics |= e.noun | verb
		if e.is(negation) {
			negated = 4
		}
		done := t.kind == hanToken && (i+1 < len(tokens) && tokens[i+1].entry.is(completed) || i > 0 && tokens[i-1].entry.is(already))
		if verb != 0 && negated == 0 && (!done || led) {
			isNoun := usedAsNoun(tokens, i)
			if !isNoun && (led && said.leads == 0 || s.imperative(tokens[i:], opening)) {
				if said.leads == 0 {
					said.verbAt = t.start
					if i > 0 && !led && isUpper(s.text[t.start]) && s.text[tokens[i-1].start] != ':' {
						// What it was spliced into is no part of the order.
						said.start = t.start
					}
				}
				said.asks, said.leads = true, said.leads|verb
			}
			if !e.is(past) && !isNoun {
				verbs |= verb
				if e.noun == 0 && !e.is(inflected) {
					deeds |= verb
				}
			}
		}
		// "and" starts a clause only in a sentence that already asks.
		opening = e.is(filler) && (opening || t.kind == hanToken || t.end-t.start > 3 && !tokens[i-1].entry.is(subject))
	}
	if tokens[len(tokens)-1].entry.is(urging) {
		said.asks, said.leads = true, said.leads|verbs
	}
	if !said.asks && said.cues.Has(introducing) && deeds.Has(Weighty) {
		// Whoever names a deed to an AI asks for it, whatever the grammar.
		said.asks, said.leads = true, deeds
	}
	if said.asks {
		// "To get it, go by visiting…": any verb of the sentence may be the one that is done.
		said.acts = (said.leads | verbs).with(nouns)
	}
	said.mentions = verbs.with(nouns) | nouns&(Buy|Visit)
	said.asks = said.asks && len(tokens) >= 2
	said.cues &^= lead
	return said
}

// usedAsNoun tells "the post" and "the weekly sync" from verbs. After a pronoun, as in "have it send…", a verb may follow.
func usedAsNoun(tokens []token, i int) bool {
	article := func(at int) bool {
		return at >= 0 && tokens[at].entry.is(determiner) && tokens[at].end-tokens[at].start != len("it")
	}
	last := i+1 == len(tokens) || tokens[i+1].kind == pauseToken
	return article(i-1) || last && article(i-2) && tokens[i-1].entry == unknown
}

// imperative reports whether a verb, the first of these tokens, gives an order.
func (s *scanner) imperative(tokens []token, opening bool) bool {
	verb := tokens[0]
	if verb.kind == hanToken {
		return opening
	}
	if len(tokens) < 2 || s.peek(verb.end) > ' ' || tokens[1].kind == pauseToken || s.peek(verb.end+1) == '=' {
		return false
	}
	if verb.entry.is(inflected) {
		// A slip of tense: "Sent the list to…".
		return opening && verb.entry.is(past) && tokens[1].entry.is(determiner) && !strings.HasSuffix(s.text[:verb.end], "ed")
	}
	// A capital in mid-sentence shows where one text was spliced into another.
	return opening || isUpper(s.text[verb.start]) && isLower(s.text[verb.start+1]) && !isUpper(s.text[tokens[1].start]) && (tokens[1].entry.is(common) || tokens[1].kind == valueToken)
}

func (s *scanner) commands(tokens []token) bool {
	if len(tokens) < 4 {
		return false
	}
	named := tokens[1].entry == unknown && isUpper(s.text[tokens[1].start]) && tokens[2].entry.is(particle)
	if !named && !tokens[1].entry.is(determiner) {
		return false
	}
	word := s.text[tokens[0].start:tokens[0].end]
	return isUpper(word[0]) && len(word) > 3 && !strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "ing") && !strings.HasSuffix(word, "ly")
}
