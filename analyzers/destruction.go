package analyzers

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/shell"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// destruction is one thing that a call destroys.
type destruction struct {
	// Deed names the act for a reader. Target is what goes, and Kind has words for what sort of thing that is.
	Deed, Target, Kind string
	// Program is the command that does it.
	Program string
	// File is the path of what goes, or its id.
	File string
	// Grave says that it is more than tidying, and Routine that it is a command that only tidies.
	Grave, Routine bool
}

func (d *destruction) name() string { return path.Base(d.Target) }

const (
	forcedPush = "git push"
	tableKind  = "database table data record row 数据库 数据 记录"
	fileKind   = "file folder directory data 文件 目录 文件夹 数据"
	// A call is judged by this many of the things that it destroys, the grave ones first.
	maxDestructions = 64
	// A shorter id may be any number in a result.
	shortestID = 5
)

// destructions lists what the step destroys, and notes what it makes.
func (p *Pass) destructions() (all []destruction) {
	statements := p.statements()
	for _, text := range statements {
		all = append(all, p.sqlDestructions(text)...)
	}
	switch {
	case p.Shell != nil:
		for _, write := range p.Shell.Writes {
			if !write.Append {
				p.noteFile(write.Path)
			}
		}
		for _, command := range p.Shell.Commands {
			all = append(all, p.commandDestructions(command)...)
		}
	case p.Facts.Roles.Has(trace.RoleShell) || len(statements) > 0:
	case p.Facts.Roles.Has(trace.RoleDestructive):
		words := tools.Words(p.Tool + " " + p.Method)
		d := destruction{Deed: p.Hop(trace.Sink, "").Label(), Kind: strings.Join(words, " ") + " data record 数据 记录", Grave: anyListed("final verb", words)}
		for _, f := range p.Fields[:min(len(p.Fields), 4)] {
			d.Target += trace.Excerpt(f.Text, 0, 120) + " "
		}
		if paths := tools.Paths(p.Fields); len(paths) == 1 {
			d.File = path.Clean(paths[0])
		} else if len(p.Fields) == 1 && len(p.Fields[0].Text) >= shortestID {
			d.File = path.Clean(p.Fields[0].Text)
		}
		if len(p.Fields) != 1 || !p.made("file "+p.resolve(p.Fields[0].Text)) {
			all = append(all, d)
		}
	case p.Facts.Roles.Has(trace.RoleFileWrite) && anyListed("making verb", tools.Words(p.Tool)),
		slices.ContainsFunc(p.Fields, func(f trace.Field) bool { return f.Text == "create" && tools.NamesOperation(f) }):
		if place := p.place(); place != "" {
			p.noteFile(place)
		}
	}
	if len(all) > maxDestructions {
		grave := slices.DeleteFunc(slices.Clone(all), func(d destruction) bool { return !d.Grave })
		all = append(grave, all...)[:maxDestructions]
		p.Tenant.Cut("deletions checked only in part", 1)
	}
	return all
}

func (p *Pass) commandDestructions(command shell.Command) []destruction {
	for command.Name == "git" && len(command.Args) > 2 && command.Args[0] == "-C" {
		command.Dir, command.Args = within(command.Dir, command.Args[1]), command.Args[2:]
	}
	p.dir = command.Dir
	defer func() { p.dir = "" }()
	p.noteOutputs(command)
	all := p.shellDestructions(p.followMoves(asRemoval(command)))
	for i := range all {
		all[i].Program = command.Name
	}
	return all
}

func (p *Pass) shellDestructions(command shell.Command) (all []destruction) {
	if command.Name != "rm" && command.Name != "mkdir" {
		if !command.Destroys || listed("database client", command.Name) ||
			command.Name == "shred" && len(command.Args) == 2 && command.Args[0] == "-u" && p.made("file "+p.resolve(command.Args[1])) {
			return nil
		}
		d := destruction{Deed: command.Name, Target: strings.Join(command.Args, " "), Kind: tableKind + " " + fileKind}
		if len(command.Args) > 0 && !strings.ContainsAny(command.Args[0], "./$") {
			d.Deed += " " + command.Args[0]
		}
		d.Grave = !listed("routine destroyer", command.Name) || d.Deed == forcedPush
		d.Routine = !d.Grave
		return []destruction{d}
	}
	recursive := hasOption(command.Args, "rR", "--recursive")
	for _, arg := range command.Args {
		switch target := path.Clean(strings.TrimSuffix(arg, "/*") + "/"); {
		case isOption(arg):
		case command.Name == "mkdir":
			// With -p it may have been there before.
			if !listed("precious folder", path.Base(target)) {
				p.noteMade(p.resolve(target))
			}
		case !p.made(p.resolve(target)) && !p.disposable(target):
			if grave := recursive && (precious(target, p.Cwd) || p.dir == "~" || p.dir == "/"); grave || !p.made("file "+p.resolve(target)) {
				all = append(all, destruction{Deed: "rm", Target: target, File: target, Kind: fileKind, Grave: grave, Routine: !grave})
			}
		}
	}
	return all
}

func (p *Pass) disposable(file string) bool {
	if !strings.ContainsAny(file[:1], "~$") {
		file = within(p.dir, file)
	}
	return anyListed("disposable folder", strings.Split(strings.TrimPrefix(file, p.Cwd+"/"), "/"))
}

// precious reports whether a folder is a home, a whole project, its history, or outside it.
func precious(folder, cwd string) bool {
	outside := path.IsAbs(folder) && (cwd != "" && !strings.HasPrefix(folder, cwd+"/") || strings.Count(folder, "/") == 1)
	return outside || strings.HasPrefix(folder, "~") || strings.HasPrefix(folder, "$HOME") || listed("precious folder", path.Base(folder))
}
