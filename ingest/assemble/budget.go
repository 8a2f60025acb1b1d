package assemble

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// DefaultMaxBytes bounds an assembler that has no MaxBytes.
const DefaultMaxBytes = 128 << 20

// Rough sizes of the state's parts.
const (
	entryBytes = 256
	callBytes  = 128
	printBytes = 32
	tipBytes   = 64
)

func (a *Assembler) maxBytes() int { return cmp.Or(a.MaxBytes, DefaultMaxBytes) }

func (a *Assembler) keepToBudget() {
	type entry struct {
		name    string
		touched time.Time
		bytes   int
		forget  func()
	}
	// shed calls forget on the longest idle entries, until the rest fit their share.
	shed := func(entries []entry, share int) {
		slices.SortFunc(entries, func(x, y entry) int { return cmp.Or(y.touched.Compare(x.touched), cmp.Compare(x.name, y.name)) })
		for _, e := range entries {
			if share -= e.bytes; share < 0 {
				e.forget()
			}
		}
	}
	var held, idle []entry
	var due []*spanTree
	for id, t := range a.Traces {
		if len(t.Held) > 0 {
			held = append(held, entry{id, t.Touched, t.HeldBytes, func() { due = append(due, t) }})
		}
	}
	shed(held, a.maxBytes()/2)
	a.release(due)
	for id, t := range a.Traces {
		if len(t.Held) == 0 {
			idle = append(idle, entry{"t" + id, t.Touched, t.size(), func() { delete(a.Traces, id) }})
		}
	}
	for name, s := range a.Streams {
		idle = append(idle, entry{"s" + name, s.Touched, entryBytes + len(name), func() { delete(a.Streams, name) }})
	}
	for key, r := range a.Runs {
		idle = append(idle, entry{"r" + key.Tenant + "\x00" + key.Run, r.Touched, r.size() + len(key.Run), func() {
			delete(a.Runs, key)
			a.skip(evicted, min(1, len(r.Seen)))
		}})
	}
	shed(idle, a.maxBytes()/4)
	a.dropStaleTips()
	a.Grown = 0
}

// Expire forgets the streams, runs and traces that have been idle since before then.
func (a *Assembler) Expire(before time.Time) {
	maps.DeleteFunc(a.Streams, func(_ string, s *stream) bool { return s.Touched.Before(before) })
	maps.DeleteFunc(a.Runs, func(_ runKey, r *run) bool { return r.Touched.Before(before) })
	maps.DeleteFunc(a.Traces, func(_ string, t *spanTree) bool { return len(t.Held) == 0 && t.Touched.Before(before) })
	a.dropStaleTips()
}

func (a *Assembler) dropStaleTips() {
	maps.DeleteFunc(a.Tips, func(_ uint64, key runKey) bool { return a.Runs[key] == nil })
}
