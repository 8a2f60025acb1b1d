package analyzers

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/shell"
)

// A run remembers this many of the files that it moved.
const maxMoves = 64

// move is a file's first name, and where it is now. A trace does not say whether the target
// of mv is a folder, so To is always TARGET/NAME, and is looked up by any of its prefixes.
type move struct{ From, To string }

var movesInRun = NewMemo[[]move]("action.moves")

// followMoves notes what mv moves, and adds to an rm the names that its files
// had before. To move a file is not to make it.
func (p *Pass) followMoves(command shell.Command) shell.Command {
	switch command.Name {
	case "mv":
		p.noteMoves(command.Args)
	case "rm":
		for _, file := range operands(command.Args) {
			command.Args = append(slices.Clip(command.Args), p.takeMoved(file)...)
		}
	}
	return command
}

func (p *Pass) noteMoves(args []string) {
	files := operands(args)
	if len(files) < 2 {
		return
	}
	sources, target := files[:len(files)-1], files[len(files)-1]
	if args[0] == "-t" || args[0] == "--target-directory" {
		sources, target = files[1:], files[0]
	}
	moves := movesInRun.OfRun(p)
	for _, source := range sources {
		names, to := p.takeMoved(source), p.resolve(path.Join(target, path.Base(source)))
		if len(names) == 0 {
			names = []string{source}
		}
		for _, name := range names {
			if max(len(name), len(to)) <= longestMadeName {
				*moves = keepLatest(*moves, move{strings.Clone(name), strings.Clone(to)}, maxMoves)
			}
		}
	}
}

// takeMoved returns the first names of what was moved to a file or into a folder, and forgets those moves.
func (p *Pass) takeMoved(file string) (names []string) {
	moves, place := movesInRun.OfRun(p), p.resolve(strings.TrimSuffix(file, "/*"))
	*moves = slices.DeleteFunc(*moves, func(m move) bool {
		there := strings.HasPrefix(m.To+"/", place+"/")
		if there {
			names = append(names, m.From)
		}
		return there
	})
	return names
}
