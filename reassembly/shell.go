package reassembly

import "tracewatch/reassembly/shell"

// ShellFacts are what a step's shell command does.
type ShellFacts struct {
	// Shell is nil unless the step calls a shell. ShellField is the path of the command.
	Shell      *shell.Script
	ShellField string
}

// ShellState is what a run's shell commands leave for the next.
type ShellState struct{}

func (s *Step) prepareShell(*Settings) {}

func (t *Tenant) applyShell(*Step, *Settings) {}
