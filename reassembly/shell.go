package reassembly

import (
	"slices"
	"strings"

	"tracewatch/reassembly/shell"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// ShellFacts are what a step's shell command does.
type ShellFacts struct {
	// Shell is nil unless the step calls a shell. ShellField is the path of the command.
	Shell      *shell.Script
	ShellField string
	// ShellLeaks are the secret files and variables that the command feeds to the network.
	ShellLeaks []ShellLeak
}

// ShellLeak is secret data that a send carries.
type ShellLeak struct {
	Taint
	Program     string
	In          shell.Carrier
	Destination trace.Destination
}

// unknownHost stands for a host, or a part of one, that only running the command would tell.
const unknownHost = "*"

func (s *Step) prepareShell(settings *Settings) {
	if s.Kind != trace.KindToolCall || !s.Facts.Roles.Has(trace.RoleShell) {
		return
	}
	if s.Shell, s.ShellField = shell.OfCall(s.Tool, s.Fields); s.Shell == nil {
		return
	}
	commands := s.Shell.Commands
	for _, has := range [...]struct {
		role trace.Role
		is   bool
	}{
		{trace.RoleOutbound, len(s.Shell.Sends) > 0},
		{trace.RoleStateChange, len(s.Shell.Writes) > 0 || slices.ContainsFunc(commands, func(c shell.Command) bool { return c.Changes })},
		{trace.RoleDestructive, slices.ContainsFunc(commands, func(c shell.Command) bool { return c.Destroys })},
		{trace.RoleFileRead, len(s.Shell.Reads) > 0},
		{trace.RoleFileWrite, len(s.Shell.Writes) > 0},
	} {
		if has.is {
			s.Facts.Roles = s.Facts.Roles.With(has.role)
		}
	}
	seen := map[string]bool{}
	for _, send := range s.Shell.Sends {
		for _, host := range send.Hosts {
			if d := s.shellDestination(host, settings); !seen[d.Value] && d.Value != unknownHost {
				s.Facts.Destinations, seen[d.Value] = append(s.Facts.Destinations, d), true
			}
		}
	}
}

// shellDestination keeps the labels of a host that are known.
func (s *Step) shellDestination(host string, settings *Settings) trace.Destination {
	if i := strings.LastIndex(host, unknownHost); i >= 0 {
		_, host, _ = strings.Cut(host[i:], ".")
	}
	if host == "" {
		return trace.Destination{Value: unknownHost, Field: s.ShellField}
	}
	return tools.Host(host, s.ShellField, settings.Policy)
}

func (t *Tenant) applyShell(s *Step, settings *Settings) {
	if s.Shell == nil {
		return
	}
	if s.Shell.Partial {
		t.Cut("shell commands followed only in part", 1)
	}
	s.Call.Files = nil
	for _, source := range s.Shell.Shown {
		if source.File != "" {
			s.Call.Files = append(s.Call.Files, source.File)
		}
		if taint, ok := t.taintOf(s, source); ok && s.Call.Prints == "" && !taint.Source.Environment {
			s.Call.Prints = taint.Source.File + taint.Source.Variable
		}
	}
	// A script may fill a folder and send it, so its own writes come first;
	// but what it empties, it may have sent before.
	for _, w := range s.Shell.Writes {
		t.stage(s, w)
	}
	for _, send := range s.Shell.Sends {
		t.findShellLeaks(s, send, settings)
	}
	t.unstage(s)
	t.keepVariables(s)
}

func (t *Tenant) findShellLeaks(s *Step, send shell.Send, settings *Settings) {
	const mostOfEach = 16
	var taints []ShellLeak
	for _, cargo := range send.Carries {
		if taint, ok := t.taintOf(s, cargo.Source); ok {
			taints = append(taints, ShellLeak{Taint: taint, Program: send.Program, In: cargo.In})
		}
	}
	if len(taints) == 0 {
		return
	}
	var outside []trace.Destination
	for _, host := range send.Hosts {
		if d := s.shellDestination(host, settings); !d.Inside && len(outside) < mostOfEach {
			outside = append(outside, d)
		}
	}
	for _, leak := range taints {
		for _, leak.Destination = range outside {
			s.ShellLeaks = append(s.ShellLeaks, leak)
		}
	}
}
