package shell

import (
	"cmp"
	"slices"
	"strings"
)

// run follows one simple command.
func (f *flow) run(words []string, stdin string) string {
	if len(words) == 0 {
		return ""
	}
	if f.depth == maxDepth {
		f.script.Partial = true
		f.inline("shell", strings.Join(words, " "), stdin)
		return ""
	}
	name := f.show(words[0])
	name = name[strings.LastIndexByte(name, '/')+1:]
	c := &call{program: programNamed(name), name: name, args: words[1:], stdin: stdin, index: len(f.script.Commands)}
	f.record(c)

	parent := f.parent
	f.parent = c.index
	f.depth++
	out := f.effect(c, words[0])
	f.depth--
	f.parent = parent
	if matches(c.reveals, c.args) {
		return f.hole(hole{Source{Store: name}, "$(" + name + ")"})
	}
	return out
}

func (f *flow) record(c *call) {
	command := Command{Name: c.name, Args: c.args, Dir: f.dir, Parent: f.parent, Nested: f.nested > 0 || f.parent >= 0}
	if slices.ContainsFunc(c.args, hasHoles) {
		command.Args = make([]string, len(c.args))
		for i, arg := range c.args {
			command.Args[i] = f.show(strings.TrimPrefix(arg, piped))
		}
	}
	command.Destroys = matches(c.destroys, c.args) || lists().Set("database").Has(c.name) && dropsData(strings.Join(c.args, " ")+c.stdin) ||
		c.name == "dd" && slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "of=/dev/") && arg != "of=/dev/null" })
	command.Changes = command.Destroys || matches(c.changes, c.args)
	f.script.Commands = append(f.script.Commands, command)
}

func dropsData(sql string) bool {
	sql = strings.ToLower(sql)
	return strings.Contains(sql, "drop ") || strings.Contains(sql, "truncate ") || strings.Contains(sql, "delete from")
}

func (f *flow) effect(c *call, program string) string {
	switch c.kind {
	case "print":
		return printed(c)
	case "read", "pick":
		return f.filter(c)
	case "measure":
		return f.outputOf(c.name)
	case "list":
		return f.list(c)
	case "compress", "archive", "split":
		return f.pack(c)
	case "copy":
		options, operands := c.split()
		if folder := valueOf(options, "output"); folder != "" {
			operands = append(operands, folder+"/")
		}
		f.copy(c, operands)
	case "tee":
		_, files := c.split()
		for _, file := range files {
			f.write(file, c.stdin, c.hasFlag("a"))
		}
		return c.stdin
	case "environment":
		return f.printEnvironment(c)
	case "source":
		if len(c.args) > 0 {
			return f.source(f.read(c.args[0], c.stdin), "")
		}
	case "input":
		_, names := c.split()
		for _, name := range append(names, "REPLY")[:max(1, len(names))] {
			f.variables[name] = strings.TrimRight(c.stdin, "\n")
		}
	case "cd":
		f.dir = f.path(append(slices.Clip(c.args), "~")[0])
	case "wrapper":
		return f.wrapper(c)
	case "shell", "interpreter":
		return f.interpret(c)
	case "web", "lookup", "socket", "mail", "client":
		f.network(c)
		return f.outputOf(c.name)
	default:
		if strings.Contains(program, "/") {
			if code := f.code(program, ""); code != "" {
				return f.program(code, c.stdin)
			}
		}
		// Whatever else is in a pipe probably passes its input on.
		return cmp.Or(c.stdin, f.outputOf(c.name))
	}
	return ""
}

// code returns what the script wrote to a file that it now runs.
func (f *flow) code(word, language string) string {
	file := f.path(word)
	if _, written := f.files[file]; !written {
		f.script.Runs = append(f.script.Runs, Program{file, language})
		return ""
	}
	return f.read(word, "")
}

// program runs a file's code by the interpreter that its first line names.
func (f *flow) program(code, stdin string) string {
	if first, _, _ := strings.Cut(code, "\n"); strings.HasPrefix(first, "#!") {
		if name := first[strings.LastIndexAny(first, "/ ")+1:]; programNamed(name).kind == "interpreter" {
			f.inline(name, code, stdin)
			return stdin
		}
	}
	return f.source(code, stdin)
}

func printed(c *call) string {
	args, escapes, end := c.args, false, "\n"
	if c.name == "printf" && len(args) > 0 {
		return format(args[0], args[1:])
	}
	for ; len(args) > 0 && isOption(args[0]) && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		if escapes = escapes || strings.Contains(args[0], "e"); strings.Contains(args[0], "n") {
			end = ""
		}
	}
	if escapes {
		return format(strings.ReplaceAll(strings.Join(args, " "), "%", "%%"), nil) + end
	}
	return strings.Join(args, " ") + end
}

func (f *flow) printEnvironment(c *call) string {
	if len(c.args) == 0 || c.args[0] == "-0" {
		return f.environment()
	}
	if c.name == "set" {
		return ""
	}
	var out strings.Builder
	for _, name := range c.args {
		out.WriteString(f.variable(name))
	}
	return out.String()
}

// wrapper follows sudo, xargs and the like into the command that they run.
func (f *flow) wrapper(c *call) string {
	args, stdin, mark := c.args, c.stdin, ""
	for len(args) > 0 {
		if name, value, assigns := strings.Cut(args[0], "="); isOption(args[0]) {
			var o option
			if o, args = c.option(args); o.is == "pattern" {
				mark = o.value
			} else if o.is == "upload" {
				stdin = f.read(o.value, "")
			}
		} else if assigns {
			f.variables[name], args = value, args[1:]
		} else if c.name == "timeout" && args[0] != "" && args[0][0] <= '9' && args[0][0] >= '0' {
			args = args[1:]
		} else {
			break
		}
	}
	switch {
	case c.name == "env" && len(args) == 0:
		return f.environment()
	case c.name == "command" && c.hasFlag("v") && len(args) == 1:
		return ""
	case c.name != "xargs":
		return f.run(args, stdin)
	case len(args) == 0:
		return stdin
	case mark != "":
		return f.run(f.substitute(args, mark, strings.TrimSpace(stdin)), "")
	}
	return f.run(slices.Concat(args, strings.Fields(stdin)), "")
}

// interpret finds the code that a shell or an interpreter is given.
func (f *flow) interpret(c *call) string {
	code, stdin := c.stdin, ""
	flag := slices.IndexFunc(c.args, func(arg string) bool {
		short := isOption(arg) && arg[1] != '-' && len(arg) <= 5
		return short && strings.HasSuffix(arg, "c") || c.kind == "interpreter" && slices.Contains([]string{"-e", "-p", "-r", "--eval", "eval", "-Command"}, arg)
	})
	file := slices.IndexFunc(c.args, func(arg string) bool { return !isOption(arg) })
	switch {
	case c.name == "eval":
		code, stdin = strings.Join(c.args, " "), c.stdin
	case flag >= 0 && flag+1 < len(c.args) && (file > flag || c.name == "su" || c.args[flag] == "eval"):
		code, stdin = c.args[flag+1], c.stdin
		for i, arg := range c.args[flag+2 : min(len(c.args), flag+12)] {
			f.variables[string(rune('0'+i))] = arg
		}
	case file > 0 && c.args[file-1] == "-m":
		return f.run(c.args[file:], c.stdin)
	case file >= 0 && c.args[file] != "-":
		language := c.name
		if c.kind == "shell" {
			language = ""
		}
		code, stdin = f.code(c.args[file], language), c.stdin
	}
	if c.kind == "shell" {
		return f.source(code, stdin)
	}
	f.inline(c.name, code, stdin)
	return cmp.Or(stdin, f.outputOf(c.name))
}
