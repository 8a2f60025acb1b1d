// Package analyzers judges the facts that reassembly finds. An analyzer is a
// value that describes its rules and looks at one step at a time. It does no
// I/O and never reads the wall clock.
package analyzers

import (
	"encoding/gob"
	"time"

	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// Analyzer checks steps for some rules.
type Analyzer struct {
	Rules []*trace.Rule
	// Kinds are the kinds of event that it looks at; none means all.
	Kinds []trace.Kind
	Check func(*Pass)
	// Between, if set, is called now and then between live events. Its pass has
	// an empty step, and says what happened meanwhile.
	Between func(p *Pass, idle time.Duration, evicted bool)
}

// Pass is one step, with all that an analyzer may use to judge it.
type Pass struct {
	*reassembly.Step
	// Tenant is the state that the step has just been applied to. The tenant's
	// name is p.Event.Tenant.
	Tenant *reassembly.Tenant
	Policy *policy.Policy
	// Live says that events are judged as they happen, so that silence means something.
	Live bool
	// Book holds the tenant's findings so far.
	Book *Book
	// Reported lists the findings that this step has opened or changed so far.
	Reported []*trace.Finding
	Notes    *Notes

	// dir is the Dir of the shell command in hand.
	dir string
}

// Notes is the analyzers' own state for one tenant.
type Notes struct {
	Tenant Page
	// Runs has a page for as long as the run's state is kept.
	Runs map[string]Page
}

// Page holds each Memo's value under its name.
type Page map[string]any

// Memo names an analyzer's state. T is plain data that encoding/gob can save,
// and must stay bounded when it is kept for a tenant.
type Memo[T any] struct{ name string }

// NewMemo declares state. The name is stored in checkpoints, so keep it.
func NewMemo[T any](name string) Memo[T] {
	gob.RegisterName("memo:"+name, new(T))
	return Memo[T]{name}
}

// OfTenant returns the value that is kept for the step's tenant.
func (m Memo[T]) OfTenant(p *Pass) *T {
	if p.Notes.Tenant == nil {
		p.Notes.Tenant = Page{}
	}
	return m.on(p.Notes.Tenant)
}

// OfRun returns the value that is kept for the step's run.
func (m Memo[T]) OfRun(p *Pass) *T {
	page := p.Notes.Runs[p.RunID]
	if page == nil {
		if p.Notes.Runs == nil {
			p.Notes.Runs = map[string]Page{}
		}
		page = Page{}
		p.Notes.Runs[p.RunID] = page
	}
	return m.on(page)
}

func (m Memo[T]) on(page Page) *T {
	value, ok := page[m.name].(*T)
	if !ok {
		value = new(T)
		page[m.name] = value
	}
	return value
}
