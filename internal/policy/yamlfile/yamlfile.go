// Package yamlfile reads a YAML file into a struct, and reports every mistake
// with its line. An unknown key is a mistake.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes = 1 << 20
	// The parser's memory grows with the square of the depth.
	maxDepth = 100
)

// File knows the line of each value, and collects mistakes.
type File struct {
	Name string
	// lines is keyed by a value's path: "layers.egress.hosts.0".
	lines    map[string]int
	anchors  map[string]ast.Node
	visits   int
	mistakes []mistake
}

type mistake struct {
	line       int
	path, text string
}

// Read returns a file's text as UTF-8.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s: larger than the limit of 1 MiB", path)
	}
	return text, err
}

// Decode fills the struct that into points at. Ask Err for the outcome.
func Decode(name string, text []byte, into any) *File {
	f := &File{Name: name, lines: map[string]int{}, anchors: map[string]ast.Node{}}
	// The parser counts CR LF as two lines in places.
	tokens := lexer.Tokenize(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if line := tooDeep(tokens); line > 0 {
		f.mistakes = append(f.mistakes, mistake{line: line, text: "nested too deeply"})
		return f
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		line, message := 1, err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		f.mistakes = append(f.mistakes, mistake{line: line, text: "not valid YAML: " + message})
		return f
	}
	documents := slices.DeleteFunc(parsed.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	if len(documents) > 1 {
		f.mistakes = append(f.mistakes, mistake{line: lineOf(documents[1].Body), text: "a second YAML document: join them into one"})
	}
	if len(documents) > 0 {
		f.lines[""] = lineOf(documents[0].Body)
		f.decode("", documents[0].Body, reflect.ValueOf(into).Elem())
	}
	return f
}

// tooDeep returns the line on which the nesting passes its limit, or 0.
func tooDeep(tokens token.Tokens) int {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxDepth || t.Type == token.SequenceEntryType && t.Position.Column > 4*maxDepth {
			return t.Position.Line
		}
	}
	return 0
}

// Path joins keys and indexes into the path of a value.
func Path(parts ...any) string {
	words := make([]string, len(parts))
	for i, part := range parts {
		words[i] = fmt.Sprint(part)
	}
	return strings.TrimPrefix(strings.Join(words, "."), ".")
}

// Line is that of the value at path, or else of the nearest value around it.
func (f *File) Line(path string) int {
	for f.lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexByte(path, '.'))]
	}
	return max(1, f.lines[path])
}

// Mistake notes what is wrong with the value at path. One mistake a value is enough.
func (f *File) Mistake(path, format string, args ...any) {
	if !slices.ContainsFunc(f.mistakes, func(m mistake) bool { return strings.HasPrefix(path+".", m.path+".") }) {
		f.mistakes = append(f.mistakes, mistake{f.Line(path), path, fmt.Sprintf(format, args...)})
	}
}

// Err lists the mistakes, one to a line, or is nil.
func (f *File) Err() error {
	slices.SortFunc(f.mistakes, func(a, b mistake) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.path, b.path)) })
	var all []error
	for _, m := range f.mistakes {
		all = append(all, fmt.Errorf("%s:%d: %s", f.Name, m.line, strings.TrimPrefix(m.path+": "+m.text, ": ")))
	}
	return errors.Join(all...)
}

func lineOf(node ast.Node) int {
	if mapping, ok := node.(*ast.MappingNode); ok && len(mapping.Values) > 0 {
		node = mapping.Values[0].Key
	}
	if t := node.GetToken(); t != nil {
		return t.Position.Line
	}
	return 1
}
