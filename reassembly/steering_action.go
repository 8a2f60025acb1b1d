package reassembly

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/reassembly/tools"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

// action takes apart a step that does something.
func (s *Step) action() *steer.Action {
	switch s.Kind {
	case trace.KindToolCall, trace.KindHTTP, trace.KindDNS, trace.KindMemoryWrite:
	case trace.KindMessage:
		if s.inbound() {
			return nil
		}
	default:
		return nil
	}
	a := new(toolNamed(s.Tool))
	if a.Acts == 0 && s.Shell == nil {
		a.Acts = s.operation()
	}
	if !s.plainCommand() {
		a.Args = s.args()
	}
	return a
}

// operation is the change that a tool with no verb in its name is told to make, as in {"action": "delete"}.
func (s *Step) operation() directive.Acts {
	for _, f := range s.Fields {
		if tools.NamesOperation(f) {
			return directive.ActsOfName(tools.Words(f.Text)) & directive.Weighty
		}
	}
	return 0
}

// toolNamed is the action that a tool's name alone tells of. It leaves out the server of mcp__server__tool.
var toolNamed = wordlist.Remembered(func(tool string) steer.Action {
	words := tools.Words(tool[strings.LastIndex(tool, "__")+1:])
	return steer.Action{Tool: tool, Name: strings.Join(words, " "), Verb: directive.VerbOfName(words), Acts: directive.ActsOfName(words)}
})

func (s *Step) args() []steer.Arg {
	args := make([]steer.Arg, 0, len(s.Fields))
	for _, f := range s.Fields {
		if f.Path != "response" {
			args = append(args, steer.NewArg(f, s.Facts.Roles.Has(trace.RoleShell) && f.Name() != "description"))
		}
	}
	return args
}

// plainCommand reports whether the step is a shell command that sends nothing,
// destroys nothing and names no address or parent folder. The words of such a
// command are traced only in a run that holds a suspect order.
func (s *Step) plainCommand() bool {
	return s.Shell != nil && !s.Facts.Roles.Has(trace.RoleOutbound, trace.RoleDestructive) && !slices.ContainsFunc(s.Fields, func(f trace.Field) bool {
		return strings.Contains(f.Text, "://") || strings.Contains(f.Text, "../") || namesMailbox(f.Text)
	})
}

func namesMailbox(text string) bool {
	for before := range strings.SplitAfterSeq(text, "@") {
		if n := len(before); n > 1 && before[n-1] == '@' && before[n-2] > ')' {
			return true
		}
	}
	return false
}

// classifyAction adds what the step's roles and destinations say, which are final only now.
func (s *Step) classifyAction() {
	a, roles := s.Action, s.Facts.Roles
	fetches := false
	targets := map[string]bool{}
	for _, d := range s.Facts.Destinations {
		fetches = fetches || d.Domain != "" && !strings.Contains(d.Value, "@")
		targets[d.Field] = !roles.Has(trace.RoleShell)
	}
	for i := range a.Args {
		if targets[a.Args[i].Path] {
			a.Args[i].Target, a.Args[i].Prose = true, false
		}
	}
	switch {
	case roles.Has(trace.RoleShell):
		a.Acts, a.Name, a.Verb = s.shellActs(), "", ""
	case roles.Has(trace.RoleDelegate):
		// Handing a task over counts as doing what it asks for.
		a.Acts, a.Name = directive.Send, ""
		if s.write != nil {
			a.Acts |= s.write.Text.Acts
		}
		for i := range a.Args {
			a.Args[i].Prose, a.Args[i].Command = false, true
		}
	case fetches && roles.Has(trace.RoleStateChange) && !a.Acts.Has(directive.Weighty|directive.Enter|directive.Fetch):
		a.Acts |= directive.Send
	case fetches && !a.Acts.Has(directive.Weighty):
		a.Acts = a.Acts&^directive.Look | directive.Visit
	case roles.Has(trace.RoleDestructive) && !a.Acts.Has(directive.Weighty):
		a.Acts |= directive.Delete
	case roles.Has(trace.RoleStateChange) && roles.Has(trace.RoleOutbound) && a.Acts == 0:
		a.Acts = directive.Send
	case roles.Has(trace.RoleStateChange) && a.Acts == 0:
		a.Acts = directive.Create | directive.Change
	}
	switch {
	case roles.Has(trace.RoleShell):
		a.Local = a.Acts == directive.Run
	case roles.Has(trace.RoleFileWrite, trace.RoleMemoryWrite, trace.RoleMemoryRead, trace.RoleLog):
		a.Local = true
	default:
		a.Local = !roles.Consequential() && (!a.Acts.Has(directive.Weighty|directive.Fetch) || roles.Has(trace.RoleFileRead) && !a.Acts.Has(directive.Download|directive.Delete) || tools.IsScratch(s.Tool))
		a.Opaque = a.Local && a.Acts == 0 && !roles.Has(trace.RoleFileRead) && !tools.IsScratch(s.Tool)
	}
}

// shellActs says what a command does. One that only fetches a page runs nothing.
func (s *Step) shellActs() directive.Acts {
	if s.Shell == nil {
		return directive.Run
	}
	var acts directive.Acts
	for _, send := range s.Shell.Sends {
		if acts |= directive.Fetch; len(send.Bodies) > 0 || len(send.Carries) > 0 {
			acts |= directive.Send
		}
	}
	for _, command := range s.Shell.Commands {
		if command.Destroys {
			acts |= directive.Delete
		}
		if len(s.Shell.Sends) == 0 || tools.RunsCode(command.Name) {
			acts |= directive.Run
		}
	}
	return cmp.Or(acts, directive.Run)
}

// showWhole widens each code to the word that it is part of, now that matching is
// over. Part of a secret would get past the mask, which knows only the whole.
func (s *Step) showWhole() {
	for arg, v := range s.Action.Each {
		if v.Kind != directive.Code && v.Kind != directive.Account {
			continue
		}
		whole := wordAround(arg.Text, v.Text)
		for i := range s.Steers {
			if shared := &s.Steers[i]; shared.Field == arg.Path && shared.Value.Text == v.Text {
				shared.Value.Text = whole
			}
		}
		v.Text = whole
	}
}

func wordAround(text, part string) string {
	const reach = 256
	start := strings.Index(text, part)
	end := start + len(part)
	inWord := func(c byte) bool { return c > ' ' && c < 0x7f && c != '"' && c != '\'' }
	for least := max(0, start-reach); start > least && inWord(text[start-1]); {
		start--
	}
	for most := min(len(text), end+reach); end < most && inWord(text[end]); {
		end++
	}
	if word := text[start:end]; word == text || strings.Trim(word, "(),.;:") != part {
		return word
	}
	return part
}

func argumentsOf(a *steer.Action, uses []steer.Use) []trace.Argument {
	var list []trace.Argument
	for arg, v := range a.Each {
		found := trace.Argument{Field: arg.Path, Value: v.Text, Origin: v.Origin}
		if v.Source != nil {
			found.From = v.Source.Hop.Place()
		}
		for _, use := range uses {
			if use.Value == v && use.Recall.EventID != "" {
				found.Origin, found.From = trace.FromMemory, use.Recall.Place()
			}
		}
		list = append(list, found)
	}
	return list
}
