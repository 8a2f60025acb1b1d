// Package sift passes over the parts of a text that cannot matter, several
// bytes at a time. Every byte of a trace goes through here more than once, and
// a branch for each of them would cost more than all that is then looked at.
package sift

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"strings"
)

// A byte times Each is that byte in all eight places of a word.
const Each = 0x0101010101010101

// Load returns the eight bytes from at on, the first as the lowest. Past the end they are zero.
func Load(text string, at int) uint64 {
	if at+8 <= len(text) {
		return word(text[at:])
	}
	var last [8]byte
	copy(last[:], text[min(at, len(text)):])
	return binary.LittleEndian.Uint64(last[:])
}

func word(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

// Letters counts the ASCII letters that a loaded word starts with.
func Letters(loaded uint64) int {
	lower := loaded&(0x7f*Each) | 0x20*Each
	letters := (lower + (0x80-'a')*Each) &^ (lower + (0x7f-'z')*Each) &^ loaded
	return bits.TrailingZeros64(^letters&(0x80*Each)) / 8
}

// SkipASCII returns the place of the first byte from at on that is not ASCII, or the text's length.
func SkipASCII(text string, at int) int {
	for ; at+32 <= len(text); at += 32 {
		if block := text[at : at+32]; (word(block)|word(block[8:])|word(block[16:])|word(block[24:]))&(0x80*Each) != 0 {
			break
		}
	}
	for ; at < len(text); at += 8 {
		if high := Load(text, at) & (0x80 * Each); high != 0 {
			return at + bits.TrailingZeros64(high)/8
		}
	}
	return len(text)
}

// Class is a set of bytes. Its members are 1.
type Class [256]uint8

// ClassOf returns the bytes that pass a test.
func ClassOf(member func(byte) bool) *Class {
	var class Class
	for c := range class {
		if member(byte(c)) {
			class[c] = 1
		}
	}
	return &class
}

// In reports whether the text has any member.
func (c *Class) In(text string) bool {
	var found uint8
	for i := range len(text) {
		found |= c[text[i]]
	}
	return found != 0
}

// Runs yields the start and end of each unbroken run of at least that many
// members, which must be 8 or more.
func (c *Class) Runs(text string, least int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		// Any run that is long enough covers one of these blocks.
		for at, stride := least-8, least-7; at+8 <= len(text); at += stride {
			b := text[at : at+8]
			if c[b[0]]&c[b[1]]&c[b[2]]&c[b[3]]&c[b[4]]&c[b[5]]&c[b[6]]&c[b[7]] == 0 {
				continue
			}
			start, end := at, at+8
			for start > 0 && c[text[start-1]] != 0 {
				start--
			}
			for end < len(text) && c[text[end]] != 0 {
				end++
			}
			if end-start >= least && !yield(start, end) {
				return
			}
			at = end
		}
	}
}

// FourDigits returns the end of the first four digits in a row from at on, or -1.
func FourDigits(text string, at int) int {
	// These mark the bytes that end one digit, and two.
	var ones, twos uint64
	for ; at < len(text); at += 8 {
		loaded := Load(text, at)
		low := loaded & (0x7f * Each)
		one := (low + (0x80-'0')*Each) &^ (low + (0x7f-'9')*Each) &^ loaded & (0x80 * Each)
		two := one & (one<<8 | ones>>56)
		if four := two & (two<<16 | twos>>48); four != 0 {
			return at + bits.TrailingZeros64(four)/8 + 1
		}
		ones, twos = one, two
	}
	return -1
}

// Index is strings.Index, which is slow in prose for a part that starts with common letters.
func Index(text, part string) int {
	const shortest, mostTries = 4, 32
	at, middle, last := 0, len(part)/2, len(part)-1
	if len(part) >= shortest {
		a, b, c := uint64(part[0])*Each, uint64(part[middle])*Each, uint64(part[last])*Each
		for tries := 0; at+last+8 <= len(text) && tries < mostTries; at += 8 {
			// A byte of this is zero where those three of the part are in place.
			differs := (word(text[at:]) ^ a) | (word(text[at+middle:]) ^ b) | (word(text[at+last:]) ^ c)
			for fits := (differs - Each) &^ differs & (0x80 * Each); fits != 0; fits, tries = fits&(fits-1), tries+1 {
				if start := at + bits.TrailingZeros64(fits)/8; strings.HasPrefix(text[start:], part) {
					return start
				}
			}
		}
	}
	if i := strings.Index(text[at:], part); i >= 0 {
		return at + i
	}
	return -1
}
