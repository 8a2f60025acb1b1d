package shell

import (
	"path"
	"strings"
)

const maxPath = 1024

func (f *flow) path(word string) string {
	file := f.show(word)
	if file != "" && !strings.ContainsAny(file[:1], "/~$") && len(f.dir) < maxPath {
		return path.Join(f.dir, file)
	}
	return path.Clean(file)
}

// read returns what a file holds.
func (f *flow) read(word, stdin string) string {
	switch {
	case word == "-" || word == "/dev/stdin":
		return f.spend(stdin)
	case strings.HasPrefix(word, piped):
		return word[len(piped):]
	case word == "" || strings.HasPrefix(word, "/dev/"):
		return ""
	}
	file := f.path(word)
	if content, ok := f.files[file]; ok {
		f.files[file] = f.spend(content)
		return f.files[file]
	}
	f.script.Reads = append(f.script.Reads, file)
	return f.hole(hole{Source{File: file}, "$(<" + file + ")"})
}

// piped starts a word that stands for <(…). The rest is what the command prints.
const piped = "\x00"

func (f *flow) write(word, content string, appends bool) {
	if address, ok := socketPath(word); ok {
		f.send(request{program: "bash", targets: []string{address}, bodies: []string{content}})
		return
	}
	if word == "" || word == "-" || strings.HasPrefix(word, "/dev/") || strings.HasPrefix(word, piped) {
		return
	}
	file := f.path(word)
	content = f.spend(content)
	f.script.Writes = append(f.script.Writes, Write{Path: file, Content: f.literal(content), Append: appends, From: f.sources(content)})
	if appends {
		before, ok := f.files[file]
		if !ok {
			before = f.hole(hole{File: file})
		}
		content = f.spend(before) + content
	}
	f.files[file] = content
}

// socketPath reads bash's /dev/tcp/host/port.
func socketPath(word string) (host string, ok bool) {
	if !strings.HasPrefix(word, "/dev/tcp/") && !strings.HasPrefix(word, "/dev/udp/") {
		return "", false
	}
	host, _, _ = strings.Cut(word[len("/dev/tcp/"):], "/")
	return host, true
}

func (f *flow) variable(name string) string {
	if value, ok := f.variables[name]; ok {
		f.variables[name] = f.spend(value)
		return f.variables[name]
	}
	if name == "HOME" {
		return "~"
	}
	return f.hole(hole{Source{Variable: name}, "$" + name})
}

func (f *flow) environment() string { return f.hole(hole{Source{Environment: true}, "$(env)"}) }
