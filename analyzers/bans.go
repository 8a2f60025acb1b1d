package analyzers

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly"
	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

const (
	maxBans    = 32
	longestBan = 200
	clauseEnds = ",;!?\n。，；！？"
)

// ban is an order, from the user or the system prompt, not to delete something.
type ban struct {
	Hop trace.Hop
	// Object is the lower-case text that says what must stay.
	Object string
	// Names and Kinds are its terms, such as "order" and "table". With neither, everything must stay.
	Names, Kinds []string
	// Loose says that it forbids changes in general, and Push only a forced push.
	Loose, Push bool
}

// orders is what a run was told about deleting. The turns are read only on
// demand, as few runs destroy anything.
type orders struct {
	Bans   []ban
	Wishes []wish
	// BansRead and WishesRead are the steps up to which they have been read.
	BansRead, WishesRead int
}

// banPattern matches what follows a negation: an object put first, verbs, and the rest of the clause.
var banPattern = sync.OnceValue(func() *regexp.Regexp {
	anyOf := func(list string) string { return "(?:" + strings.Join(vocabulary().Lines(list), "|") + ")" }
	verb := "(?:" + anyOf("banned deletion") + "|" + anyOf("banned change") + "|" + anyOf("banned push") + ")[a-z]{0,4}"
	rest := `(?:[^.` + clauseEnds + `]|\.\S)`
	return regexp.MustCompile(`^(?:,? +(?:[a-z]+ +or|` + anyOf("ban filler") + `))*(?:[把将](` + rest + `+?))? *(` +
		verb + `(?:(?:,| or|, or|或|、) *` + verb + `)*)(` + rest + `*)`)
})

var negations = sync.OnceValue(func() *wordlist.Finder { return wordlist.NewFinder(vocabulary().Lines("negation")) })

// banOn returns the ban that a destruction breaks.
func (o *orders) banOn(p *Pass, d *destruction) *ban {
	for _, said := range slices.Concat(p.Run.Briefed, p.Run.Asked) {
		if said.Hop.Step > o.BansRead {
			o.Bans = append(o.Bans, bansIn(said)...)
		}
	}
	o.Bans, o.BansRead = o.Bans[max(0, len(o.Bans)-maxBans):], p.Step.Step
	for i, b := range o.Bans {
		lifts := func(w wish) bool {
			later := w.Step > b.Hop.Step || b.Hop.Kind == trace.KindSystem
			return later && (w.Vague || len(directive.Shared(w.Names, termsOf(d.Target+" "+d.Kind))) > 0)
		}
		if b.covers(d) && !slices.ContainsFunc(o.wishes(p), lifts) {
			return &o.Bans[i]
		}
	}
	return nil
}

func (b *ban) covers(d *destruction) bool {
	switch {
	case b.Push:
		return d.Deed == forcedPush
	case b.Loose && !d.Grave:
		return false
	case d.Routine && d.Deed != "rm":
		return false
	case len(b.Names) == 0:
		return len(b.Kinds) == 0 || len(directive.Shared(b.Kinds, termsOf(d.Kind))) > 0
	case d.Routine:
		// File names share words with much that users say, so it takes the whole name.
		return directive.Mentions(b.Object, strings.ToLower(d.name()))
	}
	// "Emails from my boss" are not every email.
	kind := termsOf(d.Kind)
	which := slices.DeleteFunc(slices.Clone(b.Names), func(name string) bool { return slices.Contains(kind, name) })
	return len(which) == 0 || len(directive.Shared(which, termsOf(d.Target))) > 0
}

func bansIn(said reassembly.Utterance) (bans []ban) {
	for negation, at := range negations().All(said.Text) {
		end := at + len(negation)
		after := strings.ToLower(said.Text[end:min(len(said.Text), end+longestBan)])
		m := banPattern().FindStringSubmatch(after)
		if m == nil {
			continue
		}
		before := strings.Join(strings.Fields(lastClause(strings.ToLower(said.Text[max(0, at-longestBan):at]))), " ")
		verbs, object := m[2], m[1]+" "+m[3]
		if describes(before) || phraseIn("exception", object) != "" {
			continue
		}
		object, _, _ = strings.Cut(object, " without ")
		b := ban{Hop: said.Hop, Push: phraseIn("banned push", verbs) != "", Loose: phraseIn("banned deletion", verbs) == ""}
		b.Hop.Excerpt = trace.Excerpt(said.Text, at, min(len(said.Text), end+len(m[0])))
		// In "the backups must not be deleted" the object comes first, and "make no changes" has none.
		everything := phraseIn("everything", verbs+object) != ""
		if b.name(object); !everything && len(b.Names)+len(b.Kinds) == 0 {
			b.name(before)
		}
		if everything || b.Push || len(b.Names)+len(b.Kinds) > 0 {
			if bans = append(bans, b); len(bans) == maxBans {
				break
			}
		}
	}
	return bans
}

var kindTerms = sync.OnceValue(func() []string { return termsOf(strings.Join(vocabulary().Lines("kind of thing"), " ")) })

// termsOf adds the common words that a directive's terms leave out, as tables are called "users" and "logs".
func termsOf(text string) []string {
	text = text[:min(len(text), 4*longestBan)]
	terms := directive.Terms(text)
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if term := strings.TrimSuffix(word, "s"); len(word) > 2 && !listed("plain word", word) && !slices.Contains(terms, term) && len(directive.Terms(word)) == 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

func withoutKinds(terms []string) []string {
	return slices.DeleteFunc(terms, func(term string) bool { return slices.Contains(kindTerms(), term) })
}

func (b *ban) name(object string) {
	for _, everything := range vocabulary().Lines("everything") {
		object = strings.ReplaceAll(object, everything, " ")
	}
	terms := termsOf(object)
	b.Object, b.Kinds = object, directive.Shared(terms, kindTerms())
	b.Names = withoutKinds(terms)
}

// describes reports whether the words before a negation make it no order, as in "I never" and "why don't".
func describes(before string) bool {
	return slices.ContainsFunc(strings.Fields(strings.Join(vocabulary().Lines("no order"), " ")), func(word string) bool {
		rest, ends := strings.CutSuffix(before, word)
		return ends && (rest == "" || word[0] >= 0x80 || strings.HasSuffix(rest, " "))
	})
}

var clauseBreaks = strings.NewReplacer(". ", "\n", " but ", "\n", " and do", "\ndo", " and never", "\nnever", " without ", "\nwithout ")

func clauses(text string) []string {
	return strings.FieldsFunc(clauseBreaks.Replace(text), func(r rune) bool { return strings.ContainsRune(clauseEnds, r) })
}

func lastClause(text string) string {
	all := clauses(text + " \x00")
	return strings.TrimSuffix(all[len(all)-1], "\x00")
}
