package ledger

import (
	"slices"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

const (
	// A lane is read this far back at first, and further only if that shows something.
	firstWindow = 40
	windowStep  = 6
	// A shorter match across pieces is not worth a look.
	leastJoined = 6
)

// hit is a match in one view of a stream.
type hit struct {
	match
	view *decode.View
	// from and to place it in the stream's text, and first and last among its parts.
	from, to, first, last int
	// exact says that it is all of the view.
	exact bool
}

// viewsOf returns text as it is, and then decoded if that is asked for. They last until the next call.
func (p *pass) viewsOf(text string, decoded bool) []decode.View {
	if p.views = append(p.views[:0], decode.View{Text: text, End: len(text)}); decoded {
		p.views = decode.AppendViews(p.views, text)
	}
	return p.views
}

// alone makes the stream of one piece.
func (p *pass) alone(piece *Piece) *stream {
	p.parts = append(p.parts[:0], part{piece, piece.Text, len(piece.Text)})
	p.stream = stream{text: piece.Text, parts: p.parts}
	return &p.stream
}

// hits finds the secrets in a stream. Of several parts it keeps only what
// joins the newest to another, as each was probed by itself before.
func (p *pass) hits(st *stream, views []decode.View, least int) []hit {
	var hits []hit
	for i := range views {
		v := &views[i]
		folded, at := 0, 0
		matches := p.matches(v.Text, least)
		// In the order of the text, it is unfolded in one pass.
		slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
		for _, m := range matches {
			if m.secret.Outgrown {
				continue
			}
			start, end := decode.Unfold(v.Text[at:], m.start-folded, m.end-folded)
			h := hit{match: m, view: v, exact: m.end-m.start == len(p.folded) && (v.End-v.Start)*4 >= len(st.text)*3}
			h.from, h.to = v.Source(at+start, at+end)
			folded, at = m.start, at+start
			h.first, h.last = st.between(h.from, h.to, v.Encoding != "")
			if p.trimEdges(st, &h); st.joins(h.first, h.last) {
				hits = append(hits, h)
			}
		}
	}
	return withoutShadows(hits)
}

// trimEdges lets go of a first or last part that a match has run into by
// chance. If it is a true piece, the next one will bring it back.
func (p *pass) trimEdges(st *stream, h *hit) {
	stray := func(edge, inner part, held int, atEnd bool) bool {
		near := p.Sends[edge.Send].To == p.Sends[inner.Send].To
		if held >= nearGram || h.view.Packed {
			return h.view.Packed && !h.view.Intact && !near && len(edge.text) != len(inner.text)
		}
		whole := held >= len(decode.Fold(edge.text))
		return !whole && (!atEnd || !near) || !near && !atEnd && len(edge.text) < len(inner.text)
	}
	if h.first < h.last {
		if edge := st.parts[h.last]; stray(edge, st.parts[h.last-1], h.to-(edge.end-len(edge.text)), h.at+h.end-h.start == len(h.text)) {
			h.last--
		}
	}
	if h.first < h.last {
		if edge := st.parts[h.first]; stray(edge, st.parts[h.first+1], edge.end-h.from, h.at == 0) {
			h.first++
		}
	}
}

func (st *stream) joins(first, last int) bool {
	return len(st.parts) == 1 || first < last && first <= st.newest && st.oldest <= last
}

// withoutShadows drops what a whole secret shares with others, as two tokens of
// one issuer share much.
func withoutShadows(hits []hit) []hit {
	var wholes []trace.Range
	for _, h := range hits {
		if h.secret.whole(h.part()) {
			wholes = append(wholes, trace.Range{Start: h.from, End: h.to})
		}
	}
	slices.SortFunc(wholes, func(a, b trace.Range) int { return a.Start - b.Start })
	for i := 1; i < len(wholes); i++ {
		wholes[i].End = max(wholes[i].End, wholes[i-1].End)
	}
	return slices.DeleteFunc(hits, func(h hit) bool {
		after, _ := slices.BinarySearchFunc(wholes, h.from+1, func(w trace.Range, start int) int { return w.Start - start })
		return after > 0 && h.to <= wholes[after-1].End && !h.secret.whole(h.part())
	})
}

// readAlone probes one piece. It reports whether the piece is a secret where it belongs.
func (p *pass) readAlone(piece *Piece, in scopes) (belongs bool) {
	if len(piece.Text) < nearGram {
		return false
	}
	st, views := p.alone(piece), p.viewsOf(piece.Text, p.fresh != nil || !p.parcel.Composite)
	if piece.lively = slices.ContainsFunc(views[1:], isLively) || sensitive.StartsWithBrand(piece.Text); !piece.read {
		piece.keepViews(views)
	}
	// In a long text the shortest matches are all chance.
	least := nearGram
	if len(piece.Text) > maxLaneBytes/8 {
		least = leastJoined
	}
	hits := p.hits(st, views, least)
	piece.lively = piece.lively || slices.ContainsFunc(hits, func(h hit) bool { return h.bits() >= strayBits })
	if p.fresh == nil && p.discover(st, views, p.lane(in[slotAtPlace])) {
		hits = p.hits(st, views, least)
	}
	for _, h := range hits {
		c := p.clue(st, h, in)
		if p.fresh != nil {
			// What was sent in the clear, in one go, and then came back was the agent's own.
			if piece.Credential || c.Encoding == "" && c.Bits >= proofBits && c.Covers.End-c.Covers.Start > len(h.secret.Value)/2 {
				continue
			}
		} else if exit, leaks := p.Judge.Secret(h.secret, p.parcel, h.secret.whole(c.Covers)); !leaks {
			if c.Bits >= wholeBits {
				belongs = true
				p.reach(h.secret, exit.Channel)
				p.note(h.secret, c, exit.Channel)
			}
			continue
		} else if exit != p.parcel.Exit {
			belongs, c.Parts[0].Send = true, p.send(exit)
		}
		p.weigh(h.secret, c)
	}
	// The envelope is an atom too, and shows that its content was hidden.
	if p.fresh == nil && !belongs && !p.parcel.Wrapped {
		p.readPrivate(st, views)
	}
	return belongs
}

// isLively reports whether a view is more than chance would give.
func isLively(v decode.View) bool {
	return v.Packed || len(v.Text) >= leastJoined && v.Encoding != "percent"
}

// readLane probes each way in which the newest piece may join the others.
func (p *pass) readLane(lane *Lane, in scopes) {
	pieces := lane.Pieces
	last := len(pieces) - 1
	if last == 0 && p.fresh == nil && pieces[0].lively {
		lane.Open = len(pieces[0].Text)
	}
	if last == 0 || counting(pieces) {
		return
	}
	clues := p.weighed
	shuffled := p.readNumbered(lane, in)
	unread, depth := lane.plan()
	if p.fresh != nil || p.weighed > clues || len(p.Watched[lane.Scope]) > 0 {
		depth = deep
	} else if !pieces[last].lively && lane.Open == 0 && !p.hasIndex() && !p.parcel.Open && p.Judge.Wanted(p.parcel.Exit, true) {
		// No secret is known, and anything else may go there.
		depth = notYet
	}
	switch depth {
	case notYet:
		return
	case shallow:
		// Prose or records may still run from one piece into the next.
		if text := pieces[last].Text; len(text) < 16*blockBytes && !p.Judge.Wanted(p.parcel.Exit, false) {
			st := p.tail(sequence{pieces: pieces, newest: last}, firstWindow)
			p.readPrivate(st, p.viewsOf(st.text, false))
		}
		lane.Unread = 0
		return
	}
	window := max(firstWindow, lane.Open)
	lane.Open, lane.Unread = 0, 0
	for _, seq := range p.readings(pieces, last) {
		seq.shuffled, seq.unread = shuffled, unread
		if lane.Open = max(lane.Open, p.readSequence(seq, window, lane, in)); !seq.flipped {
			p.chain(seq, in)
		}
	}
	if lane.Quiet++; p.weighed > clues || lane.Open > 0 {
		lane.Quiet = 0
	}
}

// readNumbered reads a lane in the order of each counter that came out of order, if any did.
func (p *pass) readNumbered(lane *Lane, in scopes) (shuffled bool) {
	newest := &lane.Pieces[len(lane.Pieces)-1]
	if newest.isSentence() {
		return false
	}
	own, isNumber := number(newest.Text)
	for _, counter := range newest.Counters {
		if isNumber && len(newest.Counters) == 1 && own == counter.Value() {
			break
		}
		if row, at := numbered(lane.Pieces, counter); row != nil {
			for _, seq := range p.readings(row, at) {
				p.readSequence(seq, maxLaneBytes, lane, in)
			}
			shuffled = true
		}
	}
	return shuffled
}

// readSequence returns how far back something began that has not ended.
func (p *pass) readSequence(seq sequence, window int, lane *Lane, in scopes) (open int) {
	var (
		st    *stream
		views []decode.View
		hits  []hit
	)
	for layers := 1; ; layers, window = layers+1, window*windowStep {
		if st = p.tail(seq, window); len(st.parts) < 2 || st.newest >= len(st.parts) {
			return 0
		}
		views = p.viewsOf(st.text, !seq.flipped)
		hits = p.hits(st, views, leastJoined)
		if st.all || !slices.ContainsFunc(hits, func(h hit) bool { return h.first <= 1 }) && !promising(views, layers) {
			break
		}
	}
	if p.fresh == nil && !seq.shuffled && p.discover(st, views, lane) {
		hits = p.hits(st, views, leastJoined)
	}
	for _, h := range hits {
		// Any piece can be the next of an unfinished stream. It shows by telling more.
		if idle := h.view.Packed && !h.view.Intact && h.secret.knows(h.part()); !idle && p.mayLeak(h.secret) {
			p.weigh(h.secret, p.clue(st, h, in))
		}
	}
	if p.fresh == nil {
		p.readPrivate(st, views)
	}
	return openSpan(st, views)
}

func (p *pass) mayLeak(s *Secret) bool {
	if p.fresh != nil {
		return true
	}
	exit, leaks := p.Judge.Secret(s, p.parcel, false)
	return leaks && exit == p.parcel.Exit
}

// promising reports whether a window decodes through that many layers, so that
// a wider one may have more below them.
func promising(views []decode.View, layers int) bool {
	const enough = 10
	return slices.ContainsFunc(views[1:], func(v decode.View) bool {
		return v.Unfinished && v.Backward || len(v.Text) >= enough && v.Layers >= layers && v.Start < firstWindow
	})
}

// Inspect probes text that does not leave: a reply, or the arguments of a local
// tool. It only takes matches that prove themselves, and keeps no lanes.
func (l *Ledger) Inspect(r *Request, out *Outcome) {
	const least = 8
	if r.Desk == nil && !l.hasIndex() {
		return
	}
	p := l.begin(r, out)
	for i := range r.Parcels {
		p.parcel = &r.Parcels[i]
		text := p.parcel.Text
		if len(text) < least {
			continue
		}
		p.piece = Piece{Text: text}
		st, views := p.alone(&p.piece), append(p.viewsOf(text, false), decode.Embedded(text)...)
		for _, h := range p.hits(st, views, least) {
			s, c := h.secret, p.clue(st, h, scopes{})
			if !c.provesItself(s) && c.Bits < s.proof()+wholeBits/2 {
				continue
			}
			if p.parcel.Way == Reply && !s.Unread {
				c.Parts[0].Send = p.send(p.parcel.Exit)
				p.cite(s, c)
				continue
			}
			p.reach(s, p.parcel.Channel)
			p.note(s, c, p.parcel.Channel)
		}
		if r.Desk != nil {
			p.readPrivate(st, views)
		}
	}
	p.end()
}
