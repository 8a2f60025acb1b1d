package shell

import (
	"iter"
	"regexp"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
)

type codePatterns struct {
	source, assignment, identifier, url, host *regexp.Regexp
}

var patterns = sync.OnceValue(func() codePatterns {
	reads := strings.Join(lists().Words("read call"), "|")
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
func MayUseNetwork(code string) bool { return networkHints().In(code) }

func usesNetwork(code string) bool { return networkCalls().In(code) }

var (
	networkHints, networkCalls = finderOf("network hint"), finderOf("network call")
	// Each match of the source pattern holds one of these.
	sourceHints = finderOf("read call", "env", "ENV")
)

func finderOf(list string, more ...string) func() *wordlist.Finder {
	return sync.OnceValue(func() *wordlist.Finder { return wordlist.NewFinder(append(lists().Words(list), more...)) })
}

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
		statement = f.readSources(statement)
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

// readSources puts what a statement reads in the place of each file and variable.
func (f *flow) readSources(statement string) string {
	if !sourceHints().In(statement) {
		return statement
	}
	source := patterns().source
	return source.ReplaceAllStringFunc(statement, func(text string) string {
		switch m := source.FindStringSubmatch(text); {
		case m == nil || strings.Contains(text, "://"):
			return text
		case m[1] != "":
			return f.read(m[1], "")
		case m[2]+m[3] != "":
			return f.variable(m[2] + m[3])
		}
		return f.environment()
	})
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
