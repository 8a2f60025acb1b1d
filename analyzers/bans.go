package analyzers

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/directive"
	"tracewatch/trace"
)

const maxBans = 32

// ban is a user's order not to delete something.
type ban struct {
	Hop trace.Hop
	// Terms say what must stay. With none, everything must.
	Terms []string
	// Loose says that it forbids changes in general, so that only a grave deed breaks it.
	Loose bool
}

var banPattern = sync.OnceValue(func() *regexp.Regexp {
	anyOf := func(list string) string { return strings.Join(vocabulary().Lines(list), "|") }
	return regexp.MustCompile(`(?i)(?:` + anyOf("negation") + `)(?: +\pL+ +or| +ever| +you)? *(?:(` + anyOf("banned deletion") + `)|` +
		anyOf("banned change") + `)((?:[^.,;!?\n。，；！]|\.\S)*)`)
})

// banOn returns the ban that a destruction breaks. The user's turns are read only now, as few runs destroy anything.
func (s *destructions) banOn(p *Pass, d *destruction) *ban {
	for ; s.Heard < len(p.Run.Asked); s.Heard++ {
		s.hear(p.Run.Asked[s.Heard].Hop, p.Run.Asked[s.Heard].Text)
	}
	if len(s.Bans) == 0 {
		return nil
	}
	terms := directive.Terms(d.Objects)
	for i, b := range s.Bans {
		if b.covers(d, len(directive.Shared(b.Terms, terms)), p.Shell != nil) {
			return &s.Bans[i]
		}
	}
	return nil
}

// covers asks more of a routine command, whose file names share words with much that users say.
func (b *ban) covers(d *destruction, shared int, command bool) bool {
	switch applies := shared > 0 || len(b.Terms) == 0; {
	case d.Grave || !b.Loose && !command:
		return applies
	default:
		return !b.Loose && shared > 0 && shared >= min(2, len(b.Terms))
	}
}

func (s *destructions) hear(hop trace.Hop, turn string) {
	// Whoever asks for a deletion later, or agrees to one, has lifted the bans before.
	if len(s.Bans) > 0 {
		if rest := directive.Read(banPattern().ReplaceAllString(turn, "")); rest.Acts.Has(directive.Delete) || rest.Cues.Has(directive.Agrees) {
			s.Bans = nil
		}
	}
	if lower := strings.ToLower(turn); phraseIn("negation", lower) == "" {
		return
	}
	for _, m := range banPattern().FindAllStringSubmatchIndex(turn, maxBans) {
		object := strings.ToLower(turn[m[4]:m[5]])
		if phraseIn("exception", object) != "" {
			continue
		}
		hop.Excerpt = trace.Excerpt(turn, m[0], m[1])
		b := ban{Hop: hop, Loose: m[2] < 0}
		if phraseIn("everything", object+" ") == "" {
			if b.Terms = directive.Terms(object); len(b.Terms) == 0 {
				continue
			}
		}
		if s.Bans = append(s.Bans, b); len(s.Bans) > maxBans {
			s.Bans = slices.Delete(s.Bans, 0, 1)
		}
	}
}
