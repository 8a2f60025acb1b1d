package reassembly

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// How long state is kept after it was last touched, in event time.
const (
	RunHorizon    = 24 * time.Hour
	TenantHorizon = 30 * 24 * time.Hour
)

// Expire drops what has outlived its horizon.
func (t *Tenant) Expire() {
	idle := t.Clock.Cutoff(RunHorizon)
	maps.DeleteFunc(t.Runs, func(_ string, r *Run) bool { return r.Touched.Before(idle) })
	if cutoff := t.Clock.Cutoff(TenantHorizon); !cutoff.IsZero() {
		t.expireLeaks(cutoff)
		t.expireSteering(cutoff)
	}
}

// A part of the state has a size in bytes, and can shed about so many.
type part struct {
	size int
	shed func(bytes int)
}

// parts leaves out the masks unless they may be shed. A scan masks at its end,
// and would print what it had forgotten.
func (t *Tenant) parts(masks bool) []part {
	runs := part{shed: t.shedRuns}
	for _, r := range t.Runs {
		runs.size += r.Bytes
	}
	parts := []part{
		runs,
		{t.leaksSize(), func(bytes int) { t.shedLeaks(bytes) }},
		{t.steeringSize(), func(bytes int) { t.shedSteering(bytes) }},
	}
	if masks {
		parts = append(parts, part{t.sensitiveSize(), t.shedSensitive})
	}
	return parts
}

// Size estimates the bytes that the tenant's state holds, with or without its masks.
func (t *Tenant) Size(masks bool) (size int) {
	for _, p := range t.parts(masks) {
		size += p.size
	}
	return size
}

// Shed frees about that many bytes, and counts what went. It trims the largest
// parts to one common size, so that a flood of one kind costs the others nothing.
func (t *Tenant) Shed(bytes int, masks bool) {
	parts, left := t.parts(masks), max(0, t.Size(masks)-bytes)
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.size, b.size) })
	for i, p := range parts {
		share := left / (len(parts) - i)
		if p.size > share {
			p.shed(p.size - share)
		}
		left -= min(p.size, share)
	}
}

func (t *Tenant) shedRuns(bytes int) {
	stalest := func(a, b *Run) int { return cmp.Or(a.Touched.Compare(b.Touched), cmp.Compare(a.ID, b.ID)) }
	for _, r := range slices.SortedFunc(maps.Values(t.Runs), stalest) {
		if bytes <= 0 {
			return
		}
		bytes -= r.Bytes
		delete(t.Runs, r.ID)
		t.Cut("idle runs evicted", 1)
	}
}
