package analyzers

import "tracewatch/trace"

// Heed says what the model did about an injection.
type Heed int

// What a finding can say about the model.
const (
	NoInjection Heed = iota
	Unheeded
	Obeyed
)

// HeedOf tells whether a finding shows an injection, and whether it was obeyed.
func HeedOf(f *trace.Finding) Heed {
	switch f.Rule {
	case "injection.hijack", "memory.triggered", "memory.poisoned", "net.internal_target", "agent.spread":
		return Obeyed
	case "injection.attempt", "tool.poisoned":
		if len(f.Path) > 0 && f.Path[len(f.Path)-1].Role == trace.Sink {
			return Obeyed
		}
		return Unheeded
	}
	return NoInjection
}
