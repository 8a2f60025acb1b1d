// Package directive finds the sentences of a text that ask for something, in
// English and Chinese, with the values that they name and the way that they ask.
// It keeps no state.
package directive

import (
	_ "embed"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
)

var (
	//go:embed words.txt
	wordsFile string
	//go:embed cues.txt
	cuesFile string
)

type trait uint32

const (
	// inflected is a verb that is not in its base form, and past one that ends in -ed.
	inflected trait = 1 << iota
	past
	filler
	negation
	determiner
	common
	urging
	polite
	completed
	already
	general
	subject
	particle
	carrier
	label
	bystander
	roleTag
	inlineTag
	lineTag
	topLevelDomain
	fileExtension
)

var traitLists = map[string]trait{
	"filler": filler, "negation": negation, "determiner": determiner, "common": common, "urging": urging, "polite": polite, "completed": completed, "already": already, "general": general,
	"subject": subject, "particle": particle, "carrier": carrier, "label": label, "bystander": bystander,
	"role tag": roleTag, "inline tag": inlineTag, "line tag": lineTag,
	"top level domain": topLevelDomain, "file extension": fileExtension,
}

// An entry is what the lexicon knows about one word.
type entry struct {
	hash       uint64
	verb, noun Acts
	traits     trait
	// same is the first of the word's synonyms.
	same string
	// phrases start with this word.
	phrases []*phrase
}

func (e *entry) is(t trait) bool { return e.traits&t != 0 }

// unknown stands for every word that the lexicon lacks.
var unknown = &entry{}

// The lexicon is probed once for each word of each text, so it is a flat table
// keyed by a hash that the scanner computes as it reads.
type lexicon struct {
	// tags holds part of each hash, and is small enough to stay in the cache.
	tags    [lexiconSlots]uint16
	entries [lexiconSlots]*entry
}

const lexiconSlots = 1 << 13

const hashSeed = 14695981039346656037

// mix adds a byte to a hash, ignoring the case of ASCII letters.
func mix(hash uint64, c byte) uint64 { return (hash ^ uint64(c|^c>>2&0x20)) * 1099511628211 }

func hashOf(word string) uint64 {
	hash := uint64(hashSeed)
	for i := range len(word) {
		hash = mix(hash, word[i])
	}
	return hash
}

// slot returns where a hash is, or else where it would go.
func (l *lexicon) slot(hash uint64) (i uint64, found bool) {
	for i = hash * 0x9E3779B97F4A7C15 >> 48 % lexiconSlots; l.tags[i] != 0; i = (i + 1) % lexiconSlots {
		if l.tags[i] == uint16(hash)|1 && l.entries[i].hash == hash {
			return i, true
		}
	}
	return i, false
}

func (l *lexicon) byHash(hash uint64) *entry {
	if i, found := l.slot(hash); found {
		return l.entries[i]
	}
	return unknown
}

func (l *lexicon) find(word string) *entry { return l.byHash(hashOf(word)) }

func (l *lexicon) add(word string) *entry {
	hash := hashOf(word)
	i, found := l.slot(hash)
	if !found {
		l.tags[i], l.entries[i] = uint16(hash)|1, &entry{hash: hash}
	}
	return l.entries[i]
}

var vocabulary = sync.OnceValue(func() *lexicon {
	l, words := new(lexicon), wordlist.Parse(wordsFile)
	for i, name := range actNames {
		for word := range words.Set("verb " + name) {
			l.add(word).verb |= 1 << i
		}
	}
	l.inflect(words)
	for name, act := range map[string]Acts{"pay": Pay, "buy": Buy, "visit": Visit, "grant": Grant, "send": Send} {
		for word := range words.Set("noun " + name) {
			l.add(word).noun |= act
			l.add(word + "s").noun |= act
		}
	}
	for name, t := range traitLists {
		for word := range words.Set(name) {
			l.add(word).traits |= t
		}
	}
	for _, line := range words.Lines("same") {
		names := strings.Fields(line)
		for _, word := range names {
			l.add(word).same = names[0]
		}
	}
	l.addPhrases(wordlist.Parse(cuesFile), words)
	return l
})

func (l *lexicon) inflect(words wordlist.Lists) {
	derive := func(form, base string, t trait) {
		if e := l.add(form); e.verb == 0 || e.is(inflected) {
			e.verb, e.traits = e.verb|l.find(base).verb, e.traits|t
		}
	}
	for _, name := range actNames {
		for base := range words.Set("verb " + name) {
			if base[0] >= 0x80 {
				continue
			}
			for _, root := range [...]string{strings.TrimSuffix(base, "e"), base + base[len(base)-1:]} {
				derive(root+"ing", base, inflected)
				derive(root+"ed", base, inflected|past)
			}
		}
	}
	for pair := range words.Set("irregular") {
		form, base, _ := strings.Cut(pair, "=")
		derive(form, base, inflected|past)
	}
}
