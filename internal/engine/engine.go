// Package engine is the one pipeline behind every command: it prepares events
// on all cores, applies them to their tenants in order, runs the analyzers and
// publishes masked results.
package engine

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tracewatch/analyzers"
	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// DefaultMaxMemory is the default bound on the process's memory, in bytes.
const DefaultMaxMemory = 1 << 30

// Config sets an engine up.
type Config struct {
	// Policy may be nil.
	Policy *policy.Policy
	// Analyzers run in this order.
	Analyzers []*analyzers.Analyzer
	// Key keys fingerprints.
	Key []byte
	// Live says that results are published as they come, so that they can be
	// forgotten at the horizon.
	Live bool
	// Records keeps every event and its facts until they are published.
	Records bool
	// Rereadable lets a scan drop its records when they outgrow MaxMemory, as
	// Scan.Reread can make them again.
	Rereadable bool
	// Reveal turns masking off.
	Reveal bool
	// MaxMemory is in bytes. The state gets a third of it, as the garbage
	// collector and the events in flight need the rest.
	MaxMemory int

	// byKind holds the analyzers that look at each kind of event.
	byKind map[trace.Kind][]*analyzers.Analyzer
}

// Engine analyses events. Prepare may be called at any time; the other methods
// must not overlap.
type Engine struct {
	config   Config
	settings atomic.Pointer[reassembly.Settings]
	state    state
	// steps wait to be published, and changed are the tenants that they touched.
	steps   []*reassembly.Step
	changed map[string]*tenant
	// waitingBytes estimates the steps, and overflowed says that they were dropped.
	waitingBytes int
	overflowed   bool
}

// state is all that a snapshot holds.
type state struct {
	Tenants map[string]*tenant
	Stats   Stats
}

// Stats count what an engine has seen, and what it left out.
type Stats struct {
	Events, Redelivered int
	// WithContent counts the events that had any text to analyse.
	WithContent int
	// StateBytes is the latest estimate of the state's size.
	StateBytes int
	// Cuts counts what limits left unanalysed, by cause.
	Cuts map[string]int
}

// New returns an engine with no state.
func New(config Config) *Engine {
	if config.MaxMemory == 0 {
		config.MaxMemory = DefaultMaxMemory
	}
	e := &Engine{config: config, changed: map[string]*tenant{}}
	e.state = state{Tenants: map[string]*tenant{}, Stats: Stats{Cuts: map[string]int{}}}
	e.Reconfigure(config.Policy, config.Analyzers)
	return e
}

// Reconfigure changes the policy and the analyzers, and keeps the state.
func (e *Engine) Reconfigure(pol *policy.Policy, all []*analyzers.Analyzer) {
	if pol == nil {
		pol = &policy.Policy{}
	}
	e.config.Analyzers, e.config.byKind = all, map[trace.Kind][]*analyzers.Analyzer{}
	for _, kind := range trace.Kinds {
		e.config.byKind[kind] = slices.DeleteFunc(slices.Clone(all), func(a *analyzers.Analyzer) bool {
			return len(a.Kinds) > 0 && !slices.Contains(a.Kinds, kind)
		})
	}
	e.settings.Store(&reassembly.Settings{Policy: pol, Key: e.config.Key, Live: e.config.Live})
}

// Prepare does the work that needs no state, on all cores. The engine takes
// the events over.
func (e *Engine) Prepare(events []*trace.Event) []*reassembly.Step {
	steps, settings := make([]*reassembly.Step, len(events)), e.settings.Load()
	inParallel(len(events), func(i int) {
		if !e.config.Reveal {
			reassembly.MaskIDs(events[i], settings)
		}
		steps[i] = prepareSafely(events[i], settings)
	})
	return steps
}

// Apply judges prepared steps, and takes them over: those of one tenant in order, and tenants side by side.
func (e *Engine) Apply(steps []*reassembly.Step) {
	for len(steps) > 0 {
		// Weighing at fixed counts makes eviction independent of batch sizes.
		seen, weighEvery := e.state.Stats.Events+e.state.Stats.Redelivered, e.config.weighEvery()
		n := min(len(steps), weighEvery-seen%weighEvery)
		e.apply(steps[:n])
		if (seen+n)%weighEvery == 0 {
			e.keepToBudget()
		}
		steps = steps[n:]
	}
}

func (e *Engine) apply(steps []*reassembly.Step) {
	var busy []*tenant
	for _, s := range steps {
		t := e.tenant(s.Tenant)
		if len(t.queue) == 0 {
			busy = append(busy, t)
		}
		t.queue = append(t.queue, s)
	}
	settings := e.settings.Load()
	inParallel(len(busy), func(i int) {
		for _, s := range busy[i].queue {
			busy[i].applySafely(s, &e.config, settings)
		}
	})
	for _, t := range busy {
		t.pass = analyzers.Pass{}
		clear(t.queue)
		t.queue, t.quietSince, e.changed[t.Name] = t.queue[:0], time.Time{}, t
		e.collectCuts(t)
	}
	for _, s := range steps {
		if e.count(s); s.Run != nil && e.config.Records && !e.overflowed {
			e.keep(s)
		} else {
			s.Release()
		}
	}
}

func (e *Engine) count(s *reassembly.Step) {
	if s.Run == nil {
		e.state.Stats.Redelivered++
		return
	}
	e.state.Stats.Events++
	if len(s.Fields) > 0 {
		e.state.Stats.WithContent++
	}
}

func (e *Engine) keep(s *reassembly.Step) {
	e.waitingBytes += stepBytes + len(s.Args)
	for _, f := range s.Fields {
		e.waitingBytes += len(f.Text)
	}
	// Masking copies them.
	if e.config.Rereadable && 2*e.waitingBytes > e.config.MaxMemory/3 {
		e.steps, e.overflowed = nil, true
		return
	}
	// Masking needs only these, and until a scan ends the rest would keep expired state alive.
	if !e.config.Live {
		*s = reassembly.Step{Event: s.Event, Fields: s.Fields, Facts: s.Facts, SensitiveFacts: s.SensitiveFacts}
	}
	e.steps = append(e.steps, s)
}

func (e *Engine) collectCuts(t *tenant) {
	for cause, n := range t.Facts.Cuts {
		e.state.Stats.Cuts[cause] += n
	}
	t.Facts.Cuts = nil
}

func (e *Engine) tenant(name string) *tenant {
	if e.state.Tenants[name] == nil {
		e.state.Tenants[name] = &tenant{Name: name}
	}
	return e.state.Tenants[name]
}

// Stats returns the counts so far.
func (e *Engine) Stats() Stats {
	stats := e.state.Stats
	stats.Cuts = maps.Clone(stats.Cuts)
	return stats
}

// Publish returns, masked, all that has changed since it was last called.
// Superseded and suppressed findings are included.
func (e *Engine) Publish() trace.Batch {
	settings := e.settings.Load()
	batch := trace.Batch{Records: e.records(e.steps)}
	e.steps, e.waitingBytes = nil, 0

	names := slices.Sorted(maps.Keys(e.changed))
	parts := make([]trace.Batch, len(names))
	inParallel(len(names), func(i int) { parts[i] = e.changed[names[i]].publish(&e.config, settings) })
	for _, part := range parts {
		batch.Findings = append(batch.Findings, part.Findings...)
		batch.Runs = append(batch.Runs, part.Runs...)
		batch.Secrets = append(batch.Secrets, part.Secrets...)
		batch.Redactions = append(batch.Redactions, part.Redactions...)
	}
	clear(e.changed)
	return batch
}

// records masks steps with all that the engine knows, and releases them.
func (e *Engine) records(steps []*reassembly.Step) []trace.Record {
	records, settings := make([]trace.Record, len(steps)), e.settings.Load()
	inParallel(len(steps), func(i int) {
		s := steps[i]
		if records[i] = (trace.Record{Event: s.Event, Facts: s.Facts}); !e.config.Reveal {
			records[i] = e.state.Tenants[s.Tenant].Facts.MaskRecord(s, settings)
		}
		s.Release()
	})
	return records
}

func inParallel(n int, work func(i int)) {
	// Taking a few at a time keeps the cores off each other's memory.
	share := n/(16*runtime.GOMAXPROCS(0)) + 1
	var next atomic.Int64
	drain := func() {
		for end := 0; end < n; {
			end = int(next.Add(int64(share)))
			for i := end - share; i < min(end, n); i++ {
				work(i)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}
