package reassembly

import (
	"time"

	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// Tenant is all that is remembered about one tenant.
type Tenant struct {
	Clock Clock
	Runs  map[string]*Run
	// Cuts counts what was left unanalysed at a limit, by cause.
	Cuts map[string]int

	Sensitive SensitiveState
	Leaks     LeakState
	Steering  SteeringState
}

// Apply adds a prepared step to the tenant's state and completes its facts.
// It reports false, and changes nothing, for an event that it has seen before.
func (t *Tenant) Apply(s *Step, settings *Settings) bool {
	run := t.run(s.RunID)
	if !run.admit(s) {
		return false
	}
	t.Clock.observe(s.Time)
	run.Touched = later(t.Clock.Now, s.Time)

	if len(s.Fields) > trace.MaxFields {
		t.Cut("events whose last arguments were read as one text", 1)
	}
	t.applyContext(s, settings)
	t.applyGuard(s, settings)
	t.applyShell(s, settings)
	t.applySensitive(s, settings)
	t.applySteering(s, settings)
	t.applyLeaks(s, settings)
	s.noteCargo()
	return true
}

// Cut counts something that a limit left unanalysed. The cause is shown to the
// user before the count: "lanes evicted: 3".
func (t *Tenant) Cut(cause string, n int) {
	if n == 0 {
		return
	}
	if t.Cuts == nil {
		t.Cuts = map[string]int{}
	}
	t.Cuts[cause] += n
}

// Resume lets a run whose state has expired go on counting from its last step.
func (t *Tenant) Resume(runID string, steps int) {
	if t.Runs[runID] == nil {
		t.run(runID).Steps = steps
	}
}

func (t *Tenant) run(id string) *Run {
	run := t.Runs[id]
	if run == nil {
		if t.Runs == nil {
			t.Runs = map[string]*Run{}
		}
		run = &Run{ID: id, Bytes: 1024}
		t.Runs[id] = run
	}
	return run
}

// applyContext pairs calls with their answers and decides whose text this is.
func (t *Tenant) applyContext(s *Step, settings *Settings) {
	run := s.Run
	switch s.Kind {
	case trace.KindToolDef:
		if run.Tools == nil {
			run.Tools = map[string]*Definition{}
		}
		run.Tools[s.Tool] = &Definition{
			Hop: s.Hop(trace.Source, s.Quote("")), Server: s.Server, Description: s.Description, Schema: s.Schema, Annotations: s.Annotations,
		}
		run.Bytes += 400 + len(s.Description) + len(s.Schema)
	case trace.KindToolCall:
		if def := run.Tools[s.Tool]; def != nil && settings.Policy.Tool(s.Tool).Roles == nil {
			s.Facts.Roles = tools.Refine(s.Facts.Roles, s.Tool, def.Description, def.Annotations)
		}
		s.Call = &Call{
			Hop: s.Hop(trace.Sink, s.Quote("")), CallID: s.CallID, Fields: s.Fields,
			Roles: s.Facts.Roles, Destinations: s.Facts.Destinations, Files: tools.FilesRead(s.Fields, s.Facts.Roles),
		}
		run.open(s.Call)
	case trace.KindToolResult, trace.KindGuard:
		if s.Call = run.callFor(s.Event); s.Call != nil {
			s.Tool, s.Facts.CallEventID = s.Call.Hop.Tool, s.Call.Hop.EventID
		}
		if s.Call != nil && s.Kind == trace.KindToolResult {
			s.Facts.Roles = s.Call.Roles
			s.Call.Answered, s.Call.Failed = true, s.Error != ""
		}
	}

	s.Facts.Untrusted, s.Facts.Private = classify(s)
	if !s.Facts.Untrusted && s.Content != "" {
		switch s.Kind {
		case trace.KindUser:
			run.Asked = run.keep(run.Asked, s)
		case trace.KindSystem:
			run.Briefed = run.keep(run.Briefed, s)
		}
	}
}

func (r *Run) keep(said []Utterance, s *Step) []Utterance {
	r.Bytes += 400 + len(s.Content)
	return append(said, Utterance{s.Hop(trace.Source, s.Quote("")), s.Content})
}

func classify(s *Step) (untrusted, private bool) {
	switch s.Kind {
	case trace.KindToolResult:
		untrusted = s.Facts.Roles.Has(trace.RoleUntrustedSource)
		private = s.Facts.Roles.Has(trace.RolePrivateSource)
	case trace.KindToolDef, trace.KindMessage:
		untrusted = true
	case trace.KindHTTP:
		untrusted = s.Response != ""
	}
	if s.Trust != "" {
		untrusted = s.Trust == trace.Untrusted
	}
	if s.Private != nil {
		private = *s.Private
	}
	return untrusted, private
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
