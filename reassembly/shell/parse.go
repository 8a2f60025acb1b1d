package shell

import (
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxDepth = 64
	// Expansion may copy this many times the script's length, plus the allowance.
	budgetFactor    = 16
	budgetAllowance = 64 << 10
)

// A flow follows the data through one script.
type flow struct {
	script    Script
	holes     []hole
	holeIndex map[hole]int
	// variables and files hold what the script has put there, and sockets the
	// host behind each open descriptor.
	variables, files, sockets map[string]string
	dir                       string
	budget, depth             int
	// parent is the command being looked into, and nested counts sub-shells.
	parent, nested int
}

// Parse follows a command line.
func Parse(line string) *Script {
	f := newFlow(len(line))
	return f.finish(f.source(withoutHoles(line), ""))
}

// ParseArgv follows a command that is given as a list of arguments.
func ParseArgv(argv []string) *Script {
	size, words := 0, make([]string, len(argv))
	for i, arg := range argv {
		size, words[i] = size+len(arg), withoutHoles(arg)
	}
	f := newFlow(size)
	return f.finish(f.run(words, ""))
}

// ParseCode follows a short program in Python, JavaScript or the like. With no
// language, it is a shell script unless its first line says otherwise.
func ParseCode(language, code string) *Script {
	f := newFlow(len(code))
	if language == "" {
		return f.finish(f.program(withoutHoles(code), ""))
	}
	f.inline(language, withoutHoles(code), "")
	return f.finish("")
}

var flows = sync.Pool{New: func() any {
	return &flow{holeIndex: map[hole]int{}, variables: map[string]string{}, files: map[string]string{}}
}}

func newFlow(size int) *flow {
	f := flows.Get().(*flow)
	f.budget, f.parent = budgetFactor*size+budgetAllowance, -1
	return f
}

// recycle keeps the tables of an ordinary script, as clearing large ones is slow.
func (f *flow) recycle() {
	if len(f.holes)+len(f.variables)+len(f.files) > 64 {
		return
	}
	clear(f.holeIndex)
	clear(f.variables)
	clear(f.files)
	*f = flow{holes: f.holes[:0], holeIndex: f.holeIndex, variables: f.variables, files: f.files}
	flows.Put(f)
}

func (f *flow) finish(output string) *Script {
	defer f.recycle()
	script := f.script
	script.Shown = f.sources(output)
	if len(f.variables) > 0 {
		for _, name := range slices.Sorted(maps.Keys(f.variables)) {
			script.Sets = append(script.Sets, Write{Path: name, Content: f.literal(f.variables[name]), From: f.sources(f.variables[name])})
		}
	}
	return &script
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// source runs shell text and returns what it prints. After a syntax error it
// takes each line alone, so that one bad line hides no other.
func (f *flow) source(text, stdin string) string {
	// A script may run itself. What it spells out is still read a few levels down.
	const alwaysRead = 3
	if f.budget -= len(text); f.budget < 0 && f.depth > alwaysRead {
		f.script.Partial = true
		return ""
	}
	if words, ok := plainWords(text); ok {
		return f.run(words, stdin)
	}
	statements, rest := parse(text)
	var out strings.Builder
	out.WriteString(f.statements(statements, stdin))
	for line := range strings.Lines(rest) {
		f.script.Partial = true
		statements, unparsed := parse(line)
		out.WriteString(f.statements(statements, ""))
		f.inline("shell", unparsed, "")
	}
	return out.String()
}

// plainWords splits a line that is one command of literal words, each bare or
// wholly quoted. Most lines are, and the parser allocates kilobytes for each.
func plainWords(line string) (words []string, ok bool) {
	const special = "$`\\\n"
	for line = strings.Trim(line, " "); line != ""; line = strings.TrimLeft(line, " ") {
		var word string
		if quote := line[:1]; quote == `"` || quote == "'" {
			word, line, ok = strings.Cut(line[1:], quote)
			ok = ok && (line == "" || line[0] == ' ') && (quote == "'" || !strings.ContainsAny(word, special))
		} else {
			word, line, _ = strings.Cut(line, " ")
			ok = !strings.ContainsAny(word, special+"\t\r\"'|&;<>(){}[#!")
		}
		if words = append(words, word); !ok {
			return nil, false
		}
	}
	return words, ok && !syntax.IsKeyword(words[0]) && !strings.Contains(words[0], "=") && !lists().Set("declaration").Has(words[0])
}

// parse returns the statements before any error, and the text from there on.
func parse(text string) (statements []*syntax.Stmt, rest string) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	done := 0
	for statement, err := range parser.StmtsSeq(shallowReader{strings.NewReader(text), len(text)}) {
		if err != nil {
			rest = text[min(done, len(text)):]
		} else if rest == "" {
			statements, done = append(statements, statement), int(statement.End().Offset())
		}
	}
	return statements, rest
}

// A shallowReader fails once the parser that calls it has recursed too deeply.
// The parser has no limit of its own, and Go cannot recover from a full stack.
type shallowReader struct {
	io.Reader
	size int
}

var errTooDeep = errors.New("nested too deeply")

func (r shallowReader) Read(p []byte) (int, error) {
	const harmlessSize, maxFrames = 8 << 10, 2000
	var frame [1]uintptr
	if r.size > harmlessSize && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}
