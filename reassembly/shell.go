package reassembly

// ShellFacts are what a step's shell command does.
type ShellFacts struct{}

// ShellState is what a run's shell commands leave for the next.
type ShellState struct{}

func (s *Step) prepareShell(*Settings) {}

func (t *Tenant) applyShell(*Step, *Settings) {}
