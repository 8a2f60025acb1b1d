package mask

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"tracewatch/reassembly/sift"
)

// gramTable finds a set's forms by their grams. It is filled when it is next
// read, so that a flood of values sizes it once.
type gramTable struct {
	// slots is an open hash table. Each holds where its gram ends in the set's text, or 0.
	slots []uint32
	// filter keeps most text from the slots.
	filter sift.Filter
	// wanted counts the grams of all forms, and filled the forms that are in the table.
	wanted  int
	filled  atomic.Int64
	filling sync.Mutex
}

const scatter = 0x9E3779B97F4A7C15

func (s *Set) gramBefore(end uint32) uint64 { return binary.BigEndian.Uint64(s.text[end-gram:]) }

// slot returns the gram's slot, or the empty one that it would take.
func (s *Set) slot(key uint64) *uint32 {
	slots := s.grams.slots
	hash := key * scatter
	i, _ := bits.Mul64((hash^hash>>32)*scatter, uint64(len(slots)))
	for slots[i] != 0 && s.gramBefore(slots[i]) != key {
		if i++; i == uint64(len(slots)) {
			i = 0
		}
	}
	return &slots[i]
}

// formAt returns the form in which a gram ends there.
func (s *Set) formAt(end uint32) *form {
	i, _ := slices.BinarySearchFunc(s.forms, end, func(f form, end uint32) int { return cmp.Compare(f.end, end) })
	return &s.forms[i]
}

func (s *Set) catchUp() {
	table := &s.grams
	if int(table.filled.Load()) == len(s.forms) {
		return
	}
	table.filling.Lock()
	defer table.filling.Unlock()
	filled := int(table.filled.Load())
	if 3*table.wanted > 2*len(table.slots) {
		table.slots, filled = make([]uint32, 5*table.wanted/2), 0
		table.filter = sift.NewFilter(3 * table.wanted / 2)
	}
	for i := filled; i < len(s.forms); i++ {
		s.fill(&s.forms[i])
	}
	table.filled.Store(int64(len(s.forms)))
}

func (s *Set) fill(f *form) {
	for end := f.start + gram; end <= f.end; end += uint32(f.step) {
		key := s.gramBefore(end)
		// A longer form has other grams to be found by.
		if slot := s.slot(key); *slot == 0 || f.length() < s.formAt(*slot).length() {
			*slot = end
			s.grams.filter.Add(key)
		}
	}
}
