// Package reassembly turns events into facts: what each action sends where,
// which private data it carries and who asked for it. It assigns no severity.
//
// Prepare does the work that needs no state, on any core. Tenant.Apply then
// takes the steps of one tenant in order.
//
// All state is plain data that encoding/gob can save: exported fields, no two
// pointers to one value, and maps that may come back nil. An unexported field
// is a cache, rebuilt on demand.
package reassembly

import (
	"strings"
	"sync"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/sift"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// Settings are what every stage is given. They do not change during a step.
type Settings struct {
	Policy *policy.Policy
	// Key keys fingerprints.
	Key []byte
	// Live says that events are published before later ones are known.
	Live bool
}

// Step is one event on its way through the engine. Its text is not masked.
type Step struct {
	*trace.Event
	Fields []trace.Field
	Facts  trace.Facts
	// Faulted says that the analysis failed, so that the event has lost its text.
	Faulted bool

	// Run and Call are set by Apply. Call is the event's own call, or the one
	// that a result or a guard answers; it is nil for any other event.
	Run  *Run
	Call *Call

	GuardFacts
	ShellFacts
	SensitiveFacts
	LeakFacts
	SteeringFacts
}

// Prepare finds all that can be known from an event alone.
func Prepare(e *trace.Event, settings *Settings) *Step {
	s := spareSteps.Get().(*Step)
	s.Event, s.Fields = e, e.Fields()
	s.Facts.Roles = tools.Roles(e, s.Fields, settings.Policy)
	s.Facts.Destinations = tools.Destinations(e, s.Fields, s.Facts.Roles, settings.Policy)
	s.prepareGuard(settings)
	s.prepareShell(settings)
	s.prepareSensitive(settings)
	s.prepareLeaks(settings)
	s.prepareSteering(settings)
	return s
}

var spareSteps = sync.Pool{New: func() any { return new(Step) }}

// Release lets a later step use this one's memory. Its event and its facts stay valid.
func (s *Step) Release() {
	*s = Step{leaving: emptied(s.leaving), staying: emptied(s.staying)}
	spareSteps.Put(s)
}

// emptied keeps the room of a list of ordinary size.
func emptied[T any](list []T) []T {
	if cap(list) > 32 {
		return nil
	}
	clear(list)
	return list[:0]
}

// Hop cites the event on a path. The excerpt is masked when it is published.
func (s *Step) Hop(role trace.HopRole, excerpt string) trace.Hop {
	return trace.Hop{
		Role: role, Ref: s.Ref(), Step: s.Step, Time: s.Time, Kind: s.Kind, Tool: s.Tool,
		Origin: s.Origin, Destination: s.Destination(), Excerpt: excerpt,
	}
}

// Destination is the first outside place that the event sends to, or else the
// first inside one.
func (s *Step) Destination() string {
	for _, d := range s.Facts.Destinations {
		if !d.Inside {
			return d.Value
		}
	}
	if len(s.Facts.Destinations) > 0 {
		return s.Facts.Destinations[0].Value
	}
	return ""
}

// Quote returns an excerpt around text. Where no field holds it, or it is
// empty, the excerpt is the start of the event.
func (s *Step) Quote(text string) string {
	if text != "" {
		for _, f := range s.Fields {
			if i := sift.Index(f.Text, text); i >= 0 {
				return trace.Excerpt(f.Text, i, i+len(text))
			}
		}
	}
	const most = 4
	parts := make([]string, 0, most)
	for _, f := range s.Fields[:min(most, len(s.Fields))] {
		part := trace.Excerpt(f.Text, 0, 120)
		if len(s.Fields) > 1 {
			part = f.Name() + "=" + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}
