package ledger

import (
	"slices"
	"strconv"
	"strings"

	"tracewatch/reassembly/decode"
)

// A cutter returns what counts of the ith piece, or false if it does not fit.
type cutter func(i int) (string, bool)

// readings lists the ways to read pieces in one order: as they are or without
// what they all start and end with, then each decoded by itself, then each reversed.
// The list lasts until the next call.
func (p *pass) readings(pieces []Piece, newest int) []sequence {
	all := p.sequences[:0]
	for _, frame := range append([]cutter{nil}, frames(pieces)...) {
		all = append(all, sequence{pieces: pieces, newest: newest, cut: frame})
		core := func(i int) *Piece { return pieces[i].inside(frame, i) }
		for _, v := range core(newest).wholeViews() {
			cut := func(i int) (string, bool) { return core(i).decoded(v.Encoding) }
			if _, ok := cut(max(newest-1, 1-newest)); ok {
				all = append(all, sequence{pieces: pieces, newest: newest, cut: cut, encoding: v.Encoding})
			}
		}
	}
	reversed := decode.Turns[1]
	for _, seq := range all {
		// One character has no order, and a longer piece is recognised by itself.
		if text, _ := seq.text(newest); len(text) > 1 && len(text) < leastJoined {
			all = append(all, sequence{pieces: pieces, newest: newest, encoding: decode.Join(seq.encoding, reversed.Name), flipped: true, cut: func(i int) (string, bool) {
				text, ok := seq.text(i)
				return reversed.Of(text), ok
			}})
		}
	}
	p.sequences = all
	return all
}

// inside returns what a frame leaves of the piece, which is the ith.
func (p *Piece) inside(frame cutter, i int) *Piece {
	if frame == nil {
		return p
	}
	text, ok := frame(i)
	if !ok {
		text = ""
	}
	if p.core == nil || p.core.Text != text {
		p.core = &Piece{Text: text}
	}
	return p.core
}

func (p *Piece) decoded(encoding string) (string, bool) {
	views := p.wholeViews()
	if i := slices.IndexFunc(views, func(v decode.View) bool { return v.Encoding == encoding }); i >= 0 {
		return views[i].Text, true
	}
	return "", false
}

// frames finds the text that the last pieces all start and end with, and
// returns the ways to cut it off.
func frames(pieces []Piece) (found []cutter) {
	const least, sample = 3, 6
	if len(pieces) < least {
		return nil
	}
	last := len(pieces) - 1
	head, foot, shortest := pieces[last].Text, pieces[last].Text, len(pieces[last].Text)
	for _, p := range pieces[max(0, len(pieces)-sample):last] {
		head, foot = head[:commonPrefix(head, p.Text)], foot[len(foot)-commonSuffix(foot, p.Text):]
		shortest = min(shortest, len(p.Text))
	}
	between := func(head, foot string) cutter {
		return func(i int) (string, bool) {
			text, starts := strings.CutPrefix(pieces[i].Text, head)
			text, ends := strings.CutSuffix(text, foot)
			return text, starts && ends
		}
	}
	if len(head)+len(foot) < shortest {
		if counted := uncount(pieces, strings.TrimRight(head, "0123456789"), foot); counted != nil {
			found = append(found, counted)
		}
		if head != "" || foot != "" {
			found = append(found, between(head, foot))
		}
	}
	// Encoded pieces share their own first and last symbols too, so the frame may be only a word.
	word := head[:len(head)-len(strings.TrimLeft(head, "abcdefghijklmnopqrstuvwxyz_-.:"))]
	if len(word) > 1 && len(word) < shortest && len(word) < len(head)+len(foot) {
		found = append(found, between(word, ""))
	}
	if word = beforeEncoding(word, pieces[last-1].Text); word != "" {
		found = append(found, between(word, ""))
	}
	return found
}

// beforeEncoding returns the part of a text's first word that leaves the rest
// decodable, as the letters of lower-case base32 run on from a word before them.
func beforeEncoding(word, text string) string {
	const longestWord, shortestEncoded = 12, 8
	if word == "" || !isLower(word[len(word)-1]) || strings.ContainsAny(text[len(word):], " 0189") {
		return ""
	}
	for n := 2; n < min(len(word), longestWord) && len(text)-n >= shortestEncoded; n++ {
		if slices.ContainsFunc(decode.Views(text[n:]), func(v decode.View) bool { return v.Whole }) {
			return word[:n]
		}
	}
	return ""
}

// uncount cuts off a count that is glued to the front with nothing between: "07ab", "08cd".
func uncount(pieces []Piece, head, foot string) cutter {
	last := len(pieces) - 1
	if last < 3 {
		return nil
	}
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
