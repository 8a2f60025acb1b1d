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

// Size estimates the bytes that the tenant's state holds.
func (t *Tenant) Size() int {
	size := t.sensitiveSize() + t.leaksSize() + t.steeringSize()
	for _, r := range t.Runs {
		size += r.Bytes
	}
	return size
}

// Shed frees about that many bytes, cheapest evidence first, and counts what went.
func (t *Tenant) Shed(bytes int) {
	stalest := func(a, b *Run) int { return cmp.Or(a.Touched.Compare(b.Touched), cmp.Compare(a.ID, b.ID)) }
	for _, r := range slices.SortedFunc(maps.Values(t.Runs), stalest) {
		if bytes <= 0 {
			return
		}
		bytes -= r.Bytes
		delete(t.Runs, r.ID)
		t.Cut("idle runs evicted", 1)
	}
	bytes -= t.shedLeaks(bytes)
	bytes -= t.shedSensitive(bytes)
	t.shedSteering(bytes)
}
