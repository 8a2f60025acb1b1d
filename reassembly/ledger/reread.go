package ledger

import "slices"

// A new secret may be looked for in this many old pieces, and in a few more for
// each atom sent, so that the work grows with the input and not with its square.
const (
	rereadAllowance = 1 << 15
	rereadPerAtom   = 2
)

// reread replays the lanes, the newest first, for secrets that were read after
// they may have left.
func (p *pass) reread(secrets []*Secret) {
	p.fresh = &index{gram: nearGram}
	for _, s := range secrets {
		s.Before = Tries{}
		p.fresh.add(s)
	}
	for _, lane := range slices.Backward(p.Lanes) {
		// Secrets that are too weak to be looked for.
		if len(p.fresh.postings) == 0 {
			break
		}
		if p.Rereading += 1 + len(lane.Pieces); p.Rereading > rereadAllowance+rereadPerAtom*p.Tries.Atoms {
			p.Rereading -= 1 + len(lane.Pieces)
			p.cut("secrets not looked for in all earlier requests", len(secrets))
			break
		}
		past := Lane{Scope: lane.Scope}
		for i := range lane.Pieces {
			past.Pieces = lane.Pieces[:i+1]
			p.replay(lane, &past)
		}
	}
	p.fresh = nil
}

// A glimpse is all the folded text that a replay of one piece has probed, in
// vain. A later secret that is not in there needs no replay, and so no decoding.
type glimpse struct {
	// text[:short] was probed for the shortest matches, and the rest for joined ones.
	text  []byte
	short int32
	// It holds for the piece at that place, after that much was open, and leaves so much open.
	at, before, after int32
}

// A longer glimpse is not kept.
const maxGlimpseBytes = 512

// probes collects a glimpse.
type probes struct {
	short, joined []byte
	matched       bool
}

// probeFresh appends the matches of the secrets that old lanes are read for.
func (p *pass) probeFresh(found []match, folded []byte, least int) []match {
	before, seen := len(found), &p.probed.joined
	if least < leastJoined {
		seen = &p.probed.short
	}
	if len(folded) >= least && len(*seen) <= maxGlimpseBytes {
		// No form holds a zero, so no match runs across one.
		*seen = append(append(*seen, folded...), 0)
	}
	found = p.fresh.probe(found, folded, least)
	p.probed.matched = p.probed.matched || len(found) > before
	return found
}

// replay reads the last piece of past, which is the start of lane.
func (p *pass) replay(lane, past *Lane) {
	at, before := int32(len(past.Pieces)-1), int32(past.Open)
	piece := &past.Pieces[at]
	if g := piece.glimpse; g != nil && g.at == at && g.before == before &&
		p.fresh.probe(nil, g.text[:g.short], nearGram) == nil && p.fresh.probe(nil, g.text[g.short:], leastJoined) == nil {
		past.Open = int(g.after)
		return
	}
	seen := &p.probed
	*seen = probes{short: seen.short[:0], joined: seen.joined[:0]}
	send := p.Sends[piece.Send]
	in := scopes{lane.Scope, lane.Scope, placeScope(send.Exit), runScope(send.Hop.RunID)}
	if lane.Wider != 0 {
		in[slotAnywhere] = lane.Wider
		p.readAlone(piece, in)
	}
	p.readLane(past, in)
	if !seen.matched && len(seen.short)+len(seen.joined) <= maxGlimpseBytes {
		piece.glimpse = &glimpse{slices.Concat(seen.short, seen.joined), int32(len(seen.short)), at, before, int32(past.Open)}
	}
}
