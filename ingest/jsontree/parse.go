// Package jsontree holds one JSON value as a tree, so that formats can be told
// by their shape. Numbers stay text, and members keep their order and line.
package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// MaxDepth is how deeply a value may be nested.
const MaxDepth = 1000

const (
	maxValues = 4 << 20
	slabSize  = 256
)

// The errors of Parse. They quote nothing of the input, which may hold secrets.
var (
	ErrTorn   = errors.New("the JSON ends before it is complete")
	ErrSyntax = errors.New("not valid JSON")
	errDeep   = fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)
	errMany   = fmt.Errorf("the record holds more than %d JSON values: write one record a line", maxValues)
)

// Parser builds trees. It reuses its memory, so a tree lasts until the next Parse.
type Parser struct {
	decoder jx.Decoder
	slab    []Node
	text    []byte
	values  int

	input         []byte
	multiline     bool
	counted, line int
}

// Parse reads one value, and repairs invalid UTF-8. The tree refers to data.
func (p *Parser) Parse(data []byte) (*Node, error) {
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	if cap(p.text) < len(data) {
		p.text = make([]byte, 0, len(data)+len(data)/4)
	}
	p.slab, p.text, p.values = p.slab[:0], p.text[:0], 0
	p.input, p.counted, p.line, p.multiline = data, 0, 0, bytes.IndexByte(data, '\n') >= 0
	p.decoder.ResetBytes(data)
	root := p.node()
	err := p.value(root, 0)
	switch {
	case err == nil && p.decoder.Skip() == io.EOF: //nolint:errorlint // A wrapped EOF is a second, torn value.
		return root, nil
	case errors.Is(err, errDeep):
		return nil, errDeep
	case errors.Is(err, errMany):
		return nil, errMany
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrTorn
	}
	return nil, ErrSyntax
}

// Line is the line, from 0, of the last key that Parse reached.
func (p *Parser) Line() int { return p.line }

func (p *Parser) node() *Node {
	if len(p.slab) == cap(p.slab) {
		p.slab = make([]Node, 0, min(2*cap(p.slab)+4, slabSize))
	}
	p.values++
	p.slab = append(p.slab, Node{line: int32(p.line)})
	return &p.slab[len(p.slab)-1]
}

func (p *Parser) value(n *Node, depth int) (err error) {
	switch {
	case depth > MaxDepth:
		return errDeep
	case p.values > maxValues:
		return errMany
	}
	d, link := &p.decoder, &n.first
	member := func(_ *jx.Decoder, key []byte) error {
		if p.multiline && key != nil {
			if p.advance(key); n.first == nil {
				n.line = int32(p.line)
			}
		}
		n.keys |= keyBit(view(key))
		child := p.node()
		child.key, *link, link = key, child, &child.next
		return p.value(child, depth+1)
	}
	switch n.kind = d.Next(); n.kind {
	case jx.Object:
		return d.ObjBytes(member)
	case jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return member(d, nil) })
	case jx.String:
		n.text, err = d.StrAppend(p.text[len(p.text):])
		p.text = p.text[:min(len(p.text)+len(n.text), cap(p.text))]
		return err
	default:
		n.text, err = d.Raw()
		n.text = bytes.TrimSpace(n.text)
		return err
	}
}

// advance counts lines up to a key. The decoder does not tell its position, but a
// key without escapes is a slice of the input, whose capacity does.
func (p *Parser) advance(key []byte) {
	at := cap(p.input) - cap(key)
	if len(key) > 0 && at >= p.counted && at < len(p.input) && &p.input[at] == &key[0] {
		p.line += bytes.Count(p.input[p.counted:at], []byte{'\n'})
		p.counted = at
	}
}
