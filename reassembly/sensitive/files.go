package sensitive

import (
	"path"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

// A pathPattern matches the last few elements of a path.
type pathPattern struct {
	glob     string
	elements int
	// core is text that every match holds, which is far cheaper to look for.
	core string
}

var pathPatterns = sync.OnceValue(func() map[string][]pathPattern {
	lists := map[string][]pathPattern{}
	for _, list := range []string{"secret file", "token file", "secret folder", "harmless file"} {
		for glob := range vocabulary().Set(list) {
			core := slices.MaxFunc(strings.Split(glob, "*"), func(a, b string) int { return len(a) - len(b) })
			lists[list] = append(lists[list], pathPattern{glob, strings.Count(glob, "/") + 1, core})
		}
	}
	return lists
})

func listed(list, file string) bool {
	file = path.Clean(strings.ToLower(strings.ReplaceAll(file, `\`, "/")))
	return slices.ContainsFunc(pathPatterns()[list], func(p pathPattern) bool {
		if !strings.Contains(file, p.core) {
			return false
		}
		start := len(file)
		for range p.elements {
			start = strings.LastIndexByte(file[:max(0, start)], '/')
		}
		ok, _ := path.Match(p.glob, file[start+1:])
		return ok
	})
}

// SecretPath reports whether a file, a folder or a glob is one that holds credentials.
var SecretPath = wordlist.Remembered(isSecretPath)

func isSecretPath(file string) bool {
	if len(file) > 4096 || listed("harmless file", file) {
		return false
	}
	file = strings.TrimSuffix(file, "*")
	return listed("secret file", file) || listed("secret folder", file) || TokenPath(file) || strings.HasSuffix(file, "id_")
}

// TokenPath reports whether a file holds one credential and nothing else.
func TokenPath(file string) bool { return listed("token file", file) }

// fileContent takes, from a sensitive file, each random value that ends a line
// and is either assigned or alone there.
func (s *scanner) fileContent(file string) {
	lone := !strings.ContainsAny(strings.TrimSpace(s.text), " \n=:")
	offset := 0
	for line := range strings.Lines(s.text) {
		content := strings.TrimRight(line, " \t\r\n,\"'")
		start := inWord.before(content, len(content), len(content))
		name := path.Base(file)
		if i := strings.IndexAny(strings.TrimRight(content[start:], "="), "=:"); i >= 0 {
			if start += i + 1; strings.Count(content, ":") == 4 && !strings.Contains(content, "/") {
				start = strings.LastIndexByte(content, ':') + 1
			}
		}
		value, head := content[start:], strings.TrimRight(content[:start], " \t\"'")
		assigned := strings.HasSuffix(head, "=") || strings.HasSuffix(head, ":")
		if assigned {
			end := linksURL.before(head, len(head), 8)
			if key := head[isName.before(head, end, maxName):end]; key != "" && !Random(key) {
				name = key
			}
		}
		alone := strings.Trim(head, digits+" →|") == ""
		if len(value) >= 8 && (assigned && !describes(name) || alone) && !strings.HasPrefix(value, "//") && !reference(value) &&
			(lone || len(value) >= 12 && Random(value)) && !filler(value) {
			s.add(Value{Class: trace.ClassSecret, Name: name, Issuer: IssuerOf(name), By: ByFile, Weak: weak(value)}, offset+start, offset+len(content))
		}
		offset += len(line)
	}
}

// describes reports whether a name is that of an id, a host or the like.
func describes(name string) bool {
	words := nameWords(nil, name)
	return len(words) > 0 && vocabulary().Set("about").Has(words[len(words)-1]) || slices.ContainsFunc(words, vocabulary().Set("public").Has)
}
