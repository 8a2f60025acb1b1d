package wordlist

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"

	"tracewatch/reassembly/sift"
)

// The phrases are dealt into eight groups, one for each bit of a byte. A phrase
// can end only where each of the last four pairs of bytes is one that its group has there.
const (
	groups, pairs = 8, 4
	// pairBits leaves out case, and the high bits.
	pairBits = 0x5f5f
)

// Finder looks for many phrases in one pass, whatever the case of ASCII letters.
type Finder struct {
	phrases []string
	// Byte n of vetoes[pair] has the groups that cannot end n bytes after that pair.
	vetoes [pairBits + 1]uint32
	// byEnd lists the phrases by their last three bytes, the longest first.
	byEnd [1 << 10][]int
}

// NewFinder takes phrases of at least three bytes.
func NewFinder(phrases []string) *Finder {
	f := &Finder{phrases: phrases}
	order := make([]int, len(phrases))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(phrases[b]), len(phrases[a])) })
	// A short phrase leaves its group open to any pair before it, so it goes with its like.
	var open uint32
	for rank, i := range order {
		phrase, group := phrases[i], uint32(1)<<(rank*groups/len(order))
		f.byEnd[slotOf(phrase)] = append(f.byEnd[slotOf(phrase)], i)
		for n := range pairs {
			if at := len(phrase) - 2 - n; at >= 0 {
				f.vetoes[sift.Load(phrase, at)&pairBits] |= group << (8 * n)
			} else {
				open |= group << (8 * n)
			}
		}
	}
	for pair := pairBits; pair >= 0; pair = min(pair-1, (pair-1)&pairBits) {
		f.vetoes[pair] = ^(f.vetoes[pair] | open)
	}
	return f
}

func slotOf(text string) uint32 {
	end := text[len(text)-3:]
	return (uint32(end[0]) | uint32(end[1])<<8 | uint32(end[2])<<16 | 0x202020) * 0x9E3779B1 >> 22
}

// All yields each phrase in the text, with where it starts.
func (f *Finder) All(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for i, at := range f.Indexes(text) {
			if !yield(f.phrases[i], at) {
				return
			}
		}
	}
}

// In reports whether the text holds any phrase, in the case in which it is listed.
func (f *Finder) In(text string) bool {
	for i, at := range f.Indexes(text) {
		if strings.HasPrefix(text[at:], f.phrases[i]) {
			return true
		}
	}
	return false
}

// Indexes is All with each phrase's place in the list. They come in the order
// of their ends, and of those the longest first.
func (f *Finder) Indexes(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at, vetoed := f.skip(text, 0, 0xff); at < len(text); at, vetoed = f.skip(text, at+pairs, vetoed>>32) {
			for hits := ^uint32(vetoed); hits != 0; {
				n := bits.TrailingZeros32(hits) / 8
				if hits &^= 0xff << (8 * n); at+n+2 > len(text) {
					return
				}
				head := text[:at+n+2]
				for _, i := range f.byEnd[slotOf(head)] {
					start := len(head) - len(f.phrases[i])
					if start >= 0 && strings.EqualFold(head[start:], f.phrases[i]) && !yield(i, start) {
						return
					}
				}
			}
		}
	}
}

// skip stops at the first four pairs with one of which a phrase may end. Their
// vetoes are the low bytes of the word, and those of the next pairs follow.
func (f *Finder) skip(text string, at int, vetoed uint64) (int, uint64) {
	// With no call for the text's end in it, this loop keeps all in registers.
	for rest := text[min(at, len(text)):]; len(rest) >= 8; rest, at, vetoed = rest[pairs:], at+pairs, vetoed>>32 {
		if vetoed |= f.vetoesOf(sift.Load(rest[:8], 0)); uint32(vetoed) != math.MaxUint32 {
			return at, vetoed
		}
	}
	for ; at < len(text); at, vetoed = at+pairs, vetoed>>32 {
		if vetoed |= f.vetoesOf(sift.Load(text, at)); uint32(vetoed) != math.MaxUint32 {
			break
		}
	}
	return at, vetoed
}

func (f *Finder) vetoesOf(word uint64) uint64 {
	return uint64(f.vetoes[word&pairBits]) | uint64(f.vetoes[word>>8&pairBits])<<8 |
		uint64(f.vetoes[word>>16&pairBits])<<16 | uint64(f.vetoes[word>>24&pairBits])<<24
}
