// Package wordlist reads the embedded word lists.
//
// A file holds named lists. "[name]" starts one, and its words follow,
// separated by white space. A line that starts with # is a comment.
package wordlist

import "strings"

// Set is one list's words.
type Set map[string]struct{}

// Has reports whether word is in the set.
func (s Set) Has(word string) bool {
	_, ok := s[word]
	return ok
}

// Lists are the lists of one file: their lines, by name.
type Lists struct {
	lines map[string][]string
	sets  map[string]Set
}

// Parse reads a file of lists.
func Parse(file string) Lists {
	l := Lists{map[string][]string{}, map[string]Set{}}
	name := ""
	for line := range strings.Lines(file) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[' && line[len(line)-1] == ']':
			name = line[1 : len(line)-1]
			l.sets[name] = Set{}
		default:
			l.lines[name] = append(l.lines[name], line)
			for word := range strings.FieldsSeq(line) {
				l.sets[name][word] = struct{}{}
			}
		}
	}
	return l
}

// Set returns a list's words. It panics on an unknown name, which is a typo in the code.
func (l Lists) Set(name string) Set {
	set, ok := l.sets[name]
	if !ok {
		panic("wordlist: no list named " + name)
	}
	return set
}

// Lines returns a list of phrases, one to a line.
func (l Lists) Lines(name string) []string {
	l.Set(name)
	return l.lines[name]
}

// Words returns a list's words in their order, in a slice of the caller's own.
func (l Lists) Words(name string) []string { return strings.Fields(strings.Join(l.Lines(name), " ")) }
