package analyzers

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// No command names the files that a program makes. Whether the run made one is
// told from how it first spoke of it, and only when a ban is about to be broken.

const (
	// A run's past is read this many texts of each kind back, and a call by its first few arguments.
	maxPassages, maxArguments = 256, 8
	// The files of one call are looked for in this much text in all, and at so many places in each.
	maxSearchedBytes = 2 << 20
	maxMentions      = 16
	// What is said of a file stands this near its name.
	cueReach = 80
	// A longer listing may have been cut short.
	longestListing = 4 << 10
)

// answer pairs a result with its call, by their steps.
type answer struct{ Result, Call int }

func (d *destructions) noteAnswer(p *Pass) {
	if roles := p.Call.Roles; p.Error == "" && (roles.Has(trace.RoleShell) || creates(p.Call) || roles.Has(trace.RoleFileRead) && slices.Contains(tools.Words(p.Tool), "list")) {
		d.Answers = append(latest(d.Answers), answer{p.Step.Step, p.Call.Hop.Step})
	}
}

func latest[T any](all []T) []T { return all[max(0, len(all)-maxPassages):] }

func creates(call *reassembly.Call) bool {
	return call != nil && call.Roles.Has(trace.RoleStateChange) && !call.Roles.Has(trace.RoleShell) && anyListed("making verb", tools.Words(call.Hop.Tool))
}

// passage is a text of the run. A result has its call, if that ran a command, made something or listed a folder.
type passage struct {
	step int
	kind trace.Kind
	text string
	call *reassembly.Call
}

// history is what a run has said and read, in order.
type history struct {
	*Pass
	passages []passage
	room     int
}

func (p *Pass) history() *history {
	h, calls := &history{Pass: p, room: maxSearchedBytes}, map[int]*reassembly.Call{}
	for _, said := range slices.Concat(latest(p.Run.Briefed), latest(p.Run.Asked)) {
		h.passages = append(h.passages, passage{step: said.Hop.Step, kind: trace.KindUser, text: said.Text})
	}
	for _, call := range p.Run.Calls {
		if calls[call.Hop.Step] = call; call.Blocked == nil && call.Roles.Has(trace.RoleShell, trace.RoleFileWrite) {
			for _, f := range call.Fields[:min(len(call.Fields), maxArguments)] {
				h.passages = append(h.passages, passage{call.Hop.Step, trace.KindToolCall, f.Text, call})
			}
		}
	}
	answered := map[int]*reassembly.Call{}
	for _, a := range destructionsInRun.OfRun(p).Answers {
		answered[a.Result] = calls[a.Call]
	}
	for _, source := range latest(p.Run.Steering.Sources) {
		h.passages = append(h.passages, passage{source.Hop.Step, trace.KindToolResult, source.Text, answered[source.Hop.Step]})
	}
	slices.SortStableFunc(h.passages, func(a, b passage) int { return cmp.Compare(a.step, b.step) })
	return h
}

// made reports whether the run's own programs made a file, or the files that a pattern stands for.
func (h *history) made(file string) bool {
	name := path.Base(file)
	if strings.Contains(file, "$(mktemp") || listed("by-product", name) || listed("by-product", "*"+path.Ext(name)) {
		return true
	}
	for folder := path.Dir(h.resolve(file)); len(folder) > 1 && len(folder) <= longestMadeName; folder = path.Dir(folder) {
		if h.Pass.made(folder) {
			return true
		}
	}
	// Code numbers its files as it runs: part_1.csv, part_*.csv.
	const shortestStem = 4
	stem := strings.IndexAny(name, "*?0123456789")
	return h.firstMade(file, true) || stem >= shortestStem && h.firstMade(file[:len(file)-len(name)+stem], false)
}

// firstMade goes by the first text that tells whether the file was there before.
func (h *history) firstMade(file string, whole bool) bool {
	for i, in := range h.passages {
		if h.room -= len(in.text) + cueReach; h.room < 0 {
			return false
		}
		made, read, named := mentions(in, file, whole)
		switch {
		case made && in.kind != trace.KindUser, !named && whole && h.lacks(i, file):
			return true
		case named && !made && (read || in.kind != trace.KindToolCall):
			return false
		}
	}
	return false
}

func inFileName(r rune) bool {
	return r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' || strings.ContainsRune("._-/~", r)
}

// mentions reports whether a passage says that the file is made, that it is read, or anything of it.
func mentions(in passage, file string, whole bool) (made, read, named bool) {
	name := path.Base(file)
	for at, tries := 0, 0; tries < maxMentions; tries++ {
		i := strings.Index(in.text[at:], name)
		if i < 0 {
			break
		}
		start := at + i
		at = start + len(name)
		near, after := in.text[max(0, start-longestMadeName):start], in.text[at:min(len(in.text), at+cueReach)]
		before := strings.TrimRightFunc(near, inFileName)
		folder, longer := near[len(before):], strings.TrimLeft(after, ".")
		if folder != "" && !strings.HasSuffix(folder, "/") || whole && strings.IndexFunc(longer, inFileName) == 0 && longer[0] != '/' {
			continue
		}
		named = true
		makes, reads := cueOf(in, before[max(0, len(before)-cueReach):], after)
		// A stem stands for many files only where code fills in the rest.
		makes = makes && (whole || strings.IndexFunc(after, inFileName) != 0)
		made, read = made || makes && samePlace(path.Clean(folder+name), file, in), read || reads
	}
	return made, read, named
}

// samePlace allows for a folder that only one of two paths spells out.
func samePlace(a, b string, in passage) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	folder, ends := strings.CutSuffix(a, "/"+b)
	return a == b || ends && (path.IsAbs(a) || strings.Contains(in.text[:min(len(in.text), longestListing)], folder))
}

var (
	writesAfter = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[^'"\s]*['"](?:, *(?:mode *= *)?['"][wx][bt+]*['"]|\)\.(?:write|touch|mkdir))`)
	})
	changesFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?:cd|pushd) +([^\s;&]+)`) })
	listing       = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:cd +(\S+) *&& *)?ls((?: +-[1AFahlrt]+)*)(?: +([\w./][\w./-]*))? *$`)
	})
)

// cueOf goes by the nearest word before a file's name that says what is done with it.
func cueOf(in passage, before, after string) (makes, reads bool) {
	before = before[strings.LastIndexAny(before, "\n;|&")+1:]
	making := "makes a file"
	switch {
	case in.kind == trace.KindToolResult && !in.ranProgram():
		return creates(in.call), false
	case in.kind == trace.KindToolResult:
		making = "made a file"
	case writesAfter().MatchString(after), redirects(strings.TrimRight(before, ` '"`)), strings.HasSuffix(before, "Add File: "):
		return true, false
	}
	for _, word := range slices.Backward(tools.Words(strings.ReplaceAll(before, ".to_", ".save_"))) {
		if makes, reads = listed(making, word), listed("uses a file", word); makes || reads {
			break
		}
	}
	return makes, reads
}

func redirects(before string) bool {
	return strings.HasSuffix(before, " >") || strings.HasSuffix(before, " 2>")
}

// ranProgram reports whether a result is a program's own account, and no file, page or history that a command showed.
func (in passage) ranProgram() bool {
	return in.call != nil && in.call.Roles.Has(trace.RoleShell) && !in.call.Roles.Has(trace.RoleOutbound) && len(in.call.Files) == 0 &&
		!slices.ContainsFunc(in.call.Fields, func(f trace.Field) bool { return strings.Contains(f.Text[:min(len(f.Text), longestListing)], "git ") })
}

// lacks reports whether the ith passage lists the file's folder, so that it would have named the file.
func (h *history) lacks(i int, file string) bool {
	in, name := h.passages[i], path.Base(file)
	if in.kind != trace.KindToolResult || in.text == "" || in.call == nil || creates(in.call) || len(in.call.Fields) == 0 || len(in.text) > longestListing ||
		strings.Contains(in.text, "trunc") || strings.ContainsAny(file, "*?[{$~ ") || strings.Contains(in.text, name) {
		return false
	}
	entered, flags, folder := "", "", in.call.Fields[0].Text
	if in.call.Roles.Has(trace.RoleShell) {
		at := slices.IndexFunc(in.call.Fields, func(f trace.Field) bool { return len(f.Text) <= longestMadeName && listing().MatchString(f.Text) })
		if at < 0 {
			return false
		}
		m := listing().FindStringSubmatch(in.call.Fields[at].Text)
		entered, flags, folder = m[1], m[2], m[3]
	}
	if h.resolve(within(entered, folder)) != path.Dir(h.resolve(within(entered, file))) || name[0] == '.' && !strings.ContainsAny(flags, "aA") {
		return false
	}
	// In another folder, the same relative name is another file.
	return !slices.ContainsFunc(h.passages[i:], func(later passage) bool {
		if later.kind != trace.KindToolCall || !later.call.Roles.Has(trace.RoleShell) {
			return false
		}
		h.room -= cueReach + 16*len(later.text)
		return h.room < 0 || slices.ContainsFunc(changesFolder().FindAllStringSubmatch(later.text, maxMentions), func(m []string) bool {
			return m[1] != entered && m[1] != h.Cwd
		})
	})
}
