package sift

import "math/bits"

// Filter is a Bloom filter that reads one word for each key. It stands before a
// table that is too large for the cache, and stops about 99 in 100 absent keys.
type Filter []uint64

// NewFilter has room for that many keys.
func NewFilter(keys int) Filter { return make(Filter, 1<<bits.Len(uint(max(32, keys/4)))) }

func (f Filter) place(key uint64) (word int, marks uint64) {
	high, low := bits.Mul64(key, 0x9E3779B97F4A7C15)
	hash := high ^ low
	return int(hash>>18) & (len(f) - 1), 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

// Add puts a key in.
func (f Filter) Add(key uint64) {
	word, marks := f.place(key)
	f[word] |= marks
}

// MayHold is false only for a key that was never added.
func (f Filter) MayHold(key uint64) bool {
	word, marks := f.place(key)
	return f[word]&marks == marks
}
