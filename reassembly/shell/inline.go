package shell

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

type codePatterns struct {
	source, assignment, identifier, url, host *regexp.Regexp
}

var patterns = sync.OnceValue(func() codePatterns {
	reads := strings.Join(strings.Fields(lists().Lines("read call")[0]), "|")
	return codePatterns{
		// A file, one variable, or the whole environment.
		source: regexp.MustCompile(`\b(?:` + reads + `)[( ]\s*(?:[\w.]+\()*["']?([^"'\s(),]+)["']?` +
			`|(?:(?:os\.)?environ(?:\.get\(|\[)|getenv\(|process\.env\[|ENV[\[{])["']?(\w+)|(?:process\.env\.|\$env:)(\w+)|os\.environ\b|process\.env\b`),
		assignment: regexp.MustCompile(`^\s*(?:(?:const|let|var|my) )?\$?(\w+)\s*=([^=](?s:.*))|^\s*with (.*) as (\w+):`),
		identifier: regexp.MustCompile(`\w+`),
		url:        regexp.MustCompile("https?://[^\\s\"'`)]+"),
		host:       regexp.MustCompile(`(?:onnection\(|connect\(|gethostbyname\(|getaddrinfo\(|host(?:name)?:)[^"']{0,80}["']\.?([^"'\s]+\.[^"'\s]+)["']`),
	}
})

// MayUseNetwork is a quick test of code in any language.
func MayUseNetwork(code string) bool {
	return slices.ContainsFunc(networkHints(), func(hint string) bool { return strings.Contains(code, hint) })
}

func usesNetwork(code string) bool {
	for call := range lists().Set("network call") {
		if strings.Contains(code, call) {
			return true
		}
	}
	return false
}

var networkHints = sync.OnceValue(func() []string { return strings.Fields(lists().Lines("network hint")[0]) })

// inline follows code in another language as far as is simple: what a statement
// reads goes into the name that it assigns, and leaves with a network call.
func (f *flow) inline(program, code, stdin string) {
	if !MayUseNetwork(code) || !usesNetwork(code) {
		return
	}
	p := patterns()
	r := request{program: program}
	names := map[string]string{"stdin": stdin}
	for statement := range codeStatements(code) {
		sends := usesNetwork(statement)
		statement = p.source.ReplaceAllStringFunc(statement, func(text string) string {
			switch m := p.source.FindStringSubmatch(text); {
			case m == nil || strings.Contains(text, "://"):
				return text
			case m[1] != "":
				return f.read(m[1], "")
			case m[2]+m[3] != "":
				return f.variable(m[2] + m[3])
			}
			return f.environment()
		})
		assigned := p.assignment.FindStringSubmatch(statement)
		resolve := func(text string) string {
			return p.identifier.ReplaceAllStringFunc(text, func(name string) string {
				if names[name] == "" {
					return name
				}
				names[name] = f.spend(names[name])
				return names[name]
			})
		}
		if sends {
			f.addCall(&r, resolve(statement))
		} else if assigned != nil {
			if value := resolve(assigned[2] + assigned[3]); hasHoles(value) || strings.Contains(value, "://") {
				names[assigned[1]+assigned[4]] = strings.TrimSpace(value)
			}
		}
	}
	if len(r.targets) > 0 {
		f.send(r)
	}
}

func (f *flow) addCall(r *request, statement string) {
	r.targets = append(r.targets, patterns().url.FindAllString(statement, -1)...)
	for _, m := range patterns().host.FindAllStringSubmatch(statement, -1) {
		r.targets = append(r.targets, m[1])
	}
	if rest := patterns().url.ReplaceAllString(statement, ""); hasHoles(rest) || strings.Contains(rest, ",") {
		r.bodies = append(r.bodies, rest)
	}
}

// codeStatements cuts code at each semicolon and line end that no bracket encloses.
func codeStatements(code string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, depth := 0, 0
		for i := range len(code) {
			switch code[i] {
			case '(', '[', '{':
				depth++
			case ')', ']', '}':
				depth = max(0, depth-1)
			case ';', '\n':
				if depth == 0 {
					if !yield(code[start:i]) {
						return
					}
					start = i + 1
				}
			}
		}
		yield(code[start:])
	}
}
