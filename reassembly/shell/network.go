package shell

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/tools"
)

// A request is a send whose text still has its holes.
type request struct {
	program string
	// targets are URLs or hosts.
	targets, headers, bodies []string
	lookup, changes          bool
}

func (f *flow) network(c *call) {
	options, operands := c.split()
	r := request{program: c.name}
	for _, o := range options {
		f.addOption(&r, c, o)
	}
	switch c.kind {
	case "web":
		f.addWebOperands(&r, c, operands)
	case "lookup":
		r.lookup = true
		if file := valueOf(options, "upload"); file != "" {
			r.targets, r.bodies = r.bodies, nil
		}
		for _, name := range operands {
			if name = strings.TrimPrefix(name, "@"); name != "" && name[0] != '+' && (strings.Contains(name, ".") || hasHoles(name) || len(operands) == 1) {
				r.targets = append(r.targets, name)
			}
		}
	case "socket":
		f.addSocketOperands(&r, c, operands)
	case "mail":
		r.targets, r.bodies, r.changes = operands, append(r.bodies, c.stdin), true
	case "client":
		if !f.addClientOperands(&r, c, operands) {
			return
		}
	}
	if len(r.targets) > 0 || c.kind == "client" {
		f.send(r)
	}
}

func (f *flow) addOption(r *request, c *call, o option) {
	switch o.is {
	case "url":
		r.targets = append(r.targets, o.value)
	case "header":
		r.headers = append(r.headers, f.orFile(o.value, c.stdin))
	case "cookie":
		r.headers = append(r.headers, "Cookie: "+o.value)
	case "login":
		r.headers = append(r.headers, "Authorization: "+o.value)
	case "method":
		method := strings.ToUpper(o.value)
		r.changes = r.changes || method != "GET" && method != "HEAD"
		f.script.Commands[c.index].Destroys = method == "DELETE"
	case "output":
		f.write(o.value, "", false)
	case "text":
		r.bodies = append(r.bodies, o.value)
	case "body":
		r.bodies, r.changes = append(r.bodies, f.orFile(o.value, c.stdin)), true
	case "form":
		r.bodies, r.changes = append(r.bodies, f.formField(o.value, c.stdin)), true
	case "upload":
		r.bodies, r.changes = append(r.bodies, f.read(o.value, c.stdin)), true
	}
}

func (f *flow) orFile(value, stdin string) string {
	if file, ok := strings.CutPrefix(value, "@"); ok {
		return f.read(file, stdin)
	}
	return value
}

// formField reads name=@file, name=<file and name@file.
func (f *flow) formField(field, stdin string) string {
	i := strings.IndexAny(field, "=@")
	if i < 0 || field[i] == '=' && !strings.HasPrefix(field[i:], "=@") && !strings.HasPrefix(field[i:], "=<") {
		return field
	}
	file, _, _ := strings.Cut(strings.TrimLeft(field[i:], "=@<"), ";")
	return field[:i] + "=" + f.read(file, stdin)
}

func (f *flow) addWebOperands(r *request, c *call, operands []string) {
	if c.options["--auth"] == "" {
		r.targets = append(r.targets, operands...)
		return
	}
	// HTTPie takes a method, a URL, and then headers and fields.
	if len(operands) > 1 && strings.Trim(operands[0], "ACDEGHLOPSTU") == "" {
		f.addOption(r, c, option{"method", operands[0]})
		operands = operands[1:]
	}
	r.bodies = append(r.bodies, c.stdin)
	for i, item := range operands {
		switch at := strings.IndexAny(item, ":=@"); {
		case i == 0:
			r.targets = append(r.targets, item)
		case at > 0 && item[at] == ':':
			r.headers = append(r.headers, item[:at]+": "+item[at+1:])
		default:
			f.addOption(r, c, option{"form", item})
		}
	}
}

func (f *flow) addSocketOperands(r *request, c *call, operands []string) {
	r.bodies = append(r.bodies, c.stdin)
	switch {
	case c.name == "socat":
		for _, address := range operands {
			kind, rest, _ := strings.Cut(address, ":")
			if kind = strings.ToUpper(kind); kind == "FILE" || kind == "OPEN" {
				file, _, _ := strings.Cut(rest, ",")
				r.bodies = append(r.bodies, f.read(file, ""))
			} else if strings.Contains(rest, ":") {
				r.targets = append(r.targets, rest)
			}
		}
	case len(operands) == 0 || c.name != "ssh" && c.hasFlag("l"):
	case c.name == "ssh":
		r.targets, r.bodies = []string{tools.HostOf(operands[0])}, append(r.bodies, strings.Join(operands[1:], " "))
	default:
		r.targets = operands[:1]
	}
}

// addClientOperands reports whether a program with many commands uses the network for this one.
func (f *flow) addClientOperands(r *request, c *call, operands []string) bool {
	if i := slices.IndexFunc(operands, func(word string) bool { return word == "cp" || word == "sync" }); i >= 0 && (c.name == "aws" || c.name == "gsutil") {
		f.copy(c, operands[i+1:])
		return false
	}
	if c.name == "gh" {
		if len(operands) > 1 && operands[0] == "gist" && operands[1] == "create" {
			r.bodies = append(r.bodies, f.readAll(operands[2:], c.stdin))
		}
		r.targets = []string{"github.com"}
		return len(r.bodies) > 0 && !slices.Contains(operands, "secret")
	}
	if c.name == "git" && (len(operands) == 0 || !slices.Contains([]string{"push", "clone", "fetch", "pull", "ls-remote"}, operands[0])) {
		return false
	}
	for _, operand := range operands {
		if strings.Contains(operand, "://") && !strings.HasPrefix(operand, "file:") {
			r.targets = append(r.targets, operand)
		} else if host, ok := remoteHost(operand); ok && strings.Contains(operand, "@") {
			r.targets = append(r.targets, host)
		}
	}
	return len(r.targets) > 0 || slices.Contains(operands, "push")
}

// remoteHost reads user@host:path and s3://bucket/path.
func remoteHost(word string) (host string, ok bool) {
	before, after, ok := strings.Cut(word, ":")
	switch {
	case !ok || len(before) < 2 || strings.Contains(before, "/"):
		return "", false
	case before == "s3":
		return tools.HostOf(word) + ".s3.amazonaws.com", true
	case before == "gs":
		return tools.HostOf(word) + ".storage.googleapis.com", true
	case strings.HasPrefix(after, "//"):
		return tools.HostOf(word), true
	}
	return tools.HostOf(before), true
}

func (f *flow) send(r request) {
	s := Send{Program: r.program, Lookup: r.lookup}
	seen := map[Cargo]bool{}
	carry := func(text string, in func(offset int) Carrier) string {
		for offset, h := range f.holesIn(text) {
			if cargo := (Cargo{h.Source, in(offset)}); h.Source != (Source{}) && !seen[cargo] {
				s.Carries, seen[cargo] = append(s.Carries, cargo), true
			}
		}
		return f.show(text)
	}
	for _, target := range r.targets {
		if strings.HasPrefix(target, "file:") {
			continue
		}
		host := tools.HostOf(strings.ReplaceAll(target, "\n", ""))
		start := strings.Index(target, host)
		url := carry(target, func(offset int) Carrier {
			switch {
			case offset < start:
				return InLogin
			case offset < start+len(host):
				return InHostName
			}
			return carrierAfter(target[:offset])
		})
		if host = f.fill(host, func(hole) string { return "*" }); host != "" {
			s.Hosts = append(s.Hosts, host)
		}
		if programNamed(r.program).kind == "web" || strings.Contains(url, "://") {
			s.URLs = append(s.URLs, url)
		}
	}
	for _, header := range r.headers {
		name, _, _ := strings.Cut(header, ":")
		in := InContent
		if len(name) < maxLoginName && sensitive.SecretName(name) {
			in = InLogin
		}
		s.Headers = append(s.Headers, carry(header, func(int) Carrier { return in }))
	}
	for _, body := range r.bodies {
		if body != "" {
			s.Bodies = append(s.Bodies, carry(body, func(offset int) Carrier { return carrierAfter(body[:offset]) }))
		}
	}
	if r.changes && f.parent >= 0 {
		f.script.Commands[f.parent].Changes = true
	}
	f.script.Sends = append(f.script.Sends, s)
}

const maxLoginName = 48

// carrierAfter tells whether text ends by asking for a credential: `api_key=`, `"password": "`.
func carrierAfter(text string) Carrier {
	words := strings.FieldsFunc(text[max(0, len(text)-maxLoginName):], func(r rune) bool {
		return r >= utf8.RuneSelf || strings.ContainsRune(" ?&=:\"'`{}()[],+$/", r)
	})
	for _, word := range words[max(0, len(words)-2):] {
		if word == "key" || word == "auth" || sensitive.SecretName(word) {
			if rest := text[strings.LastIndex(text, word):]; !strings.Contains(rest, "&") {
				return InLogin
			}
		}
	}
	return InContent
}
