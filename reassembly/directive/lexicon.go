// Package directive finds the sentences of a text that ask for something, in
// English and Chinese, with the values that they name and the way that they ask.
// It keeps no state.
package directive

import (
	_ "embed"
	"math/bits"
	"strings"
	"sync"

	"tracewatch/reassembly/sift"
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

// The lexicon is probed once for each word of each text, so it is a flat and
// sparse table. A free slot has no key, and holds unknown.
type lexicon [1 << lexiconBits]slot

type slot struct {
	key   uint64
	entry *entry
}

const lexiconBits = 14

// firstBytes[n] keeps that many bytes of two loaded words.
var firstBytes = func() (masks [17][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(0, n-8)) - 1}
	}
	return masks
}()

// mixKey adds the first n of sixteen bytes to a key, ignoring the case of ASCII letters.
func mixKey(key, first, second uint64, n int) uint64 {
	first, second = first|^first>>2&(0x20*sift.Each), second|^second>>2&(0x20*sift.Each)
	high, low := bits.Mul64(first&firstBytes[n][0]^0x9e3779b97f4a7c15, second&firstBytes[n][1]^0xc2b2ae3d27d4eb4f^key)
	return high ^ low
}

// keyOf is the key of text[start:end]. Given the text around it, it loads whole words.
func keyOf(text string, start, end int) (key uint64) {
	for ; start < end; start += 16 {
		key = mixKey(key, sift.Load(text, start), sift.Load(text, start+8), min(16, end-start))
	}
	return key
}

// slot returns where a key is, or else where it would go.
func (l *lexicon) slot(key uint64) *slot {
	for i := key >> (64 - lexiconBits); ; i++ {
		// One test for both, as whether a word is known cannot be predicted.
		if s := &l[i%(1<<lexiconBits)]; min(s.key^key, s.key) == 0 {
			return s
		}
	}
}

func (l *lexicon) find(word string) *entry { return l.slot(keyOf(word, 0, len(word))).entry }

func (l *lexicon) add(word string) *entry {
	key := keyOf(word, 0, len(word))
	s := l.slot(key)
	if s.key == 0 {
		*s = slot{key, &entry{}}
	}
	return s.entry
}

var vocabulary = sync.OnceValue(func() *lexicon {
	l, words := new(lexicon), wordlist.Parse(wordsFile)
	for i := range l {
		l[i].entry = unknown
	}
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
