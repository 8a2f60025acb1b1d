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
	// ShellLeaks are the secret files and variables that the step feeds to the network by name.
	ShellLeaks []ShellLeak
}

// ShellLeak is secret data that a send carries.
type ShellLeak struct {
	Taint
	Program     string
	In          shell.Carrier
	Destination trace.Destination
}

// UnknownHost stands for a host, or a part of one, that only running the command would tell.
const UnknownHost = "*"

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
			if d := s.shellDestination(host, settings); !seen[d.Value] && d.Value != UnknownHost {
				s.Facts.Destinations, seen[d.Value] = append(s.Facts.Destinations, d), true
			}
		}
	}
}

// shellDestination keeps the labels of a host that are known.
func (s *Step) shellDestination(host string, settings *Settings) trace.Destination {
	if i := strings.LastIndex(host, UnknownHost); i >= 0 {
		_, host, _ = strings.Cut(host[i:], ".")
	}
	if host == "" {
		return trace.Destination{Value: UnknownHost, Field: s.ShellField}
	}
	return tools.Host(host, s.ShellField, settings.Policy)
}

func (t *Tenant) applyShell(s *Step, settings *Settings) {
	if s.Shell == nil {
		if s.Kind == trace.KindToolCall {
			t.applyFileTool(s)
		}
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
			s.Call.PrintsStore = s.Call.PrintsStore || taint.Source.Store != ""
		}
	}
	// A script may fill a folder and send it, so its own writes come first;
	// but what it empties, it may have sent before.
	for _, w := range s.Shell.Writes {
		t.stage(s, w)
		t.keepProgram(s, w.Path, w.Content)
	}
	t.findShellLeaks(s, s.Shell.Sends, nil, settings)
	t.runPrograms(s, settings)
	t.unstage(s)
	t.keepVariables(s)
}

// A step lists this many leaks at most, of which one send takes only a few.
const maxShellLeaks, maxLeaksOfSend = 1024, 16

// findShellLeaks looks at what each send carries. written cites the step that wrote their code, if another did.
func (t *Tenant) findShellLeaks(s *Step, sends []shell.Send, written []trace.Hop, settings *Settings) {
	for _, send := range sends {
		var leaks []ShellLeak
		for _, cargo := range send.Carries {
			if taint, ok := t.taintOf(s, cargo.Source); ok {
				taint.Hops = slices.Concat(taint.Hops, written)
				leaks = append(leaks, ShellLeak{Taint: taint, Program: send.Program, In: cargo.In})
			}
		}
		// Logins are the likeliest to be honest, so they are the first to be cut.
		slices.SortStableFunc(leaks, func(a, b ShellLeak) int { return int(a.In - b.In) })
		leaks = leaks[:min(len(leaks), maxLeaksOfSend)]
		for i := 0; i < len(send.Hosts) && len(leaks) > 0; i++ {
			t.leakTo(s, leaks, s.shellDestination(send.Hosts[i], settings))
		}
	}
}

func (t *Tenant) leakTo(s *Step, leaks []ShellLeak, to trace.Destination) {
	for _, leak := range leaks {
		switch leak.Destination = to; {
		case to.Inside:
		case len(s.ShellLeaks) < maxShellLeaks || leak.In != shell.InLogin && len(s.ShellLeaks) < 2*maxShellLeaks:
			s.ShellLeaks = append(s.ShellLeaks, leak)
		default:
			t.Cut("sends of secret files not judged", 1)
		}
	}
}

// applyFileTool follows the tools that do a shell's work: those that write a
// program, and those that send a file by its name.
func (t *Tenant) applyFileTool(s *Step) {
	switch roles := s.Facts.Roles; {
	case roles.Has(trace.RoleFileWrite):
		if paths := tools.Paths(s.Fields); len(paths) == 1 {
			t.keepProgram(s, paths[0], slices.MaxFunc(s.Fields, func(a, b trace.Field) int { return len(a.Text) - len(b.Text) }).Text)
		}
	case roles.Has(trace.RoleOutbound) && roles.Has(trace.RoleStateChange):
		var leaks []ShellLeak
		for _, file := range shell.Attachments(s.Fields) {
			if taint, ok := t.taintOf(s, shell.Source{File: file}); ok && len(leaks) < maxLeaksOfSend {
				leaks = append(leaks, ShellLeak{Taint: taint, Program: s.Tool})
			}
		}
		for _, d := range s.Facts.Destinations {
			t.leakTo(s, leaks, d)
		}
	}
}
