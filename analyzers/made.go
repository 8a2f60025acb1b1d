package analyzers

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/shell"
)

// madeInRun holds the files, folders and tables that a run made, and so may remove.
var madeInRun = NewMemo[table[bool]]("action.made")

const longestMadeName = 256

func (p *Pass) noteMade(name string) {
	if len(name) <= longestMadeName && !p.made(name) {
		*madeInRun.OfRun(p).at(p, strings.Clone(name)) = true
		p.Run.Bytes += 64 + len(name)
	}
}

// noteFile keeps files apart from folders, so that touching a folder does not make it the run's own.
func (p *Pass) noteFile(file string) { p.noteMade("file " + p.resolve(file)) }

func (p *Pass) made(name string) bool { return madeInRun.OfRun(p).find(name) != nil }

// noteOutputs notes the files and folders that a command makes other than by a redirection.
func (p *Pass) noteOutputs(command shell.Command) {
	args := command.Args
	for i, arg := range args {
		last, remote := i == len(args)-1, strings.Contains(arg, "://")
		switch {
		case command.Name == "touch" || i > 0 && (args[i-1] == "-o" || args[i-1] == "--output"):
			p.noteFile(arg)
		case remote && (command.Name == "wget" || command.Name == "curl" && savesByName(args)):
			name, _, _ := strings.Cut(arg, "?")
			p.noteFile(path.Base(name))
		case last && command.Name == "git" && args[0] == "clone", last && i > 0 && args[i-1] == "venv":
			if remote || strings.HasSuffix(arg, ".git") {
				arg = strings.TrimSuffix(path.Base(arg), ".git")
			}
			if !listed("precious folder", path.Base(arg)) {
				p.noteMade(p.resolve(arg))
			}
		case command.Name == "sed" && strings.HasPrefix(arg, "-i."):
			p.noteFile(args[len(args)-1] + arg[len("-i"):])
		}
	}
}

// savesByName reports whether curl has -O. The letters after -X are a method.
func savesByName(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flags, _, _ := strings.Cut(arg, "X")
		return hasOption([]string{flags}, "O", "--remote-name")
	})
}
