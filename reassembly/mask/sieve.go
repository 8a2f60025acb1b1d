package mask

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/decode"
	"tracewatch/trace"
)

const (
	// A value is known by runs of this many letters and digits. One with fewer
	// is known as it is spelled, by runs of up to longestWord bytes.
	window = 12
	// With these, one run in 50 million is masked by chance until a layer is full.
	bitsPerRun, probes = 40, 16
	firstLayerWords    = 1 << 10
)

// Sieve masks values that there is no room to keep. It is a Bloom filter, so it
// cannot name them, and when it is overfull it masks too much, never too little.
// The zero value is empty.
type Sieve struct {
	// Layers are oldest first, and only the last is added to.
	Layers []layer
	// Lengths has a bit for the length of each run that is known as it is spelled.
	Lengths uint32
}

type layer struct {
	Bits         []uint64
	Runs         int
	Opened, Seen time.Time
}

// Size is in bytes.
func (s *Sieve) Size() (size int) {
	for i := range s.Layers {
		size += 8 * len(s.Layers[i].Bits)
	}
	return size
}

// Expire drops the layers that were last added to before cutoff.
func (s *Sieve) Expire(cutoff time.Time) {
	s.Layers = slices.DeleteFunc(s.Layers, func(l layer) bool { return l.Seen.Before(cutoff) })
}

// Allowance says how a sieve may grow.
type Allowance struct {
	Bytes int
	Now   time.Time
	// A layer is added to for this long at most, so that it can expire.
	Span time.Duration
}

// Add masks a value, and reports false if the sieve is overfull.
func (s *Sieve) Add(value string, may Allowance) bool {
	l := s.open(may)
	roomy := !l.full()
	l.Seen = may.Now
	text, width := decode.Fold(value), window
	if len(text) < window {
		text, width = value, min(len(value), longestWord)
		s.Lengths |= 1 << width
	}
	for at := 0; at < len(text)-width+stride; at += stride {
		l.add(xxhash.Sum64String(text[min(at, len(text)-width):][:width]))
	}
	return roomy
}

func (s *Sieve) open(may Allowance) *layer {
	words := firstLayerWords
	if len(s.Layers) > 0 {
		last := &s.Layers[len(s.Layers)-1]
		switch words = len(last.Bits); {
		case last.full() && 8*words <= may.Bytes-s.Size():
			words = min(4*words, (may.Bytes-s.Size())/8)
		case may.Now.Sub(last.Opened) <= may.Span:
			return last
		}
	}
	s.Layers = append(s.Layers, layer{Bits: make([]uint64, words), Opened: may.Now})
	return &s.Layers[len(s.Layers)-1]
}

func (l *layer) full() bool { return l.Runs*bitsPerRun > 64*len(l.Bits) }

// bit returns the place of a run's next bit, and the hash for the one after.
func (l *layer) bit(hash uint64) (word *uint64, bit, next uint64) {
	at, _ := bits.Mul64(hash, uint64(64*len(l.Bits)))
	return &l.Bits[at/64], 1 << (at % 64), (hash ^ hash>>32) * scatter
}

func (l *layer) add(hash uint64) {
	if l.has(hash) {
		return
	}
	l.Runs++
	for range probes {
		word, bit, next := l.bit(hash)
		*word, hash = *word|bit, next
	}
}

func (l *layer) has(hash uint64) bool {
	for range probes {
		word, bit, next := l.bit(hash)
		if hash = next; *word&bit == 0 {
			return false
		}
	}
	return true
}

func (s *Sieve) has(hash uint64) bool {
	for i := range s.Layers {
		if s.Layers[i].has(hash) {
			return true
		}
	}
	return false
}

// Marks appends a copy of like for each of the sieve's values in text.
func (s *Sieve) Marks(marks []Mark, text string, like Mark) []Mark {
	if len(s.Layers) == 0 {
		return marks
	}
	before := len(marks)
	mark := func(start, end int) {
		if last := len(marks) - 1; last >= before && marks[last].Start <= start && start <= marks[last].End {
			marks[last].End = max(marks[last].End, end)
		} else {
			like.Start, like.End = start, end
			marks = append(marks, like)
		}
	}
	letters, n := decode.Fold(text), 0
	var places [window]int
	for i := range len(text) {
		for lengths := s.Lengths; lengths != 0; lengths &= lengths - 1 {
			end := i + bits.TrailingZeros32(lengths)
			if end <= len(text) && (end-i >= gram || trace.StandsAlone(text, i, end)) && s.has(xxhash.Sum64String(text[i:end])) {
				mark(i, end)
			}
		}
		if folded[text[i]] == 0 {
			continue
		}
		places[n%window] = i
		if n++; n >= window && s.has(xxhash.Sum64String(letters[n-window:n])) {
			mark(places[n%window], i+1)
		}
	}
	// A part of a value starts and ends between two runs.
	for i := before; i < len(marks); i++ {
		for m, more := &marks[i], 1; more < stride; more++ {
			if m.Start > 0 && !trace.StandsAlone(text, m.Start, len(text)) {
				m.Start--
			}
			if m.End < len(text) && !trace.StandsAlone(text, 0, m.End) {
				m.End++
			}
		}
	}
	return marks
}

// Crowded holds the values that a flood has pushed out of a tenant's set.
type Crowded struct {
	// Words are those that honest text may hold by chance.
	Secrets, Words Sieve
}

// Marks appends a mark for each of the values in text. c may be nil.
func (c *Crowded) Marks(marks []Mark, text string) []Mark {
	if c == nil {
		return marks
	}
	const unnamed = trace.LabelOpen + "withheld" + trace.LabelClose
	marks = c.Secrets.Marks(marks, text, Mark{Label: unnamed, Rank: Withheld})
	return c.Words.Marks(marks, text, Mark{Label: unnamed, Rank: Word})
}
