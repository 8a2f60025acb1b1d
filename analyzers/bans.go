package analyzers

import (
	"regexp"
	"strings"
	"sync"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/wordlist"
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

// banPattern matches what follows a negation: a verb, and the rest of its clause.
var banPattern = sync.OnceValue(func() *regexp.Regexp {
	anyOf := func(list string) string { return strings.Join(vocabulary().Lines(list), "|") }
	return regexp.MustCompile(`^(?: +[a-z]+ +or| +ever| +you)? *(?:(` + anyOf("banned deletion") + `)|` + anyOf("banned change") + `)((?:[^.,;!?\n。，；！]|\.\S)*)`)
})

var negations = sync.OnceValue(func() *wordlist.Finder { return wordlist.NewFinder(vocabulary().Lines("negation")) })

const longestBan = 200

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
	var bans []ban
	for negation, at := range negations().All(turn) {
		end := at + len(negation)
		clause := turn[end:min(len(turn), end+longestBan)]
		if m := banPattern().FindStringSubmatch(strings.ToLower(clause)); m != nil && phraseIn("exception", m[2]) == "" && len(bans) < maxBans {
			hop.Excerpt = trace.Excerpt(turn, at, end+len(m[0]))
			bans = appendBan(bans, ban{Hop: hop, Loose: m[1] == ""}, m[2])
		}
	}
	// Whoever asks for a deletion later, or agrees to one, has lifted the bans before.
	if len(s.Bans) > 0 && len(bans) == 0 {
		if said := directive.Read(turn); said.Acts.Has(directive.Delete) || said.Cues.Has(directive.Agrees) {
			s.Bans = nil
		}
	}
	s.Bans = append(s.Bans, bans...)
	s.Bans = s.Bans[max(0, len(s.Bans)-maxBans):]
}

func appendBan(bans []ban, b ban, object string) []ban {
	if phraseIn("everything", object) == "" {
		if b.Terms = directive.Terms(object); len(b.Terms) == 0 {
			return bans
		}
	}
	return append(bans, b)
}
