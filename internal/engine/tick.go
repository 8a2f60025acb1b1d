package engine

import (
	"cmp"
	"time"

	"tracewatch/analyzers"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// Tick tells a live engine the wall-clock time, so that it can notice silence.
// Call it about once a minute, but not while reading is paused or behind.
func (e *Engine) Tick(now time.Time) {
	for name, t := range e.state.Tenants {
		t.quietSince = cmp.Or(t.quietSince, now)
		pass := analyzers.Pass{
			Step:   &reassembly.Step{Event: &trace.Event{Tenant: name}},
			Tenant: &t.Facts, Policy: e.settings.Load().Policy, Live: true, Book: &t.Book, Notes: &t.Notes,
		}
		for _, a := range e.config.Analyzers {
			if a.Between != nil {
				a.Between(&pass, now.Sub(t.quietSince), t.evicted)
			}
		}
		if t.evicted = false; len(pass.Reported) > 0 {
			t.closeRevisions(&pass)
			e.changed[name] = t
		}
	}
}
