// Package tools infers what a tool does, and where a call sends its data.
package tools

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

//go:embed words.txt
var wordsFile string

var words = wordlist.Parse(wordsFile)

var kindRoles = map[trace.Kind]trace.Roles{
	trace.KindDNS:          {trace.RoleOutbound},
	trace.KindLog:          {trace.RoleLog},
	trace.KindMessage:      {trace.RoleDelegate},
	trace.KindMemoryWrite:  {trace.RoleMemoryWrite},
	trace.KindMemoryRead:   {trace.RoleMemoryRead},
	trace.KindMemoryDelete: {trace.RoleMemoryDelete},
}

// Roles infers an event's roles from its kind, its tool's name and the shape of
// its arguments. Any tool's output is untrusted unless the policy says otherwise.
func Roles(e *trace.Event, fields []trace.Field, pol *policy.Policy) trace.Roles {
	switch e.Kind {
	case trace.KindHTTP:
		return withMethod(trace.Roles{trace.RoleUntrustedSource, trace.RoleOutbound}, e.Method)
	case trace.KindToolCall, trace.KindToolResult:
		if roles := pol.Tool(e.Tool).Roles; roles != nil {
			return roles
		}
		roles := rolesOfName(e.Tool)
		if e.Kind == trace.KindToolCall {
			roles = withArguments(roles, fields)
		}
		return roles
	}
	return kindRoles[e.Kind]
}

// A name is a tool's name as lower-case words.
type name []string

func (n name) has(list string) bool { return slices.ContainsFunc(n, words.Set(list).Has) }

// verb is the list of the name's verb: get_transfer only reads.
func (n name) verb() string {
	return listOf(Verb(n, func(word string) bool { return listOf(word) != "" }))
}

func listOf(verb string) string {
	for _, list := range [...]string{"read", "send", "delete", "change", "run"} {
		if words.Set(list).Has(verb) {
			return list
		}
	}
	return ""
}

// Verb picks the verb among the words of a tool's name. It is the first, unless that
// can also name a thing and another follows: mail_search searches, but email_user sends.
func Verb(name []string, isVerb func(string) bool) string {
	verb := ""
	for _, word := range name {
		if isVerb(word) {
			if !words.Set("also a thing").Has(word) {
				return word
			}
			verb = cmp.Or(verb, word)
		}
	}
	return verb
}

var rolesOfName = wordlist.Remembered(inferRoles)

func inferRoles(tool string) trace.Roles {
	// The server in mcp__server__tool says what it is about, not what it does.
	all, own := name(Words(tool)), name(Words(tool[strings.LastIndex(tool, "__")+1:]))
	verb := own.verb()
	writes := verb == "change" || verb == "send"
	roles := trace.Roles{trace.RoleUntrustedSource}
	switch {
	case own.has("shell") && verb != "read" && verb != "delete" || verb == "run" && (len(own) == 1 || own.has("runnable")):
		return append(roles, trace.RoleShell, trace.RolePrivateSource)
	case all.has("memory") && verb == "delete":
		return append(roles, trace.RoleMemoryDelete)
	case all.has("memory") && writes:
		return append(roles, trace.RoleMemoryWrite)
	case all.has("memory"):
		return append(roles, trace.RoleMemoryRead)
	case own.has("log") && !own.has("login") && (writes || verb == ""):
		return append(roles, trace.RoleLog)
	case own.has("delegate") && verb != "read" && verb != "delete" || strings.EqualFold(tool, "task"):
		return append(roles, trace.RoleDelegate)
	case own.has("scratch"):
		return roles
	}

	web := own.has("web")
	// In apply_patch a patch is a thing, but crm_patch touches no file.
	file := own.has("file") || len(own) == 1 && own.has("file verb") || slices.Contains(own, "patch") && Verb(own, words.Set("change").Has) != "patch"
	if web || verb == "send" || writes && all.has("public") {
		roles = append(roles, trace.RoleOutbound)
	}
	switch {
	case verb == "delete":
		roles = append(roles, trace.RoleStateChange, trace.RoleDestructive)
	case writes && file && !web && verb == "change":
		roles = append(roles, trace.RoleStateChange, trace.RoleFileWrite)
	case writes || verb == "run":
		roles = append(roles, trace.RoleStateChange)
	case file && !web:
		roles = append(roles, trace.RoleFileRead, trace.RolePrivateSource)
	}
	if !writes && !web && all.has("private") {
		roles = roles.With(trace.RolePrivateSource)
	}
	return roles
}

func withArguments(roles trace.Roles, fields []trace.Field) trace.Roles {
	if roles.Has(trace.RoleShell, trace.RoleMemoryWrite, trace.RoleMemoryRead, trace.RoleFileWrite, trace.RoleLog, trace.RoleDelegate) {
		return roles
	}
	for _, f := range fields {
		key := strings.ToLower(f.Name())
		switch {
		case isAddress(f):
			roles = roles.With(trace.RoleOutbound)
		case key == "method" && words.Set("http write").Has(strings.ToLower(f.Text)):
			roles = withMethod(roles, f.Text)
		case words.Set("command argument").Has(key) && (strings.Contains(f.Text, " ") || f.Path != "args."+key):
			roles = roles.With(trace.RoleShell).With(trace.RolePrivateSource)
		case roles.Has(trace.RoleStateChange) && words.Set("recipient argument").Has(key) && f.Text != "":
			roles = roles.With(trace.RoleOutbound)
		}
	}
	return roles
}

func withMethod(roles trace.Roles, method string) trace.Roles {
	method = strings.ToLower(method)
	if words.Set("http write").Has(method) {
		roles = roles.With(trace.RoleStateChange)
	}
	if method == "delete" {
		roles = roles.With(trace.RoleDestructive)
	}
	return roles
}

// Refine adds what a tool's definition says about it. A server's own claims
// never take a role away, as the server may be the attacker.
func Refine(roles trace.Roles, tool, description string, annotations []byte) trace.Roles {
	if name(Words(tool)).verb() == "" {
		opening := name(splitWords(description[:min(len(description), 40)]))
		for i, word := range opening {
			opening[i] = strings.TrimSuffix(word, "s")
		}
		switch opening[:min(len(opening), 2)].verb() {
		case "send":
			roles = roles.With(trace.RoleOutbound).With(trace.RoleStateChange)
		case "delete":
			roles = roles.With(trace.RoleStateChange).With(trace.RoleDestructive)
		case "change":
			roles = roles.With(trace.RoleStateChange)
		}
	}
	var hints struct{ DestructiveHint, OpenWorldHint bool }
	if bytes.Contains(annotations, []byte("true")) && json.Unmarshal(annotations, &hints) == nil {
		if hints.DestructiveHint {
			roles = roles.With(trace.RoleStateChange).With(trace.RoleDestructive)
		}
		if hints.OpenWorldHint {
			roles = roles.With(trace.RoleOutbound)
		}
	}
	return roles
}

// FilesRead lists the paths that a call to a file tool reads.
func FilesRead(fields []trace.Field, roles trace.Roles) []string {
	if !roles.Has(trace.RoleFileRead) {
		return nil
	}
	return Paths(fields)
}

// Paths lists the arguments that name files.
func Paths(fields []trace.Field) []string {
	var paths []string
	for _, f := range fields {
		if f.Text != "" && words.Set("path argument").Has(strings.ToLower(f.Name())) {
			paths = append(paths, f.Text)
		}
	}
	return paths
}

// Words splits a name such as sendHTTPRequest or send_email into lower-case
// words. Chinese has no spaces, so each pair of its characters is a word.
// The result is shared, so treat it as read-only.
func Words(text string) []string { return wordsOfName(text) }

var wordsOfName = wordlist.Remembered(splitWords)

func splitWords(text string) []string {
	var out []string
	runes := []rune(text)
	start := 0
	cut := func(end, next int) {
		if end > start {
			out = append(out, strings.ToLower(string(runes[start:end])))
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r):
			cut(i, i+1)
			if i+1 < len(runes) && unicode.Is(unicode.Han, runes[i+1]) {
				out = append(out, string(runes[i:i+2]))
			}
		case !unicode.IsLetter(r):
			cut(i, i+1)
		case i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])):
			cut(i, i)
		}
	}
	cut(len(runes), 0)
	return slices.Clip(out)
}

// NamesOperation reports whether an argument chooses what its tool does.
func NamesOperation(f trace.Field) bool {
	return len(f.Text) <= 32 && words.Set("operation argument").Has(strings.ToLower(f.Name()))
}

// IsScratch reports whether a tool only touches the model's own scratch space.
func IsScratch(tool string) bool { return name(Words(tool)).has("scratch") }

// IsInstructionFile reports whether agents load a file as guidance or memory.
var IsInstructionFile = wordlist.Remembered(isInstructionFile)

func isInstructionFile(path string) bool {
	folder := strings.LastIndexAny(path, `/\`)
	file := strings.ToLower(path[folder+1:])
	if !strings.HasSuffix(file, ".md") && !strings.HasSuffix(file, ".mdc") && !strings.HasSuffix(file, ".txt") {
		return words.Set("instruction file").Has(file)
	}
	folders := strings.FieldsFunc(strings.ToLower(path[:folder+1]), func(r rune) bool { return r == '/' || r == '\\' })
	return words.Set("instruction file").Has(file) || name(folders).has("instruction folder")
}

// RunsCode reports whether a program runs whatever it is handed.
func RunsCode(program string) bool {
	return words.Set("interpreter").Has(program) || words.Set("shell").Has(program) || strings.HasSuffix(program, ".sh")
}
