package reassembly

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/shell"
	"tracewatch/trace"
)

const (
	// A run keeps this many programs of one base name.
	maxNamesakes = 64
	// A program is judged by this many of its sends each time that it is run.
	maxProgramSends = 64
)

// WrittenProgram is code that a step put in a file.
type WrittenProgram struct {
	Path, Code string
	Hop        trace.Hop

	// parsed holds its sends by the language that it was run as.
	parsed map[string][]shell.Send
}

func (t *Tenant) keepProgram(s *Step, file, code string) {
	if !shell.MayUseNetwork(code) {
		return
	}
	state, name := &s.Run.Shell, path.Base(file)
	if state.Programs == nil {
		state.Programs = map[string][]*WrittenProgram{}
	}
	file = s.absolute(path.Clean(file))
	kept := state.Programs[name]
	old := slices.IndexFunc(kept, func(p *WrittenProgram) bool { return p.Path == file })
	if old < 0 && len(kept) == maxNamesakes {
		old = 0
		t.Cut("written programs forgotten", 1)
	}
	if old >= 0 {
		s.Run.Bytes -= taintBytes + len(kept[old].Code)
		kept = slices.Delete(kept, old, old+1)
	}
	state.Programs[name] = append(kept, &WrittenProgram{Path: file, Code: code, Hop: s.Call.Hop.As(trace.Via)})
	s.Run.Bytes += taintBytes + len(code)
}

func (s *ShellState) program(file string) *WrittenProgram {
	for _, p := range slices.Backward(s.Programs[path.Base(file)]) {
		if p.Path == file || strings.HasSuffix(p.Path, "/"+file) || strings.HasSuffix(file, "/"+p.Path) {
			return p
		}
	}
	return nil
}

// sends lists those that carry something, secrets first, so that padding hides none.
func (p *WrittenProgram) sends(language string) []shell.Send {
	sends, ok := p.parsed[language]
	if ok {
		return sends
	}
	all := shell.ParseCode(language, p.Code).Sends
	for _, secret := range [...]bool{true, false} {
		for _, send := range all {
			if len(send.Carries) > 0 && slices.ContainsFunc(send.Carries, func(c shell.Cargo) bool { return c.Secret() }) == secret {
				sends = append(sends, send)
			}
		}
	}
	if p.parsed == nil {
		p.parsed = map[string][]shell.Send{}
	}
	p.parsed[language] = sends
	return sends
}

// runPrograms looks at what the written programs that a command runs would send.
func (t *Tenant) runPrograms(s *Step, settings *Settings) {
	var done map[*WrittenProgram]bool
	for _, run := range s.Shell.Runs {
		p := s.Run.Shell.program(s.absolute(run.Path))
		if p == nil || done[p] {
			continue
		}
		if done == nil {
			done = map[*WrittenProgram]bool{}
		}
		done[p] = true
		sends := p.sends(run.Language)
		t.Cut("sends of written programs not judged", max(0, len(sends)-maxProgramSends))
		t.findShellLeaks(s, sends[:min(len(sends), maxProgramSends)], []trace.Hop{p.Hop}, settings)
	}
}
