package engine

import (
	"cmp"
	"maps"
	"slices"

	"tracewatch/analyzers"
	"tracewatch/reassembly"
)

// weighEvery is the number of events between weighings of the state, in which
// ordinary ones add a small part of its budget.
func (c *Config) weighEvery() int { return min(max(c.MaxMemory>>17, 1024), 8192) }

// Rough sizes, in bytes, of what the engine itself keeps.
const (
	stepBytes    = 1500
	tenantBytes  = 2048
	runBytes     = 600
	fateBytes    = 150
	findingBytes = 1200
	hopBytes     = 500
)

// keepToBudget trims the largest tenants to one common size, so that a flood in
// one tenant costs the others nothing.
func (e *Engine) keepToBudget() {
	type weighed struct {
		*tenant
		size int
	}
	tenants, total := make([]weighed, 0, len(e.state.Tenants)), 0
	for _, t := range e.state.Tenants {
		tenants = append(tenants, weighed{t, t.size(e.config.Live)})
		total += tenants[len(tenants)-1].size
	}
	e.state.Stats.StateBytes = total
	budget := e.config.MaxMemory / 3
	if total <= budget {
		return
	}
	slices.SortFunc(tenants, func(a, b weighed) int { return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.Name, b.Name)) })
	// Some slack, so that the next few events do not start this again.
	left := budget * 9 / 10
	excess := make([]int, len(tenants))
	for i, t := range tenants {
		kept := min(t.size, left/(len(tenants)-i))
		excess[i], left = t.size-kept, left-kept
	}
	inParallel(len(tenants), func(i int) {
		if excess[i] > 0 {
			tenants[i].shed(excess[i], e.config.Live)
		}
	})
	for _, t := range tenants {
		e.collectCuts(t.tenant)
	}
	e.state.Stats.StateBytes = budget*9/10 - left
}

// size leaves out a scan's results, which it needs whole.
func (t *tenant) size(live bool) int {
	size := tenantBytes + t.Facts.Size(live)
	if live {
		size += t.resultsSize()
	}
	return size
}

func (t *tenant) resultsSize() int {
	size := 0
	for _, r := range t.Runs {
		size += r.size()
	}
	for _, entry := range t.Book.Entries {
		size += entrySize(entry)
	}
	return size
}

func (r *run) size() int { return runBytes + fateBytes*len(r.Fates) }

func entrySize(entry *analyzers.Entry) int { return findingBytes + hopBytes*len(entry.Finding.Path) }

func (t *tenant) shed(bytes int, live bool) {
	if live {
		bytes -= t.shedPublished(bytes)
	}
	t.evicted = t.evicted || bytes > 0
	t.Facts.Shed(bytes, live)
	t.dropOrphanNotes()
}

// shedPublished forgets results that the store already holds and that are least
// likely to grow: runs whose state is gone, then findings below an alert.
func (t *tenant) shedPublished(bytes int) (freed int) {
	for _, id := range slices.Sorted(maps.Keys(t.Runs)) {
		if freed < bytes && t.Facts.Runs[id] == nil && !t.ChangedRuns[id] {
			freed += t.Runs[id].size()
			delete(t.Runs, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.Book.Entries)) {
		entry := t.Book.Entries[id]
		if f := &entry.Finding; freed < bytes && !f.Severity.IsAlert() && t.Facts.Runs[f.RunID] == nil && !t.ChangedFindings[id] {
			freed += entrySize(entry)
			delete(t.Book.Entries, id)
		}
	}
	return freed
}

// forgetPublished drops results past the horizon, once for each sweep.
func (t *tenant) forgetPublished() {
	cutoff := t.Facts.Clock.Cutoff(reassembly.TenantHorizon)
	if cutoff.IsZero() || t.Forgot.Equal(t.Swept) {
		return
	}
	t.Forgot = t.Swept
	maps.DeleteFunc(t.Runs, func(id string, r *run) bool { return r.Summary.End.Before(cutoff) && t.Facts.Runs[id] == nil })
	maps.DeleteFunc(t.Book.Entries, func(_ string, e *analyzers.Entry) bool {
		return e.Finding.Time.Before(cutoff) && t.Runs[e.Finding.RunID] == nil
	})
	t.Facts.ExpireMasks(cutoff)
}
