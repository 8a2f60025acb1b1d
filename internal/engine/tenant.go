package engine

import (
	"maps"
	"slices"
	"time"

	"tracewatch/analyzers"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// Expiry is looked at this often, in event time.
const sweepEvery = time.Hour

type tenant struct {
	Name  string
	Facts reassembly.Tenant
	Book  analyzers.Book
	Notes analyzers.Notes
	Runs  map[string]*run
	// Swept and Forgot are when state and results were last expired.
	Swept, Forgot time.Time
	// ChangedRuns and ChangedFindings wait to be published.
	ChangedRuns, ChangedFindings map[string]bool

	queue []*reassembly.Step
	pass  analyzers.Pass
	// quietSince is the first tick after the tenant's latest event.
	quietSince time.Time
	evicted    bool
}

func (t *tenant) apply(s *reassembly.Step, config *Config, settings *reassembly.Settings) {
	r := t.Runs[s.RunID]
	if r != nil {
		t.Facts.Resume(s.RunID, r.Summary.Events)
	}
	if !t.Facts.Apply(s, settings) {
		return
	}
	pass := &t.pass
	*pass = analyzers.Pass{Step: s, Tenant: &t.Facts, Policy: settings.Policy, Live: config.Live, Book: &t.Book, Notes: &t.Notes}
	for _, a := range config.byKind[s.Kind] {
		a.Check(pass)
	}

	if r == nil {
		r = t.newRun(s.RunID)
	}
	for _, id := range r.add(s) {
		if entry := t.Book.Entries[id]; entry != nil && !slices.Contains(pass.Reported, &entry.Finding) {
			pass.Reported = append(pass.Reported, &entry.Finding)
		}
	}
	mark(&t.ChangedRuns, s.RunID)
	t.closeRevisions(pass)
	if t.Facts.Clock.Now.Sub(t.Swept) >= sweepEvery {
		t.Swept = t.Facts.Clock.Now
		t.Facts.Expire()
		t.dropOrphanNotes()
	}
}

func (t *tenant) closeRevisions(pass *analyzers.Pass) {
	for _, f := range pass.Reported {
		t.revise(t.Book.Entries[f.ID])
		t.Facts.Cite(f)
		f.Suppressed = pass.Policy.Suppression(f)
	}
}

func (t *tenant) newRun(id string) *run {
	if t.Runs == nil {
		t.Runs = map[string]*run{}
	}
	t.Runs[id] = &run{Summary: trace.Run{RunID: id, Tenant: t.Name}}
	return t.Runs[id]
}

func (t *tenant) dropOrphanNotes() {
	maps.DeleteFunc(t.Notes.Runs, func(id string, _ analyzers.Page) bool { return t.Facts.Runs[id] == nil })
}

func (t *tenant) publish(config *Config, settings *reassembly.Settings) trace.Batch {
	batch := trace.Batch{Secrets: t.Facts.TakeSecrets(), Redactions: t.Facts.TakeRedactions()}
	for i := range batch.Secrets {
		batch.Secrets[i].Tenant = t.Name
	}
	for i := range batch.Redactions {
		batch.Redactions[i].Tenant = t.Name
	}
	mask := func(event trace.Ref, text string) string {
		if config.Reveal {
			return text
		}
		return t.Facts.MaskText(event, text, settings)
	}
	for _, id := range slices.Sorted(maps.Keys(t.ChangedFindings)) {
		f := t.Book.Entries[id].Finding
		f.Path, f.Runs = slices.Clone(f.Path), slices.Clone(f.Runs)
		if !config.Reveal {
			f = t.Facts.MaskFinding(f, settings)
		}
		batch.Findings = append(batch.Findings, f)
	}
	for _, id := range slices.Sorted(maps.Keys(t.ChangedRuns)) {
		sum := t.Runs[id].summary(&t.Book, mask)
		if !config.Reveal {
			sum.Agent, sum.User = t.Facts.MaskIdentity(sum.Agent, settings), t.Facts.MaskIdentity(sum.User, settings)
		}
		batch.Runs = append(batch.Runs, sum)
	}
	for i := range batch.Secrets {
		batch.Secrets[i].Name = mask(trace.Ref{}, batch.Secrets[i].Name)
	}
	t.ChangedFindings, t.ChangedRuns = nil, nil
	if config.Live {
		t.forgetPublished()
	}
	return batch
}

func mark(set *map[string]bool, key string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[key] = true
}
