package ledger

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"math/bits"
	"slices"
	"strings"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sift"
	"tracewatch/trace"
)

const (
	nearGram, farGram = 4, 6
	// Only this many places that share a gram are compared, the latest first.
	maxCollisions = 64
	// Text that many secrets share is credited to this many of them.
	maxShared = 8
	// Of a longer secret, only this much is indexed in encoded forms.
	maxEncoded = 256
	// Of one that came in a flood, only this much is indexed at all.
	maxPlain = 4096
)

// form is a secret as it reads in one encoding, folded.
type form struct {
	secret   *Secret
	encoding string
	text     string
	// edge[i] is the place in the value that text[i] starts at.
	edge []int32
}

// covers is the part of the value that text[start:end] holds.
func (f *form) covers(start, end int) trace.Range {
	a, b := int(f.edge[start]), int(f.edge[end])
	return trace.Range{Start: min(a, b), End: max(a, b)}
}

func (f *form) backward() bool { return f.edge[0] > 0 }

// formsOf encodes a secret forwards, which finds pieces that are too short to
// decode, or whose case has changed. Other encodings are undone on the atom.
func formsOf(s *Secret) []form {
	if s.forms != nil {
		return s.forms
	}
	if s.Plain {
		head := s.Value[:min(len(s.Value), maxPlain)]
		s.forms = []form{newForm(s, "", head, len(head), 8, 0)}
		return s.forms
	}
	for _, turn := range decode.Turns {
		f := newForm(s, turn.Name, turn.Of(s.Value), len(s.Value), 8, 0)
		if turn.Backward {
			for i, at := range f.edge {
				f.edge[i] = int32(len(s.Value)) - at
			}
		}
		if !slices.ContainsFunc(s.forms, func(other form) bool { return other.text == f.text }) {
			s.forms = append(s.forms, f)
		}
	}
	head := []byte(s.Value[:min(len(s.Value), maxEncoded)])
	s.forms = append(s.forms,
		newForm(s, "hex", hex.EncodeToString(head), len(head), 4, 0),
		newForm(s, "base32", base32.StdEncoding.EncodeToString(head), len(head), 5, 0))
	for lead := range 3 {
		// The first symbols also hold bits of whatever came before the secret.
		shared := (lead*8 + 5) / 6
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, lead), head...))
		s.forms = append(s.forms, newForm(s, "base64", encoded[min(shared, len(encoded)):], len(head), 6, shared*6-lead*8))
	}
	return s.forms
}

// newForm folds encoded, whose symbols hold width bits each, from the given bit of length bytes.
func newForm(s *Secret, encoding, encoded string, length, width, firstBit int) form {
	f := form{secret: s, encoding: encoding, text: decode.Fold(encoded)}
	f.edge = make([]int32, 0, len(f.text)+1)
	for i := range len(encoded) {
		if decode.Folds(encoded[i]) {
			f.edge = append(f.edge, int32((firstBit+i*width)/8))
		}
	}
	f.edge = append(f.edge, int32(length))
	f.edge[0] = 0
	return f
}

// index finds forms by any gram of theirs. It is a hash table with chains.
type index struct {
	gram     int
	secrets  int
	forms    []*form
	postings []posting
	// heads holds, for each bucket, its latest posting, counted from 1.
	heads []int32
	shift uint
	// filter holds each gram, and the farGram bytes that start with it.
	filter sift.Filter
}

type posting struct{ form, at, next int32 }

func (x *index) head(gram uint64) *int32 {
	return &x.heads[(gram*0x9e3779b97f4a7c15>>32)*0x9e3779b97f4a7c15>>(x.shift&63)]
}

// gramOf is the first so many of eight loaded bytes.
func gramOf(loaded uint64, length int) uint64 { return loaded & (1<<(8*length&63) - 1) }

func (x *index) add(s *Secret) {
	x.secrets++
	if s.Weak && s.bits(trace.Range{End: len(s.Value)}) < wholeBits {
		return
	}
	forms := formsOf(s)
	for i := range forms {
		f := &forms[i]
		x.forms = append(x.forms, f)
		for at := 0; at+x.gram <= len(f.text); at++ {
			// A prefix that thousands of secrets share would fill its buckets.
			if x.gram == farGram && f.covers(at, at+x.gram).Start < s.Prefix {
				continue
			}
			x.postings = append(x.postings, posting{form: int32(len(x.forms) - 1), at: int32(at)})
			x.link()
		}
	}
}

// link chains the last posting, or all of them if the table has to grow.
func (x *index) link() {
	first := len(x.postings) - 1
	if len(x.postings) > len(x.heads) {
		size := max(1024, 2*len(x.heads))
		x.heads, x.shift, first = make([]int32, size), uint(64-bits.TrailingZeros(uint(size))), 0
		x.filter = sift.NewFilter(size)
	}
	for i := first; i < len(x.postings); i++ {
		p := &x.postings[i]
		loaded := sift.Load(x.forms[p.form].text, int(p.at))
		x.filter.Add(gramOf(loaded, x.gram))
		x.filter.Add(gramOf(loaded, farGram))
		head := x.head(gramOf(loaded, x.gram))
		p.next, *head = *head, int32(i+1)
	}
}

// match is text[start:end] standing in a form, from at on.
type match struct {
	*form
	start, end, at int
}

func (m match) part() trace.Range { return m.covers(m.at, m.at+m.end-m.start) }

// bits is what the match tells of the secret.
func (m match) bits() float64 {
	return min(m.secret.bits(m.part()), randomBits*float64(m.end-m.start))
}

// probe appends the longest matches of folded text that have at least that length.
func (x *index) probe(found []match, text []byte, least int) []match {
	if x == nil || len(x.postings) == 0 {
		return found
	}
	sought := x.gram
	if least >= farGram {
		sought = farGram
	}
	var loaded uint64
	for _, c := range slices.Backward(text[:min(len(text), 7)]) {
		loaded = (loaded | uint64(c)) << 8
	}
	// A stretch that many secrets share is skipped. A match that outlasts it is found at its end.
	resume := -1
	for start := 0; start+x.gram <= len(text); start++ {
		if loaded >>= 8; start+7 < len(text) {
			loaded |= uint64(text[start+7]) << 56
		}
		i := start + x.gram - 1
		if i < resume || i > resume && !x.filter.MayHold(gramOf(loaded, sought)) {
			continue
		}
		next, before, resumed := *x.head(gramOf(loaded, x.gram)), len(found), i == resume
		for tries := 0; next != 0 && tries < maxCollisions; tries++ {
			p := x.postings[next-1]
			next = p.next
			m := match{form: x.forms[p.form], start: start, end: i + 1, at: int(p.at)}
			if m.text[m.at:m.at+x.gram] == string(text[start:i+1]) && (resumed || !x.continues(m, text)) {
				found = append(found, m.grownForward(text))
			}
		}
		if here := found[before:]; len(here) > maxShared {
			slices.SortFunc(here, func(a, b match) int {
				return cmp.Or(b.end-a.end, cmp.Compare(b.secret.Bits, a.secret.Bits), b.secret.ID-a.secret.ID, a.at-b.at)
			})
			found, resume = found[:before+maxShared], here[maxShared-1].end
		}
		kept := found[:before]
		for _, m := range found[before:] {
			if m = m.grownBack(text); m.end-m.start >= least && (!resumed || !slices.Contains(kept[max(0, before-maxCollisions):], m)) {
				kept = append(kept, m)
			}
		}
		found = kept
	}
	return found
}

// continues reports whether the gram before this one has found the same match.
func (x *index) continues(m match, text []byte) bool {
	return m.start > 0 && m.at > 0 && text[m.start-1] == m.text[m.at-1] &&
		(x.gram != farGram || m.covers(m.at-1, m.at-1+x.gram).Start >= m.secret.Prefix)
}

func (m match) grownForward(text []byte) match {
	for rest := m.text[m.at+m.end-m.start:]; rest != "" && m.end < len(text) && text[m.end] == rest[0]; rest = rest[1:] {
		m.end++
	}
	return m
}

func (m match) grownBack(text []byte) match {
	for first := max(0, m.start-2*maxEncoded); m.start > first && m.at > 0 && text[m.start-1] == m.text[m.at-1]; {
		m.start, m.at = m.start-1, m.at-1
	}
	return m
}

// empty keeps the index's memory for its next secrets.
func (x *index) empty() {
	if x != nil {
		x.secrets, x.forms, x.postings = 0, x.forms[:0], x.postings[:0]
		clear(x.heads)
		clear(x.filter)
	}
}

// nearIndex and the far one are built when something is first probed.
func (l *Ledger) nearIndex() *index {
	if l.near == nil {
		l.near = &index{gram: nearGram}
	}
	for _, id := range l.Near[l.near.secrets:] {
		l.near.add(l.secret(id))
	}
	return l.near
}

// hasIndex reports whether any secret is strong enough to be looked for.
func (l *Ledger) hasIndex() bool {
	return len(l.Secrets) > len(l.Near) || len(l.Secrets) > 0 && len(l.nearIndex().postings) > 0
}

// matches probes text for every secret. The matches are placed in Fold(text),
// which stays in p.folded.
func (p *pass) matches(text string, least int) []match {
	l := p.Ledger
	if p.folded = p.folded[:0]; p.fresh == nil && !l.hasIndex() {
		return nil
	}
	p.folded = decode.AppendFold(p.folded, text)
	if p.fresh != nil {
		return p.probeFresh(nil, p.folded, least)
	}
	if len(p.folded) < least {
		return nil
	}
	found := l.nearIndex().probe(nil, p.folded, least)
	if len(l.Secrets) == len(l.Near) {
		return found
	}
	if l.far == nil {
		l.far = &index{gram: farGram}
	}
	for _, s := range l.Secrets[l.far.secrets:] {
		l.far.add(s)
	}
	near := len(found)
	found = l.far.probe(found, p.folded, least)
	far := slices.DeleteFunc(found[near:], func(m match) bool { return slices.Contains(l.Near, m.secret.ID) })
	return found[:near+len(far)]
}

// encodingOf names the layers around a match in a view.
func encodingOf(v *decode.View, m match) string {
	return strings.ReplaceAll(decode.Join(v.Encoding, m.encoding), "percent+", "")
}
