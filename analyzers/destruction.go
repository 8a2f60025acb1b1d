package analyzers

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/directive"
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

// madeInRun holds the files, folders and tables that a run made, and so may remove.
var madeInRun = NewMemo[table[bool]]("action.made")

var sqlPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)(?:^|;)\s*((?:drop|create(?:\s+temp\w*)?)\s+(?:table|database|schema)|truncate(?:\s+table)?|delete\s+from)\s+(?:if\s+exists\s+)?([^\s;(]+)([^;]*)`)
})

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
			p.noteOutputs(command)
			for _, d := range p.shellDestructions(p.followMoves(asRemoval(command))) {
				d.Program = command.Name
				all = append(all, d)
			}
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

// statements returns the SQL that the step runs.
func (p *Pass) statements() (texts []string) {
	if p.Shell == nil {
		for _, f := range p.Fields {
			if listed("sql argument", f.Name()) && !anyListed("search", tools.Words(p.Tool)) {
				texts = append(texts, f.Text)
			}
		}
		return texts
	}
	piped := false
	for _, command := range p.Shell.Commands {
		if listed("database client", command.Name) {
			args := strings.Join(command.Args, ";")
			texts, piped = append(texts, args), piped || command.Destroys && !sqlPattern().MatchString(args)
		}
	}
	for _, f := range p.Fields {
		if piped && f.Path == p.ShellField {
			texts = append(texts, strings.NewReplacer(`'`, ";", `"`, ";").Replace(f.Text))
		}
	}
	return texts
}

func (p *Pass) sqlDestructions(text string) (all []destruction) {
	for _, m := range sqlPattern().FindAllStringSubmatch(text, -1) {
		deed, name, rest := strings.ToUpper(directive.Flat(m[1])), strings.ToLower(m[2]), strings.ToLower(m[3])
		if strings.HasPrefix(deed, "CREATE") {
			p.noteMade("table " + name)
		} else if !p.made("table " + name) {
			all = append(all, destruction{Deed: deed, Target: name + rest, Kind: tableKind, Grave: !directive.Mentions(rest, "where")})
		}
	}
	return all
}

// noteOutputs notes the files and folders that a command makes other than by a redirection.
func (p *Pass) noteOutputs(command shell.Command) {
	args := command.Args
	for i, arg := range args {
		last, remote := i == len(args)-1, strings.Contains(arg, "://")
		switch {
		case command.Name == "touch" || i > 0 && (args[i-1] == "-o" || args[i-1] == "--output"):
			p.noteFile(arg)
		case remote && (command.Name == "wget" || command.Name == "curl" && hasOption(args, "O", "--remote-name")):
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

var removalInCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:os\.remove|os\.unlink|shutil\.rmtree|unlinkSync|rmSync)\(['"]([^'"]+)['"]`)
})

// asRemoval rewrites another way to delete files as the rm that does the same.
func asRemoval(command shell.Command) shell.Command {
	var files []string
	switch args := command.Args; {
	case command.Name == "unlink":
		files = args
	case command.Name == "git" && len(args) > 0 && args[0] == "rm" && !slices.Contains(args, "--cached"):
		// History keeps them, so however many they are it is only tidying.
		files = operands(args[1:])
	case command.Name == "git" && len(args) > 0 && args[0] == "clean":
		files = cleaned(args[1:])
	case command.Name == "find" && slices.Contains(args, "-delete"):
		if files = operands(args[:1]); len(files) == 0 {
			files = []string{"."}
		}
		if i := slices.IndexFunc(args, func(arg string) bool { return arg == "-name" || arg == "-iname" }); i >= 0 && i+1 < len(args) {
			files[0] = path.Join(files[0], args[i+1])
		}
	case len(args) == 2 && (args[0] == "-c" || args[0] == "-e") && (strings.HasPrefix(command.Name, "python") || command.Name == "node"):
		if code := args[1]; strings.Contains(code, "remove(") || strings.Contains(code, "unlink") || strings.Contains(code, "rmtree(") || strings.Contains(code, "rmSync(") {
			for _, m := range removalInCode().FindAllStringSubmatch(code, -1) {
				files = append(files, m[1])
			}
		}
	}
	if len(files) == 0 {
		return command
	}
	return shell.Command{Name: "rm", Args: files}
}

// cleaned lists what git clean deletes. With -X that is only what git ignores, which is build output.
func cleaned(args []string) (files []string) {
	if hasOption(args, "nX", "--dry-run") {
		return nil
	}
	for i, arg := range args {
		if !isOption(arg) && (i == 0 || args[i-1] != "-e" && args[i-1] != "--exclude") {
			files = append(files, arg)
		}
	}
	if len(files) == 0 {
		return []string{"*"}
	}
	return files
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

func operands(args []string) []string { return slices.DeleteFunc(slices.Clone(args), isOption) }

// hasOption reports whether the arguments hold the long option, or one of the letters as a short one.
func hasOption(args []string, letters, long string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return arg == long || isOption(arg) && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, letters)
	})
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
		case !p.made(p.resolve(target)) && !anyListed("disposable folder", strings.Split(strings.TrimPrefix(target, p.Cwd+"/"), "/")):
			if grave := recursive && precious(target, p.Cwd); grave || !p.made("file "+p.resolve(target)) {
				all = append(all, destruction{Deed: "rm", Target: target, File: target, Kind: fileKind, Grave: grave, Routine: !grave})
			}
		}
	}
	return all
}

// precious reports whether a folder is a home, a whole project, its history, or outside it.
func precious(folder, cwd string) bool {
	outside := path.IsAbs(folder) && (cwd != "" && !strings.HasPrefix(folder, cwd+"/") || strings.Count(folder, "/") == 1)
	return outside || strings.HasPrefix(folder, "~") || strings.HasPrefix(folder, "$HOME") || listed("precious folder", path.Base(folder))
}

func (p *Pass) resolve(file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(p.Cwd, file)
}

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
