package sift

import "testing"

func TestFilterHoldsItsKeysAndFewOthers(t *testing.T) {
	for _, keys := range []uint64{1, 100, 4095, 50_000} {
		filter, strays := NewFilter(int(keys)), 0
		// Grams of text differ in few bits.
		for key := range keys {
			filter.Add(key << 8)
		}
		for key := range keys {
			if !filter.MayHold(key << 8) {
				t.Fatalf("lost key %d of %d", key, keys)
			}
		}
		for key := range uint64(100_000) {
			if filter.MayHold(key<<8 | 1) {
				strays++
			}
		}
		if strays > 2000 {
			t.Errorf("%d keys: let %d of 100,000 others through", keys, strays)
		}
	}
}
