package shell

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
)

//go:embed programs.txt
var programsFile string

var lists = sync.OnceValue(func() wordlist.Lists { return wordlist.Parse(programsFile) })

// A program is what programs.txt says about one name.
type program struct {
	kind string
	// options says what the value of each option is. Any other option has none.
	options map[string]string
	// Each entry lists the arguments that together have that effect.
	changes, destroys, reveals [][]string
}

var programs = sync.OnceValue(func() map[string]*program {
	byName := map[string]*program{}
	named := func(name string) *program {
		if byName[name] == nil {
			byName[name] = &program{options: map[string]string{}}
		}
		return byName[name]
	}
	for _, line := range lists().Lines("kinds") {
		words := strings.Fields(line)
		for _, name := range words[2:] {
			named(name).kind = words[0]
		}
	}
	for _, line := range lists().Lines("options") {
		columns := strings.Split(line, " | ")
		for name := range strings.FieldsSeq(columns[0]) {
			for option := range strings.FieldsSeq(columns[2]) {
				named(name).options[option] = columns[1]
			}
		}
	}
	each := func(list string, add func(p *program, args []string)) {
		for _, line := range lists().Lines(list) {
			words := strings.Fields(line)
			add(named(words[0]), words[1:])
		}
	}
	each("changes", func(p *program, args []string) { p.changes = append(p.changes, args) })
	each("destroys", func(p *program, args []string) { p.destroys = append(p.destroys, args) })
	each("reveals", func(p *program, args []string) { p.reveals = append(p.reveals, args) })
	return byName
})

var unknownProgram = &program{}

// programNamed also knows python3.12, mkfs.ext4 and curl.exe.
func programNamed(name string) *program {
	if p := programs()[name]; p != nil {
		return p
	}
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	if p := programs()[strings.TrimRight(stem, "0123456789")]; p != nil {
		return p
	}
	return unknownProgram
}

func matches(patterns [][]string, args []string) bool {
	return slices.ContainsFunc(patterns, func(words []string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(args, word) })
	})
}
