package analyzers

import "slices"

// A table keeps this many keys in each of its two generations.
const tableSize = 4096

// table is a bounded map for an analyzer's state. When it is full,
// the keys that were not used since it was last full go.
type table[V any] struct{ New, Old map[string]*V }

func (t *table[V]) find(key string) *V {
	if value := t.New[key]; value != nil {
		return value
	}
	return t.Old[key]
}

// at returns the key's value, which is zero if the key is new.
func (t *table[V]) at(p *Pass, key string) *V {
	if value := t.New[key]; value != nil {
		return value
	}
	value := t.Old[key]
	if delete(t.Old, key); value == nil {
		value = new(V)
	}
	if len(t.New) >= tableSize {
		p.Tenant.Cut("unused baselines forgotten", len(t.Old))
		t.New, t.Old = nil, t.New
	}
	if t.New == nil {
		t.New = map[string]*V{}
	}
	t.New[key] = value
	return value
}

// keepLatest appends to a list, and drops its oldest item if it is full.
func keepLatest[T any](kept []T, latest T, most int) []T {
	if len(kept) == most {
		kept = slices.Delete(kept, 0, 1)
	}
	return append(kept, latest)
}
