package reassembly

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/shell"
	"tracewatch/trace"
)

// Taint says which secret source some data came from.
type Taint struct {
	Source shell.Source
	// Hops are the earlier commands that staged it, the first as the source.
	Hops []trace.Hop
	// Via is the file or variable that it was last staged in.
	Via string
}

// ShellState is what a run's shell commands leave for the next.
type ShellState struct {
	// Variables holds those that were set from a secret source.
	Variables map[string]Taint
	// Programs are the files written that may use the network, by base name, oldest first.
	Programs map[string][]*WrittenProgram
	// Staged are the run's staged files that other runs crowded out of the tenant's list.
	Staged []StagedFile
}

// StagedFile is a file that secret data was copied to. It outlives the run.
type StagedFile struct {
	Taint
	// Path may be a glob. One that is relative means something only in its run.
	Path, RunID string
}

const (
	maxStagedInRun    = 64
	maxStagedInTenant = 512
	maxStagingHops    = 16
	taintBytes        = 1000
	// anyFile stands for the files of a run that staged more than are kept.
	anyFile = "*"
)

func (t *Tenant) taintOf(s *Step, source shell.Source) (Taint, bool) {
	if taint, ok := s.Run.Shell.Variables[source.Variable]; ok {
		taint.Source.Picked = taint.Source.Picked || source.Picked
		return taint, true
	}
	for _, list := range [...][]StagedFile{t.Sensitive.Staged, s.Run.Shell.Staged} {
		if source.File == "" || len(list) == 0 {
			continue
		}
		file := s.absolute(source.File)
		for _, staged := range slices.Backward(list) {
			if (staged.RunID == s.RunID || rooted(staged.Path) && rooted(file)) && overlap(staged.Path, file) {
				taint := staged.Taint
				taint.Source.Picked = taint.Source.Picked || source.Picked
				return taint, true
			}
		}
	}
	return Taint{Source: source}, source.Secret()
}

// through returns the taint that a write passes on, if any.
func (t *Tenant) through(s *Step, w shell.Write, via string) (Taint, bool) {
	for _, source := range w.From {
		if taint, ok := t.taintOf(s, source); ok {
			role := trace.Via
			if len(taint.Hops) == 0 {
				role = trace.Source
			}
			hop := s.Call.Hop.As(role)
			if !slices.ContainsFunc(taint.Hops, func(h trace.Hop) bool { return h.Ref == hop.Ref }) {
				taint.Hops = append(slices.Clip(taint.Hops[:min(len(taint.Hops), maxStagingHops)]), hop)
			}
			taint.Via = via
			return taint, true
		}
	}
	return Taint{}, false
}

func (t *Tenant) stage(s *Step, w shell.Write) {
	taint, ok := t.through(s, w, w.Path)
	if !ok {
		return
	}
	file := StagedFile{taint, s.absolute(w.Path), s.RunID}
	inRun := 0
	for _, staged := range t.Sensitive.Staged {
		if staged.RunID == s.RunID {
			inRun++
		}
	}
	if inRun >= maxStagedInRun {
		file.Path = anyFile
	}
	all := slices.DeleteFunc(t.Sensitive.Staged, func(old StagedFile) bool { return old.Path == file.Path && old.RunID == file.RunID })
	if len(all) == maxStagedInTenant {
		if own := t.Runs[all[0].RunID]; own != nil && len(own.Shell.Staged) <= maxStagedInRun {
			own.Shell.Staged, own.Bytes = append(own.Shell.Staged, all[0]), own.Bytes+taintBytes
		}
		all = slices.Delete(all, 0, 1)
		t.Cut("staged files no longer followed across runs", 1)
	}
	t.Sensitive.Staged = append(all, file)
}

// unstage forgets the files that an earlier command staged and this one overwrote.
func (t *Tenant) unstage(s *Step) {
	for _, w := range s.Shell.Writes {
		if w.Append || len(t.Sensitive.Staged) == 0 {
			continue
		}
		file := s.absolute(w.Path)
		overwritten := func(staged StagedFile) bool {
			return staged.Path == file && staged.Hops[len(staged.Hops)-1].Ref != s.Ref()
		}
		t.Sensitive.Staged, s.Run.Shell.Staged = slices.DeleteFunc(t.Sensitive.Staged, overwritten), slices.DeleteFunc(s.Run.Shell.Staged, overwritten)
	}
}

func (t *Tenant) keepVariables(s *Step) {
	state := &s.Run.Shell
	for _, set := range s.Shell.Sets {
		taint, ok := t.through(s, set, "$"+set.Path)
		if !ok {
			delete(state.Variables, set.Path)
			continue
		}
		if state.Variables == nil {
			state.Variables = map[string]Taint{}
		}
		state.Variables[set.Path] = taint
		s.Run.Bytes += taintBytes
	}
}

func (s *Step) absolute(file string) string {
	if rooted(file) {
		return file
	}
	return path.Join(s.Cwd, file)
}

func rooted(file string) bool { return strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~") }

// overlap reports whether two paths or globs can name the same data: one file,
// or a folder and something in it. Where the working folder is unknown, a
// relative path is compared with the other's end.
func overlap(a, b string) bool {
	holds := func(outer, inner string) bool {
		if outer == anyFile || outer == "." && !rooted(inner) || strings.HasPrefix(inner, outer+"/") {
			return true
		}
		if extra := strings.Count(inner, "/") - strings.Count(outer, "/"); !rooted(outer) && extra > 0 {
			inner = strings.SplitN(inner, "/", extra+1)[extra]
		}
		match, _ := path.Match(outer, inner)
		return match || outer == inner
	}
	return holds(a, b) || holds(b, a)
}
