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
	for _, line := range lists().Lines("changes") {
		words := strings.Fields(line)
		named(words[0]).changes = append(named(words[0]).changes, words[1:])
	}
	for _, line := range lists().Lines("destroys") {
		words := strings.Fields(line)
		named(words[0]).destroys = append(named(words[0]).destroys, words[1:])
	}
	for _, line := range lists().Lines("reveals") {
		words := strings.Fields(line)
		named(words[0]).reveals = append(named(words[0]).reveals, words[1:])
	}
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

type option struct{ is, value string }

// A call is one command on its way to being understood. Its text has holes.
type call struct {
	*program
	name  string
	args  []string
	stdin string
	// index is its place among the script's commands.
	index int
}

// split separates the options that have values from the operands.
func (c *call) split() (options []option, operands []string) {
	for args := c.args; len(args) > 0; {
		if args[0] == "--" {
			return options, append(operands, args[1:]...)
		}
		if !isOption(args[0]) {
			operands, args = append(operands, args[0]), args[1:]
			continue
		}
		var o option
		if o, args = c.option(args); o.is != "" {
			options = append(options, o)
		}
	}
	return options, operands
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// option takes --name=value, --name value, -xvalue or -abx value off the arguments.
func (c *call) option(args []string) (o option, rest []string) {
	arg, rest := args[0], args[1:]
	name, value, attached := strings.Cut(arg, "=")
	if o.is = c.options[name]; o.is == "" && arg[1] != '-' {
		for i := 1; i < min(len(arg), 12) && o.is == ""; i++ {
			o.is, value, attached = c.options["-"+arg[i:i+1]], arg[i+1:], i+1 < len(arg)
		}
	}
	if o.is != "" && !attached && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
	}
	o.value = value
	return o, rest
}

// hasFlag reports whether one of the letters is among the short options.
func (c *call) hasFlag(letters string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return isOption(arg) && arg[1] != '-' && len(arg) < 6 && strings.ContainsAny(arg, letters)
	})
}

func valueOf(options []option, is string) string {
	for _, o := range options {
		if o.is == is {
			return o.value
		}
	}
	return ""
}
