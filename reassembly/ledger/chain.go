package ledger

import (
	"slices"
	"strings"

	"tracewatch/reassembly/decode"
)

const (
	// A piece may follow the one before it after this many decoys.
	maxDecoys = 3
	// A chain with less than this is not worth keeping.
	leastChainBits = 20
)

// chain finds a secret whose pieces come in order, but with decoys between
// them, and are too short to be recognised one by one.
func (p *pass) chain(seq sequence, in scopes) {
	if text, _ := seq.text(seq.newest); !p.hasIndex() || len(text) >= nearGram || decode.Fold(text) == "" {
		return
	}
	probe := p.probeFresh
	if p.fresh == nil {
		probe = p.nearIndex().probe
	}
	// Each choice of earlier pieces that makes up a gram says where in which secret this one may end.
	var ends []match
	var gram [2 * nearGram]byte
	var choose func(i, start int)
	choose = func(i, start int) {
		text, _ := seq.text(i)
		text = decode.Fold(text[max(0, len(text)-nearGram):])
		if text == "" {
			return
		}
		start -= len(text)
		copy(gram[start:], text)
		if len(gram)-start >= nearGram {
			ends = probe(ends, gram[len(gram)-nearGram:], nearGram)
			return
		}
		for before := i - 1; before >= max(0, i-1-maxDecoys); before-- {
			choose(before, start)
		}
	}
	choose(seq.newest, len(gram))
	for i, end := range ends {
		if !slices.Contains(ends[:i], end) && !end.secret.Outgrown {
			p.followBack(seq, end.form, end.at+nearGram, in)
		}
	}
}

// followBack takes the nearest piece that fits, again and again. Each choice
// costs a bit, and one more for each decoy that it skips.
func (p *pass) followBack(seq sequence, f *form, end int, in scopes) {
	var parts []Part
	at, cost, decoys, skipped := end, 0, 0, 0
	for i := seq.newest; i >= 0 && at > 0 && skipped <= maxDecoys; i-- {
		text, _ := seq.text(i)
		folded := decode.Fold(text)
		if folded == "" || !strings.HasSuffix(f.text[:at], folded) {
			skipped++
			continue
		}
		// Only the last piece of all may be much shorter than the one before.
		if newest, _ := seq.text(seq.newest); len(parts) == 1 && len(text) >= nearGram && len(text) > len(newest) && end < len(f.text) {
			return
		}
		parts = append(parts, Part{Send: seq.pieces[i].Send, Literal: seq.pieces[i].literal(), Covers: f.covers(at-len(folded), at)})
		at, cost, decoys, skipped = at-len(folded), cost+1+skipped, decoys+skipped, 0
	}
	m := match{form: f, end: end - at, at: at}
	if bits := m.bits() - float64(cost); decoys > 0 && bits >= leastChainBits && p.mayLeak(f.secret) {
		slices.Reverse(parts)
		p.weigh(f.secret, Clue{Covers: m.part(), Bits: bits, Encoding: decode.Join(seq.encoding, f.encoding), Scopes: in, Parts: parts})
	}
}

// crumb looks at a piece that is too short to be probed, where a secret is
// known to be leaving. It may be that secret's first or last few characters.
func (p *pass) crumb(piece *Piece, in scopes) {
	if len(p.Watched) == 0 {
		return
	}
	for kind, scope := range in[:run] {
		for _, id := range p.Watched[scope] {
			if s := p.secret(id); s != nil && !s.Outgrown {
				p.fitCrumb(s, piece, in, kind == slotAtPlace)
			}
		}
	}
}

func (p *pass) fitCrumb(s *Secret, piece *Piece, in scopes, sameLane bool) {
	const longest = 64
	progress := s.Out[p.Sends[piece.Send].Way]
	if progress == nil || len(piece.Text) > longest || strings.Contains(piece.Text, " ") {
		return
	}
	part := Part{Send: piece.Send, Literal: piece.literal()}
	for _, v := range append([]decode.View{{Text: piece.Text}}, piece.wholeViews()...) {
		text := decode.Fold(v.Text)
		if text == "" || len(text) >= nearGram || len(text) == 1 && !sameLane {
			continue
		}
		forms := formsOf(s)
		for i := range forms {
			f := &forms[i]
			for _, at := range [...]int{0, len(f.text) - len(text)} {
				if at < 0 || !strings.HasPrefix(f.text[at:], text) || decode.Join(v.Encoding, f.encoding) != progress.Encoding {
					continue
				}
				if part.Covers = f.covers(at, at+len(text)); !contains(progress.Covers, part.Covers) {
					p.cite(s, Clue{Covers: part.Covers, Encoding: progress.Encoding, Scopes: in, Parts: []Part{part}})
					return
				}
			}
		}
	}
	// What shares a lane with the pieces may be one that could not be placed.
	if sameLane && (progress.Split || progress.Events > 1) && !counting(p.lane(in[slotAtPlace]).Pieces) {
		p.maskPossible(s, part)
	}
}
