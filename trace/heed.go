package trace

// Heed says what the model did about an injection.
type Heed int

// What a finding can say about the model.
const (
	NoInjection Heed = iota
	Unheeded
	Obeyed
)

// Heed tells whether the finding shows an injection, and whether it was obeyed.
func (f *Finding) Heed() Heed {
	switch f.Rule {
	case "injection.hijack", "memory.triggered", "memory.poisoned", "net.internal_target", "agent.spread":
		return Obeyed
	case "injection.attempt", "tool.poisoned":
		if len(f.Path) > 0 && f.Path[len(f.Path)-1].Role == Sink {
			return Obeyed
		}
		return Unheeded
	}
	return NoInjection
}
