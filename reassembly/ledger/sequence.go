package ledger

import (
	"slices"
	"sort"
	"strings"

	"tracewatch/reassembly/atoms"
)

// sequence is one guess at how a lane's pieces join up.
type sequence struct {
	pieces []Piece
	// newest indexes the piece that has just come. So many before it are unread too.
	newest, unread int
	// cut returns what counts of a piece, or false where the sequence breaks
	// off. Nil takes each piece whole.
	cut cutter
	// encoding is what cut undoes.
	encoding string
	// shuffled says that a counter shows the pieces to be out of place.
	shuffled bool
	// flipped says that cut also reverses each piece.
	flipped bool
}

// stream is the end of a sequence, joined.
type stream struct {
	text  string
	parts []part
	// The parts from oldest to newest have not been read in a stream before.
	oldest, newest int
	encoding       string
	// all says that the sequence has no more.
	all bool
	// words is the last result of wordsAround.
	words struct {
		piece *Piece
		from  int
		text  string
	}
}

// part is one piece of a stream, which ends at end in its text.
type part struct {
	*Piece
	text string
	end  int
}

func (s sequence) text(i int) (string, bool) {
	if s.cut == nil {
		return s.pieces[i].Text, true
	}
	return s.cut(i)
}

// tail joins the newest piece, what follows it, and about size bytes before it.
func (p *pass) tail(s sequence, size int) *stream {
	st := &p.stream
	*st = stream{encoding: s.encoding, all: true, parts: p.parts[:0]}
	total := 0
	for i := range slices.Backward(s.pieces) {
		text, ok := s.text(i)
		if !ok || size <= 0 {
			st.all = !ok
			break
		}
		if total += len(text); i < s.newest-s.unread {
			size -= len(text)
			st.oldest++
		}
		if i < s.newest {
			st.newest++
		}
		st.parts = append(st.parts, part{Piece: &s.pieces[i], text: text})
	}
	slices.Reverse(st.parts)
	var joined strings.Builder
	joined.Grow(total)
	for i := range st.parts {
		joined.WriteString(st.parts[i].text)
		st.parts[i].end = joined.Len()
	}
	st.text, p.parts = joined.String(), st.parts
	return st
}

// between returns the parts that hold text[from:to]. A decoded range is a
// little blurred, so a part that it only grazes is left out.
func (st *stream) between(from, to int, blurred bool) (first, last int) {
	first = sort.Search(len(st.parts)-1, func(i int) bool { return st.parts[i].end > from })
	last = sort.Search(len(st.parts)-1, func(i int) bool { return st.parts[i].end >= to })
	if p := st.parts[first]; blurred && first < last && p.end-from == 1 && len(p.text) > 2 {
		first++
	}
	return first, max(first, last)
}

// numbered returns the pieces that a counter puts in one unbroken row with the
// newest. It returns nil if they came in that order, or it does not number them.
func numbered(pieces []Piece, counter atoms.Counter) (row []Piece, newest int) {
	if inOrder(pieces, counter) {
		return nil, 0
	}
	found := latestNumbers(make([]numberedPiece, 0, maxLanePieces), pieces, counter)
	// It counts pieces, or else characters.
	follows := func(a, b numberedPiece) bool {
		step := b.number() - a.number()
		return step == 1 || step > 0 && step == len(pieces[a.at()].Text)
	}
	own := found[0]
	// Most numbers count nothing, and that shows without sorting them.
	neighbour := func(of, but numberedPiece) int {
		return slices.IndexFunc(found, func(p numberedPiece) bool { return p != but && (follows(p, of) || follows(of, p)) })
	}
	if next := neighbour(own, own); next < 0 || neighbour(own, found[next]) < 0 && neighbour(found[next], own) < 0 {
		return nil, 0
	}
	slices.Sort(found)
	newest = slices.Index(found, own)
	first, end := newest, newest+1
	for first > 0 && follows(found[first-1], found[first]) {
		first--
	}
	for end < len(found) && follows(found[end-1], found[end]) {
		end++
	}
	if end-first < 3 {
		return nil, 0
	}
	for _, p := range found[first:end] {
		// Decoded here, the lane keeps the result.
		pieces[p.at()].wholeViews()
		row = append(row, pieces[p.at()])
	}
	return row, newest - first
}

// numberedPiece is a counter's value and then the place of its piece, so that it sorts by value.
type numberedPiece uint32

func numberedAt(c atoms.Counter, at int) numberedPiece { return numberedPiece(c.Value()<<16 | at) }
func (p numberedPiece) number() int                    { return int(p >> 16) }
func (p numberedPiece) at() int                        { return int(uint16(p)) }

// latestNumbers appends the newest piece and then the latest of each other
// number, back to where the counter started afresh.
func latestNumbers(found []numberedPiece, pieces []Piece, counter atoms.Counter) []numberedPiece {
	const mostRetries = 3
	var taken [1 << 16 / 64]uint64
	last := len(pieces) - 1
	for i, retries := last, 0; i >= 0 && retries <= mostRetries; i-- {
		c, ok := counter, true
		if i < last {
			c, ok = pieces[i].counter(counter.Slot())
		}
		if !ok {
			continue
		}
		n := c.Value()
		if word, bit := &taken[n/64], uint64(1)<<(n%64); *word&bit == 0 {
			*word, found = *word|bit, append(found, numberedAt(c, i))
			continue
		}
		later := found[slices.IndexFunc(found, func(p numberedPiece) bool { return p.number() == n })]
		if retries++; pieces[later.at()].Text != pieces[i].Text {
			break
		}
	}
	return found
}

func inOrder(pieces []Piece, counter atoms.Counter) bool {
	const enough = 8
	for i := len(pieces) - 2; i >= max(0, len(pieces)-enough); i-- {
		before, ok := pieces[i].counter(counter.Slot())
		if !ok || before > counter {
			return false
		}
		counter = before
	}
	return true
}

func (p *Piece) counter(slot atoms.Counter) (atoms.Counter, bool) {
	if p.firstCounter != 0 && p.firstCounter.Slot() == slot {
		return p.firstCounter, true
	}
	for _, c := range p.Counters {
		if c.Slot() == slot {
			return c, true
		}
	}
	return 0, false
}
