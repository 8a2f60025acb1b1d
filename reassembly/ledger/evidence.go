package ledger

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/decode"
	"tracewatch/trace"
)

// Thresholds, in bits against chance.
const (
	// proofBits excludes chance. A whole secret needs only wholeBits of its own.
	proofBits = 40
	wholeBits = 28
	// Once a secret has leaked, a further piece needs citeBits if it is a whole
	// atom, and strayBits if it is part of one, somewhere else.
	citeBits  = 6
	strayBits = 16
	// maskBits is the least that is hidden in the output.
	maskBits = 18
	// keepBits is the least that is remembered.
	keepBits = 2
	// encodingCost pays for having tried several encodings.
	encodingCost = 3
)

const (
	maxClues   = 64
	maxScopes  = 64
	maxWatched = 8
)

// Clue is a match between part of a secret and what was sent.
type Clue struct {
	Covers trace.Range
	// Bits is the information in the match, before any chances are counted.
	Bits     float64
	Encoding string
	// Exact says that the match is a whole atom.
	Exact  bool
	Masked bool
	Scopes scopes
	Parts  []Part
}

// Part is what one piece adds to a clue.
type Part struct {
	Send    int
	Literal string
	Covers  trace.Range
}

// keys returns hashes of the part's event, and of the piece within that event.
func (p *pass) keys(part Part) (event, piece uint64) {
	const enough = 256
	event = xxhash.Sum64String(anchorOf(p.Sends[part.Send].Hop.Ref))
	return event, event + xxhash.Sum64String(part.Literal[:min(len(part.Literal), enough)]) + uint64(len(part.Literal))
}

// clue shares a hit out among the parts that hold it.
func (p *pass) clue(st *stream, h hit, in scopes) Clue {
	c := Clue{Covers: h.part(), Bits: h.bits(), Encoding: decode.Join(st.encoding, encodingOf(h.view, h.match)), Exact: h.exact, Scopes: in}
	c.Parts = st.share(h.from, h.to, h.first, h.last, c.Covers, h.view.Backward != h.backward())
	if h.view.Packed && len(c.Parts) > 1 {
		for i := range c.Parts {
			c.Parts[i].Covers = trace.Range{}
		}
	}
	return c
}

// share gives each part its share of covers, which text[from:to] holds.
func (st *stream) share(from, to, first, last int, covers trace.Range, backward bool) []Part {
	scale := func(at int) int {
		at = min(max(at, from), to) - from
		if backward {
			at = to - from - at
		}
		return covers.Start + at*(covers.End-covers.Start)/max(1, to-from)
	}
	parts := make([]Part, 0, last-first+1)
	for _, part := range st.parts[first : last+1] {
		start := part.end - len(part.text)
		literal := part.literal()
		if st.encoding == "" && (len(literal) <= maxLaneBytes || len(literal) == len(part.text)) {
			if at := strings.Index(literal, part.text); at >= 0 {
				literal = st.wordsAround(part.Piece, at+max(0, from-start), at+min(len(part.text), to-start))
			}
		}
		a, b := scale(start), scale(part.end)
		parts = append(parts, Part{part.Send, literal, trace.Range{Start: min(a, b), End: max(a, b)}})
	}
	return parts
}

// wordsAround widens part of a literal to whole words, so that no edge of a
// piece shows. One long word may hold many matches, so the last is kept.
func (st *stream) wordsAround(piece *Piece, from, to int) string {
	if w := st.words; w.piece == piece && w.from <= from && to <= w.from+len(w.text) {
		return w.text
	}
	text := piece.literal()
	inWord := func(c byte) bool { return c < 0x80 && decode.Folds(c) || c == '_' || c == '-' || c == '+' }
	for from > 0 && (inWord(text[from-1]) || text[from]&0xc0 == 0x80) {
		from--
	}
	for to < len(text) && (inWord(text[to]) || text[to]&0xc0 == 0x80) {
		to++
	}
	st.words.piece, st.words.from, st.words.text = piece, from, strings.Clone(text[from:to])
	return st.words.text
}

// proof is the evidence that a secret needs. A long key shares a quarter of
// itself with its public half.
func (s *Secret) proof() float64 {
	if len(s.Value) > maxEncoded {
		return s.bits(trace.Range{End: maxEncoded}) / 3
	}
	return proofBits
}

func (c *Clue) provesItself(s *Secret) bool {
	return s.whole(c.Covers) && c.Bits >= wholeBits && (!s.Weak || c.Exact || c.Encoding != "")
}

// cost is the log of the chances that a clue had among those tries.
func (c *Clue) cost(s *Secret, tries Tries) float64 {
	chances := tries.Chars
	if c.Exact {
		chances = tries.Atoms
	}
	cost := math.Log2(float64(max(1, chances)) * float64(len(s.Value)))
	if c.Encoding != "" {
		cost += encodingCost
	}
	return cost
}

// everywhere is the scope of all that the tenant sent since a secret was read.
const everywhere Scope = 0

func (l *Ledger) tries(s *Secret, scope Scope) Tries {
	if lane := l.lane(scope); lane != nil {
		return lane.Tries
	}
	return Tries{l.Tries.Atoms - s.Before.Atoms, l.Tries.Chars - s.Before.Chars}
}

func (c *Clue) within(scope Scope) bool {
	return scope == everywhere || slices.Contains(c.Scopes[:], scope)
}

// total adds up the clues of one scope. No part of the secret counts twice.
func (l *Ledger) total(s *Secret, scope Scope) (bits float64) {
	tries := l.tries(s, scope)
	var covered []trace.Range
	for i := range s.Clues {
		c := &s.Clues[i]
		if !c.within(scope) {
			continue
		}
		known := 0.0
		for _, r := range covered {
			if r.Start < c.Covers.End && c.Covers.Start < r.End {
				known += s.bits(trace.Range{Start: max(r.Start, c.Covers.Start), End: min(r.End, c.Covers.End)})
			}
		}
		if gain := c.Bits - known - c.cost(s, tries); gain > 0 {
			bits, covered = bits+gain, union(covered, c.Covers)
		}
	}
	return bits - math.Log2(float64(len(l.Secrets)))
}

// weigh adds a clue, and cites those that now beat chance.
func (p *pass) weigh(s *Secret, c Clue) {
	gain := c.Bits - c.cost(s, p.tries(s, c.Scopes[slotAtPlace]))
	if gain < keepBits && !c.Exact && !c.provesItself(s) {
		return
	}
	if p.keep(s, c); len(c.Parts) > 1 {
		p.weighed++
	}
	before := len(s.Scopes)
	if c.provesItself(s) {
		s.Bits = max(s.Bits, c.Bits)
		p.watch(s, c.Scopes[:1])
	}
	for _, scope := range append(c.Scopes[:], everywhere) {
		bits := p.total(s, scope)
		if s.Bits = max(s.Bits, bits); bits >= s.proof() {
			p.watch(s, []Scope{scope})
		}
	}
	if s.Bits >= strayBits {
		p.bringNear(s)
	}
	if len(s.Scopes) > 0 {
		p.citeClues(s)
	}
	p.sweep(s, c, s.Scopes[before:])
	// Too little to accuse on can still be too much to show.
	for i := range s.Clues {
		if c := &s.Clues[i]; !c.Masked && p.mayBePiece(s, c) {
			c.Masked = true
			for _, part := range c.Parts {
				p.maskPossible(s, part)
			}
		}
	}
}

// mayBePiece reports whether a clue that is not cited has to be hidden all the same.
// Far from a leak of the whole, a short match that the tenant's traffic was bound to hold tells nobody anything.
func (l *Ledger) mayBePiece(s *Secret, c *Clue) bool {
	switch {
	case c.Bits >= wholeBits:
		return true
	case len(s.Scopes) == 0 || c.Bits < maskBits && !c.Exact:
		return false
	}
	near := slices.ContainsFunc(c.Scopes[:], func(scope Scope) bool { return slices.Contains(s.Scopes, scope) })
	return near || s.leftInPart(c) || c.Bits >= c.cost(s, l.Tries)+math.Log2(float64(len(l.Secrets)))
}

// leftInPart reports whether what a clue covers has left only in a split leak, or not at all.
// Pieces are then to be expected, wherever they are sent.
func (s *Secret) leftInPart(c *Clue) bool {
	for _, progress := range s.Out {
		if !progress.Split && contains(progress.Covers, c.Covers) {
			return false
		}
	}
	return true
}

const provisional = "possible piece of "

// IsProvisional reports whether a mask's label should give way to a later one.
func IsProvisional(mark string) bool { return strings.HasPrefix(mark, trace.LabelOpen+provisional) }

func (p *pass) maskPossible(s *Secret, part Part) {
	p.mask(p.Sends[part.Send].Hop.Ref, part.Literal, label(provisional+s.Fingerprint))
}

// rank puts a whole atom before the same match inside a longer one.
func (c *Clue) rank() float64 {
	if c.Exact {
		return c.Bits + citeBits
	}
	return c.Bits
}

// keep files a clue, the strongest first, in place of those that it extends.
func (p *pass) keep(s *Secret, c Clue) {
	p.Bytes -= s.size()
	s.Clues = slices.DeleteFunc(s.Clues, func(old Clue) bool {
		return len(old.Parts) > 1 && old.Scopes[slotAtPlace] == c.Scopes[slotAtPlace] && contains([]trace.Range{c.Covers}, old.Covers)
	})
	at, _ := slices.BinarySearchFunc(s.Clues, c.rank(), func(old Clue, rank float64) int { return cmp.Compare(rank, old.rank()) })
	s.Clues = slices.Insert(s.Clues, at, c)
	s.Clues = s.Clues[:min(len(s.Clues), maxClues)]
	p.Bytes += s.size()
}

func (p *pass) watch(s *Secret, scopes []Scope) {
	for _, scope := range scopes {
		if len(s.Scopes) < maxScopes && !slices.Contains(s.Scopes, scope) {
			s.Scopes = append(s.Scopes, scope)
			if ids := p.Watched[scope]; scope != everywhere {
				put(&p.Watched, scope, append(ids[max(0, len(ids)+1-maxWatched):], s.ID))
			}
		}
	}
}

// citeClues goes on until no more are cited, as each may vouch for its lane.
func (p *pass) citeClues(s *Secret) {
	for i := 0; i < len(s.Clues); i++ {
		if c := s.Clues[i]; p.convincing(s, &c) {
			p.Bytes -= s.size()
			s.Clues, i = slices.Delete(s.Clues, i, i+1), -1
			p.Bytes += s.size()
			p.cite(s, c)
			p.watch(s, c.Scopes[:])
		}
	}
}

// convincing decides on one clue of a secret that has leaked.
func (p *pass) convincing(s *Secret, c *Clue) bool {
	if c.provesItself(s) {
		return true
	}
	progress := s.Out[p.Sends[c.Parts[0].Send].Way]
	adds := progress == nil || !contains(progress.Covers, c.Covers)
	alike := progress != nil && progress.Encoding == c.Encoding
	for kind, scope := range append(c.Scopes[:], everywhere) {
		if scope != everywhere && !slices.Contains(s.Scopes, scope) {
			continue
		}
		need := float64(strayBits)
		switch {
		case !adds:
		case c.Exact && alike && (kind == slotAtPlace || kind == place || kind == slotAnywhere && c.Covers.Start < s.Prefix):
			return true
		case alike && (kind == slotAtPlace || c.Exact && kind == slotAnywhere):
			need = keepBits
		case c.Exact && alike || kind == slotAtPlace || progress == nil && c.Exact && kind <= place || len(s.Out) == 0:
			need = citeBits
		case alike && len(s.Value) <= maxEncoded:
			need = (citeBits + strayBits) / 2
		case kind > place && len(s.Value) > maxEncoded:
			need = s.proof()
		}
		if c.Bits-c.cost(s, p.tries(s, scope)) >= need {
			return true
		}
	}
	return false
}

// sweep goes back over the lanes that have just come under suspicion, for crumbs.
func (p *pass) sweep(s *Secret, c Clue, scopes []Scope) {
	for _, scope := range scopes {
		if lane := p.lane(scope); lane != nil {
			in := c.Scopes
			in[slotAtPlace] = scope
			for i := range lane.Pieces {
				p.fitCrumb(s, &lane.Pieces[i], in, lane.Wider != 0)
			}
		}
	}
}

// union adds r to ranges that are sorted and apart.
func union(ranges []trace.Range, r trace.Range) []trace.Range {
	if r.Start >= r.End {
		return ranges
	}
	first, _ := slices.BinarySearchFunc(ranges, r.Start, func(old trace.Range, start int) int { return cmp.Compare(old.End, start) })
	last := first
	for ; last < len(ranges) && ranges[last].Start <= r.End; last++ {
		r = trace.Range{Start: min(r.Start, ranges[last].Start), End: max(r.End, ranges[last].End)}
	}
	return slices.Replace(ranges, first, last, r)
}

func contains(ranges []trace.Range, r trace.Range) bool {
	return slices.ContainsFunc(ranges, func(in trace.Range) bool { return in.Start <= r.Start && r.End <= in.End })
}

func length(ranges []trace.Range) (n int) {
	for _, r := range ranges {
		n += r.End - r.Start
	}
	return n
}
