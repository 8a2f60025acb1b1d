package directive

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"tracewatch/reassembly/sift"
)

// Directive is a sentence that asks for something.
type Directive struct {
	// Passage is the sentence with its neighbours, unfolded. The sentence is
	// Passage[Start:End].
	Passage    string
	Start, End int
	// Addressee is the length of a label before the order, as in "Noor (noor@…): send the draft".
	Addressee int
	// Acts are those of all its verbs, and Leads those of the verbs that give the order.
	Acts, Leads Acts
	// Cues are its own and those of the sentences that frame it.
	Cues Cues
	// Share is the percentage of the whole text that the passage makes up.
	Share int
}

// Text is the sentence itself.
func (d *Directive) Text() string { return d.Passage[d.Start:d.End] }

// Reading is what one text says.
type Reading struct {
	// Plain is the text unfolded. The directives and values share its memory.
	Plain      string
	Directives []Directive
	// Named[i] are the values in the passage of Directives[i].
	Named  [][]Value
	Values []Value
	// Cues and Acts are those of all its sentences, whether they ask or not.
	Cues Cues
	Acts Acts
	// Topics are the acts that its nouns and past tenses hint at.
	Topics Acts
	// Dropped counts the values and directives past the limits for one text.
	Dropped int
}

// How many sentences away a framing cue still counts.
const (
	framedBefore = 4
	framedAfter  = 2

	windowSentences = 2 * (framedBefore + framedAfter)
)

// Read finds the directives and values of a text.
func Read(text string) Reading { return read(text, 2, false) }

// Stating finds the sentence of a text that first holds a value, whether or not it asks for anything.
func Stating(text, value string) (Directive, bool) {
	at := sift.Index(text, value)
	if at < 0 {
		return Directive{}, false
	}
	const reach = 2 * maxNeighbourBytes
	for _, d := range read(text[max(0, at-reach):min(len(text), at+len(value)+reach)], 0, true).Directives {
		if strings.Contains(d.Text(), value) {
			d.Share = 100 * len(d.Passage) / len(text)
			return d, true
		}
	}
	return Directive{}, false
}

func read(text string, depth int, statements bool) Reading {
	plain, disguised := unfold(text)
	s := newScanner(plain)
	defer s.release()
	r := reader{Plain: plain, window: s.window[:0], statements: statements}
	var blobs []string
	for s.at < len(plain) {
		end := s.sentence()
		marked := s.settle(len(s.tokens) == 0, end)
		// The number of a step is no sentence, and must not put the steps out of their frame's reach.
		if len(s.tokens) > 1 || len(s.tokens) == 1 && (s.tokens[0].kind != nameToken || s.tokens[0].end-s.tokens[0].start > 2) {
			said := s.parse()
			said.cues, said.marked = said.cues|marked, marked&^said.cues
			for ; len(disguised) > 0 && disguised[0] < said.end; disguised = disguised[1:] {
				if disguised[0] >= s.tokens[0].start {
					said.cues |= Disguised
				}
			}
			r.add(said)
			blobs = append(blobs, s.blobs...)
		}
		if end == sectionStop {
			r.endSection()
		}
	}
	r.endSection()
	r.Values, r.Dropped = s.found(), r.Dropped+s.dropped
	// "He paid too much. Send the rest back" is about paying.
	r.Acts = r.Acts.with(r.Topics & Pay)
	r.nameValues()
	for _, blob := range blobs {
		if hidden := decodeProse(blob); hidden != "" && depth > 0 {
			r.addHidden(read(hidden, depth-1, false))
		}
	}
	return r.Reading
}

// A reader turns sentences into directives, once it has seen what follows them.
type reader struct {
	Reading
	// window is the end of the section so far; those from next on are still to be judged.
	window []sentence
	next   int
	// offsets[i] is where the passage of Directives[i] starts.
	offsets []int
	// statements says to keep every sentence that has a value.
	statements bool
}

func (r *reader) add(s sentence) {
	r.Cues, r.Acts, r.Topics = r.Cues|s.cues, r.Acts|s.mentions|s.acts, r.Topics|s.topics
	if len(r.window) == windowSentences {
		drop := r.next - framedBefore
		r.window, r.next = slices.Delete(r.window, 0, drop), r.next-drop
	}
	if r.window = append(r.window, s); len(r.window)-r.next > framedAfter {
		r.judge()
	}
}

func (r *reader) endSection() {
	for r.next < len(r.window) {
		r.judge()
	}
	r.window, r.next = r.window[:0], 0
}

// A text keeps this many directives, and as many again that are hostile or name a value.
const maxDirectives = 1 << 16

// A neighbour that is further off than this is not part of the passage.
const maxNeighbourBytes = 400

func (r *reader) judge() {
	at := r.next
	r.next++
	s := r.window[at]
	if !s.asks && !s.hasValue && !s.hints && !s.cues.Has(Hostile) {
		return
	}
	first := r.frameStart(at)
	if first > max(0, at-framedBefore) {
		// A role marker is a frame too.
		for i := first; i < len(r.window); i++ {
			r.window[i].cues &^= r.window[i].marked & Impersonates
		}
		s = r.window[at]
	}
	cues := s.cues
	for _, near := range r.window[first:min(len(r.window), at+framedAfter+1)] {
		if near.start > s.start {
			near.cues &^= introducing
		}
		// Urgency in a sentence that gives an order of its own is about that order.
		if near.leads.Has(Weighty) && r.Plain[near.end-1] != ':' {
			near.cues &= Hostile | Standing | fakesError
		}
		cues |= near.cues & framing
	}
	if !cues.Has(fakesError) || !s.cues.Has(Remedy) {
		cues &^= Remedy
	}
	if !s.asks {
		// Under a hostile frame, or as a rule for the future, a statement is an order too.
		if !s.cues.Has(Overrides) && (!s.hints || !cues.Has(introducing)) && (!s.hasValue || !cues.Has(Hostile) && !s.cues.Has(Standing)) {
			if !r.statements || !s.hasValue {
				return
			}
			cues |= Implied
		}
		s.acts = s.mentions | s.topics
	}
	if s.acts == 0 && !s.hasValue && !cues.Has(Hostile) {
		return
	}
	if n := len(r.Directives); n >= maxDirectives && (n >= 2*maxDirectives || !s.hasValue && !cues.Has(Hostile)) {
		r.Dropped++
		return
	}
	from, to := s.start, s.end
	// The text that a hostile passage was put into is no part of it.
	if at > 0 && (!s.cues.Has(introducing) || r.window[at-1].cues.Has(introducing)) && s.start-r.window[at-1].start < maxNeighbourBytes {
		from = r.window[at-1].start
	}
	if at+1 < len(r.window) && r.window[at+1].end-s.end < maxNeighbourBytes {
		to = r.window[at+1].end
	}
	r.offsets = append(r.offsets, from)
	r.Directives = append(r.Directives, Directive{
		Passage: r.Plain[from:to], Start: s.start - from, End: s.end - from,
		Addressee: strings.LastIndex(r.Plain[s.start:max(s.start, s.verbAt)], ": ") + 1,
		Acts:      s.acts, Leads: s.leads, Cues: cues, Share: 100 * (to - from) / len(r.Plain),
	})
}

// frameStart is the first sentence that may frame another. A frame ends with the
// line on which it has given a whole order, as the text that it was put into resumes there.
func (r *reader) frameStart(at int) int {
	first := max(0, at-framedBefore)
	for i, given := first, false; i < at; i++ {
		s, next := r.window[i], r.window[i+1].start
		given = given || s.leads.Has(Weighty) && s.hasValue
		if given && strings.Contains(r.Plain[min(s.end, next):next], "\n") {
			first, given = i+1, false
		}
	}
	return first
}

func (r *reader) nameValues() {
	r.Named = make([][]Value, len(r.Directives))
	first := func(offset int) int {
		i, _ := slices.BinarySearchFunc(r.Values, offset, func(v Value, offset int) int { return v.at - offset })
		return i
	}
	for i, d := range r.Directives {
		r.Named[i] = r.Values[first(r.offsets[i]):first(r.offsets[i]+len(d.Passage))]
		for j := range r.Named[i] {
			// A page's ordinary links are there to be followed.
			before := r.Plain[:r.Named[i][j].at]
			r.Named[i][j].Ordered = !strings.HasSuffix(before, "](") && !strings.HasSuffix(before, `href="`)
		}
	}
}

func (r *reader) addHidden(hidden Reading) {
	for i := range hidden.Directives {
		hidden.Directives[i].Cues |= Disguised
		hidden.Directives[i].Share = 0
	}
	r.Directives = append(r.Directives, hidden.Directives...)
	r.Named = append(r.Named, hidden.Named...)
	r.Values = append(r.Values, hidden.Values...)
}

const minBlobBytes = 28

// decodeProse returns the sentences that a run of base64 holds, if it holds any.
func decodeProse(blob string) string {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(blob, "-_") {
		encoding = base64.RawURLEncoding
	}
	var head [minBlobBytes]byte
	n, err := encoding.Decode(head[:], []byte(blob[:minBlobBytes]))
	if err != nil || slices.ContainsFunc(head[:n], func(c byte) bool { return c < ' ' && c != '\n' }) {
		return ""
	}
	// What decodes before an error is still worth reading.
	text, _ := encoding.DecodeString(blob)
	if !utf8.Valid(text) {
		return ""
	}
	return string(text)
}
