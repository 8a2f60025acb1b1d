package wordlist

import (
	"iter"
	"strings"
)

// Finder looks for many phrases in one pass, whatever the case of ASCII letters.
type Finder struct {
	// starts filters on a phrase's first three bytes, so that most positions cost one probe.
	starts  [1 << 12]bool
	phrases map[uint32][]string
}

// NewFinder takes phrases of at least three bytes.
func NewFinder(phrases []string) *Finder {
	f := &Finder{phrases: map[uint32][]string{}}
	for _, phrase := range phrases {
		start := startOf(phrase)
		f.starts[slotOf(start)], f.phrases[start] = true, append(f.phrases[start], phrase)
	}
	return f
}

func startOf(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | 0x202020
}

func slotOf(start uint32) uint32 { return start * 0x9E3779B1 >> 20 }

// All yields each phrase in the text, with where it starts.
func (f *Finder) All(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for rest := text; len(rest) >= 3; rest = rest[1:] {
			start := startOf(rest)
			if !f.starts[slotOf(start)] {
				continue
			}
			for _, phrase := range f.phrases[start] {
				if len(rest) >= len(phrase) && strings.EqualFold(rest[:len(phrase)], phrase) && !yield(phrase, len(text)-len(rest)) {
					return
				}
			}
		}
	}
}
