// Package tools infers what a tool does, and where a call sends its data.
package tools

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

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
		case IsAddress(f):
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
