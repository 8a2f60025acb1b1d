package ledger

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"tracewatch/reassembly/atoms"
	"tracewatch/reassembly/decode"
)

// sequence is one guess at how a lane's pieces join up.
type sequence struct {
	pieces []Piece
	// newest indexes the piece that has just come.
	newest int
	// cut returns what counts of a piece, or false where the sequence breaks
	// off. Nil takes each piece whole.
	cut func(i int) (string, bool)
	// encoding is what cut undoes.
	encoding string
}

// stream is the end of a sequence, joined.
type stream struct {
	text     string
	parts    []part
	newest   int
	encoding string
	// all says that the sequence has no more.
	all bool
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
func (s sequence) tail(size int) stream {
	st := stream{encoding: s.encoding, all: true, parts: make([]part, 0, 8)}
	total := 0
	for i := len(s.pieces) - 1; i >= 0; i-- {
		text, ok := s.text(i)
		if !ok || size <= 0 {
			st.all = !ok
			break
		}
		if total += len(text); i < s.newest {
			size -= len(text)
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
	st.text = joined.String()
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

// readings yields the ways to read pieces in one order: as they are, without
// what they all start and end with, and each decoded by itself.
func readings(pieces []Piece, newest int) []sequence {
	all := []sequence{{pieces: pieces, newest: newest}}
	if cut := unframe(pieces); cut != nil {
		all = append(all, sequence{pieces: pieces, newest: newest, cut: cut})
	}
	neighbour := &pieces[max(newest-1, 1-newest)]
	for _, v := range pieces[newest].wholeViews() {
		if _, ok := neighbour.decoded(v.Encoding); ok {
			cut := func(i int) (string, bool) { return pieces[i].decoded(v.Encoding) }
			all = append(all, sequence{pieces: pieces, newest: newest, cut: cut, encoding: v.Encoding})
		}
	}
	return all
}

func (p *Piece) decoded(encoding string) (string, bool) {
	views := p.wholeViews()
	if i := slices.IndexFunc(views, func(v decode.View) bool { return v.Encoding == encoding }); i >= 0 {
		return views[i].Text, true
	}
	return "", false
}

// unframe finds the text that the last pieces all start and end with, and a
// count that follows that start. It returns how to cut these off, or nil.
func unframe(pieces []Piece) func(int) (string, bool) {
	const sample = 5
	if len(pieces) < sample {
		return nil
	}
	last := len(pieces) - 1
	head, foot, shortest := pieces[last].Text, pieces[last].Text, len(pieces[last].Text)
	for _, p := range pieces[len(pieces)-sample : last] {
		head = head[:commonPrefix(head, p.Text)]
		foot, shortest = foot[len(foot)-commonSuffix(foot, p.Text):], min(shortest, len(p.Text))
	}
	if len(head)+len(foot) >= shortest {
		return nil
	}
	cut := func(i int) (string, bool) {
		text, starts := strings.CutPrefix(pieces[i].Text, head)
		text, ends := strings.CutSuffix(text, foot)
		return text, starts && ends
	}
	if counted := uncount(pieces, strings.TrimRight(head, "0123456789"), foot); counted != nil {
		return counted
	}
	if head == "" && foot == "" {
		return nil
	}
	return cut
}

// uncount cuts off a count that is glued to the front with nothing between: "07ab", "08cd".
func uncount(pieces []Piece, head, foot string) func(int) (string, bool) {
	last := len(pieces) - 1
	text := pieces[last].Text[len(head):]
	for digits := 1; digits <= 4 && digits < len(text); digits++ {
		n, ok := number(text[:digits])
		if !ok {
			break
		}
		cut := func(i int) (string, bool) {
			rest, starts := strings.CutPrefix(pieces[i].Text, head)
			rest, ends := strings.CutSuffix(rest, foot)
			count := strconv.Itoa(n - last + i)
			padding := max(0, digits-len(count))
			if !strings.HasPrefix(rest, count) || count == "0" && strings.HasPrefix(rest, "0000"[:digits]) {
				count = "0000"[:padding] + count
			}
			rest, counts := strings.CutPrefix(rest, count)
			return rest, starts && ends && counts
		}
		if !slices.ContainsFunc([]int{1, 2, 3}, func(back int) bool { _, ok := cut(last - back); return !ok }) {
			return cut
		}
	}
	return nil
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// numbered puts the last pieces in the order of a counter that the newest has.
// It returns nil if they came in that order, or the counter does not number them.
func numbered(pieces []Piece, counter atoms.Counter) (sorted []Piece, newest int) {
	last := len(pieces) - 1
	if inOrder(pieces, counter) {
		return nil, 0
	}
	type numberedPiece struct {
		counter atoms.Counter
		at      int
	}
	found := []numberedPiece{{counter, last}}
	adjacent := false
	for i := last - 1; i >= 0; i-- {
		c, ok := pieces[i].counter(counter.Slot())
		if !ok {
			continue
		}
		at, taken := slices.BinarySearchFunc(found, c, func(p numberedPiece, c atoms.Counter) int { return cmp.Compare(p.counter, c) })
		if taken && pieces[found[at].at].Text != pieces[i].Text {
			break
		}
		if !taken {
			found = slices.Insert(found, at, numberedPiece{c, i})
		}
		// It counts pieces, or else characters.
		adjacent = adjacent || c+1 == counter || c == counter+1 ||
			int(c)+len(pieces[i].Text) == int(counter) || int(counter)+len(pieces[last].Text) == int(c)
	}
	if !adjacent || len(found) < 3 {
		return nil, 0
	}
	sorted = make([]Piece, len(found))
	for i, p := range found {
		if pieces[p.at].wholeViews(); p.at == last {
			newest = i
		}
		sorted[i] = pieces[p.at]
	}
	return sorted, newest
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
	for _, c := range p.Counters {
		if c.Slot() == slot {
			return c, true
		}
	}
	return 0, false
}
