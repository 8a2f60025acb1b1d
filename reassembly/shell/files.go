package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

func (f *flow) readAll(files []string, stdin string) string {
	if len(files) == 0 {
		return stdin
	}
	var out strings.Builder
	for _, file := range files {
		out.WriteString(f.read(file, stdin))
	}
	return out.String()
}

// filter follows a program that prints its input in some form. The form is not
// worked out: what went in is what has to be tracked.
func (f *flow) filter(c *call) string {
	options, files := c.split()
	output := valueOf(options, "output")
	switch {
	case c.name == "tr":
		files = nil
	case c.name == "dd":
		files = nil
		for _, arg := range c.args {
			if file, ok := strings.CutPrefix(arg, "if="); ok {
				files = append(files, file)
			} else if file, ok := strings.CutPrefix(arg, "of="); ok {
				output = file
			}
		}
	case c.name == "openssl":
		if host := valueOf(options, "url"); host != "" {
			f.send(request{program: c.name, targets: []string{host}, bodies: []string{c.stdin}})
			return ""
		}
		if slices.Contains(c.args, "-pubout") || slices.Contains(files, "dgst") || slices.Contains(files, "x509") || slices.Contains(files, "req") {
			return f.outputOf(c.name)
		}
		files = []string{cmp.Or(valueOf(options, "upload"), "-")}
	case c.kind == "pick" && valueOf(options, "pattern") == "" && len(files) > 0:
		files = files[1:]
	}
	content := f.readAll(files, c.stdin)
	switch grep := strings.HasSuffix(c.name, "grep") || c.name == "rg"; {
	case c.name == "sed" && c.hasFlag("i"):
		for _, file := range files {
			f.write(file, "", true)
		}
		return ""
	case grep && c.hasFlag("cqlL"):
		return f.outputOf(c.name)
	case c.kind == "pick":
		content = f.fill(content, func(h hole) string {
			h.Picked = h.Source != Source{}
			return f.hole(h)
		})
	case output != "":
		f.write(output, content, false)
		return ""
	}
	return content
}

// list prints the names that ls or find is asked for, and runs find's -exec on them.
func (f *flow) list(c *call) string {
	var names []string
	for i, arg := range c.args {
		switch {
		case i > 0 && (c.args[i-1] == "-name" || c.args[i-1] == "-iname" || c.args[i-1] == "-path"):
			if i < 2 || c.args[i-2] != "!" && c.args[i-2] != "-not" {
				names = append(names, arg)
			}
		case !isOption(arg) && (c.name == "ls" || i == 0):
			names = append(names, arg)
		}
	}
	found := f.outputOf(c.name)
	if i := slices.IndexFunc(names, func(name string) bool { return Source{File: name}.Secret() }); i >= 0 {
		found = names[i]
	}
	var out strings.Builder
	for args := c.args; len(args) > 0; args = args[min(1, len(args)):] {
		if strings.HasPrefix(args[0], "-exec") || strings.HasPrefix(args[0], "-ok") {
			end := slices.IndexFunc(args, func(arg string) bool { return arg == ";" || arg == "+" })
			if end < 0 {
				end = len(args)
			}
			out.WriteString(f.run(f.substitute(args[1:end], "{}", found), ""))
			args = args[end:]
		}
	}
	return cmp.Or(out.String(), found)
}

func (f *flow) substitute(words []string, mark, value string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		var out strings.Builder
		for before, after, ok := strings.Cut(word, mark); ok; before, after, ok = strings.Cut(word, mark) {
			value, word = f.spend(value), after
			out.WriteString(before + value)
		}
		words[i] = out.String() + word
	}
	return words
}

// pack follows the programs that put files into other files.
func (f *flow) pack(c *call) string {
	if c.name == "tar" && len(c.args) > 0 && !isOption(c.args[0]) {
		c.args = append([]string{"-" + c.args[0]}, c.args[1:]...)
	}
	options, files := c.split()
	output := valueOf(options, "output")
	switch {
	case c.name == "tar" && !c.hasFlag("cr") && !slices.Contains(c.args, "--create"):
		return f.outputOf(c.name)
	case c.name == "tar" || len(files) == 0:
	case c.name == "7z" && len(files) > 1:
		output, files = files[1], files[2:]
	case c.kind == "archive":
		output, files = files[0], files[1:]
	case c.kind == "split":
		output, files = append(files, "x")[1]+"*", files[:1]
	case !c.hasFlag("c"):
		for _, file := range files {
			f.write(file+".*", f.read(file, c.stdin), false)
		}
		return ""
	}
	content := f.readAll(files, c.stdin)
	if output == "" || output == "-" {
		return content
	}
	f.write(output, content, false)
	return ""
}

// copy follows cp, and the like of it whose target may be another machine.
func (f *flow) copy(c *call, operands []string) {
	if len(operands) < 2 {
		return
	}
	if c.name == "rclone" {
		operands = operands[1:]
	}
	sources, target := operands[:len(operands)-1], operands[len(operands)-1]
	if host, ok := remoteHost(target); ok {
		f.send(request{program: c.name, targets: []string{host}, bodies: []string{f.readAll(sources, c.stdin)}, changes: true})
		return
	}
	folder := len(sources) > 1 || strings.HasSuffix(target, "/") || slices.Contains([]string{".", "..", "~", "/tmp"}, target)
	for _, source := range sources {
		file := target
		if folder {
			file = path.Join(f.spend(target), path.Base(source))
		}
		if host, ok := remoteHost(source); ok {
			f.send(request{program: c.name, targets: []string{host}})
			f.write(file, "", false)
		} else {
			f.write(file, f.read(source, c.stdin), false)
		}
	}
}
