package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tracewatch/trace"
)

type runKey struct{ tenant, id string }

func keyOf(r *trace.Run) runKey { return runKey{r.Tenant, r.RunID} }

// catalog is the runs and findings at one moment. Steps are read on demand.
type catalog struct {
	runs []*trace.Run
	// findings are worst first, here and in byRun.
	findings []*trace.Finding
	byRun    map[runKey][]*trace.Finding
}

func readCatalog(results trace.Results) (*catalog, error) {
	runs, err := results.Runs()
	if err != nil {
		return nil, err
	}
	findings, err := results.Findings()
	if err != nil {
		return nil, err
	}
	c := &catalog{runs: make([]*trace.Run, len(runs)), byRun: map[runKey][]*trace.Finding{}}
	for i := range runs {
		c.runs[i] = &runs[i]
	}
	for i := range findings {
		c.findings = append(c.findings, &findings[i])
	}
	slices.SortFunc(c.findings, worstFirst)
	for _, f := range c.findings {
		for _, id := range f.Runs {
			key := runKey{f.Tenant, id}
			c.byRun[key] = append(c.byRun[key], f)
		}
	}
	return c, nil
}

// worstFirst puts suppressed findings last and, at one severity, what went through first.
func worstFirst(a, b *trace.Finding) int {
	lastIf := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	return cmp.Or(lastIf(a.Suppressed != "")-lastIf(b.Suppressed != ""), cmp.Compare(b.Severity, a.Severity),
		lastIf(a.Outcome != trace.Completed)-lastIf(b.Outcome != trace.Completed), trace.WorstFirst(*a, *b))
}

// run returns nil for a run that a filter hides, which a flow may still lead to.
func (c *catalog) run(key runKey) *trace.Run {
	if i := slices.IndexFunc(c.runs, func(r *trace.Run) bool { return keyOf(r) == key }); i >= 0 {
		return c.runs[i]
	}
	return nil
}

// latest returns the newest revision of a finding, or the same if it is gone.
func (c *catalog) latest(f *trace.Finding) *trace.Finding {
	if i := slices.IndexFunc(c.findings, func(other *trace.Finding) bool { return other.ID == f.ID }); i >= 0 {
		return c.findings[i]
	}
	return f
}

// finding looks a finding up by its id, or the start of it.
func (c *catalog) finding(id string) (*trace.Finding, error) {
	found := slices.DeleteFunc(slices.Clone(c.findings), func(f *trace.Finding) bool { return !strings.HasPrefix(f.ID, id) })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no finding has the id %q; 'tracewatch scan' lists them", id)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d findings have an id that starts with %q; give more of it", len(found), id)
}

// source lets the screen and the background refresh take turns with the results.
type source struct {
	mu      sync.Mutex
	results trace.Results
}

func (s *source) steps(key runKey) ([]trace.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.results.Steps(key.tenant, key.id)
}

// news is what a refresh brought. Its catalog is nil if nothing was added.
type news struct {
	catalog *catalog
	run     runKey
	steps   []trace.Record
	err     error
}

// refresh takes in what a writer has added, with the steps of the run in view.
// After a failure, force reads everything again.
func (s *source) refresh(open runKey, force bool) news {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.results == nil {
		return news{}
	}
	changed, err := s.results.Refresh()
	if err != nil || !changed && !force {
		return news{err: err}
	}
	n := news{run: open}
	n.catalog, n.err = readCatalog(s.results)
	if open != (runKey{}) {
		n.steps, err = s.results.Steps(open.tenant, open.id)
		n.err = errors.Join(n.err, err)
	}
	return n
}

// release waits for a refresh to end, so that the caller may close the results.
func (s *source) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results = nil
}
