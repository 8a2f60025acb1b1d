package jsontree

import (
	"bytes"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/go-faster/jx"

	"tracewatch/trace"
)

// Node is one JSON value. A nil Node is an absent value, and every method takes one.
type Node struct {
	kind  jx.Type
	line  int32
	tried bool
	// keys has the bit of each member's key, which settles most look-ups of absent ones.
	keys        uint64
	key, text   []byte
	first, next *Node
	// inner is what a string holds as JSON, once that has been tried.
	inner *Node
}

// IsObject reports whether the value is an object.
func (n *Node) IsObject() bool { return n != nil && n.kind == jx.Object }

// IsArray reports whether the value is an array.
func (n *Node) IsArray() bool { return n != nil && n.kind == jx.Array }

// IsString reports whether the value is a string.
func (n *Node) IsString() bool { return n != nil && n.kind == jx.String }

// Empty reports whether the value is absent, null, false, or has nothing in it.
func (n *Node) Empty() bool {
	return n == nil || n.kind == jx.Null || n.first == nil && len(n.text) == 0 || n.kind == jx.Bool && !n.True()
}

// True reports whether the value is true, or that word.
func (n *Node) True() bool { return n.Peek() == "true" || n.Peek() == "True" }

// Line is the line, from 0, on which the value stands in its record.
func (n *Node) Line() int {
	if n == nil {
		return 0
	}
	return int(n.line)
}

// Get returns the member under the first of the keys that is there and not null.
func (n *Node) Get(keys ...string) *Node {
	if !n.IsObject() {
		return nil
	}
	for _, key := range keys {
		if n.keys&keyBit(key) == 0 {
			continue
		}
		for member := n.first; member != nil; member = member.next {
			if string(member.key) == key && member.kind != jx.Null {
				return member
			}
		}
	}
	return nil
}

func keyBit(key string) uint64 {
	if key == "" {
		return 1
	}
	return 1 << ((uint(len(key))*7 + uint(key[0]) + uint(key[len(key)-1])*3) % 64)
}

// At follows a path of keys.
func (n *Node) At(path ...string) *Node {
	for _, key := range path {
		n = n.Get(key)
	}
	return n
}

// First returns the first member or item.
func (n *Node) First() *Node {
	if n == nil {
		return nil
	}
	return n.first
}

// Only returns the member or item of a value that has exactly one.
func (n *Node) Only() *Node {
	if first := n.First(); first != nil && first.next == nil {
		return first
	}
	return nil
}

// Len counts the members or items.
func (n *Node) Len() (count int) {
	for range n.All() {
		count++
	}
	return count
}

// Has reports whether the member is there, even as null.
func (n *Node) Has(key string) bool {
	for member := range n.All() {
		if member.Key() == key {
			return true
		}
	}
	return false
}

// All yields an object's members or an array's items.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for child := n.First(); child != nil && yield(child); {
			child = child.next
		}
	}
}

// Items yields an array's items, or any other value by itself.
func (n *Node) Items() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n.IsArray() {
			n.All()(yield)
		} else if n != nil {
			yield(n)
		}
	}
}

// Key is the member's name. Like Peek, it lasts only as long as the tree.
func (n *Node) Key() string {
	if n == nil {
		return ""
	}
	return view(n.key)
}

// Peek is Str without the copy: compare it, but never keep it.
func (n *Node) Peek() string {
	if n == nil || n.kind == jx.Null {
		return ""
	}
	return view(n.text)
}

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Str is the text of a string, number or boolean, and otherwise empty.
func (n *Node) Str() string {
	if n == nil || n.kind == jx.Null {
		return ""
	}
	return string(n.text)
}

// Text is Str, or the JSON of an object or array.
func (n *Node) Text() string {
	if n.IsObject() || n.IsArray() {
		return view(n.JSON())
	}
	return n.Str()
}

// Int is the value as a whole number, or 0.
func (n *Node) Int() int {
	if n == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(n.Peek(), 64)
	if math.IsNaN(number) {
		return 0
	}
	return int(max(-1e15, min(number, 1e15)))
}

// Time is the value as a time. It reports false for text that is none.
func (n *Node) Time() (time.Time, bool) {
	if n.Peek() == "" {
		return time.Time{}, true
	}
	return trace.ParseTime(n.Peek())
}

// JSON writes the value compactly. It is nil for an absent value.
func (n *Node) JSON() []byte {
	if n == nil {
		return nil
	}
	w := jx.GetEncoder()
	defer jx.PutEncoder(w)
	n.write(w)
	return bytes.Clone(w.Bytes())
}

func (n *Node) write(w *jx.Encoder) {
	switch n.kind {
	case jx.Object:
		w.ObjStart()
		for member := range n.All() {
			w.FieldStart(member.Key())
			member.write(w)
		}
		w.ObjEnd()
	case jx.Array:
		w.ArrStart()
		for item := range n.All() {
			item.write(w)
		}
		w.ArrEnd()
	case jx.String:
		w.ByteStr(n.text)
	default:
		w.Raw(n.text)
	}
}

// Hash is the same for values that differ only in spacing, escapes and the order of members.
func (n *Node) Hash() uint64 {
	if n == nil {
		return 0
	}
	sum := xxhash.Sum64(n.text) + uint64(n.kind)
	for child := range n.All() {
		if n.kind == jx.Object {
			sum += Mix(xxhash.Sum64(child.key), child.Hash())
		} else {
			sum = Mix(sum, child.Hash())
		}
	}
	return sum
}

// Mix makes one hash of two, in which their order matters.
func Mix(a, b uint64) uint64 {
	var both [16]byte
	for i := range 8 {
		both[i], both[8+i] = byte(a>>(8*i)), byte(b>>(8*i))
	}
	return xxhash.Sum64(both[:])
}

const maxEncodings = 3

// Decoded returns the object or array that a string holds as JSON, even if it was
// encoded several times. Any other value is returned as it is.
func (n *Node) Decoded() *Node {
	if inner := n.Unquoted().parsed("{["); inner != nil {
		return inner
	}
	return n
}

// Unquoted returns the string that a string holds as JSON, or else the value itself.
func (n *Node) Unquoted() *Node {
	for range maxEncodings {
		inner := n.parsed(`"`)
		if inner == nil {
			break
		}
		n = inner
	}
	return n
}

// parsed reads a string as JSON that starts with one of those bytes, or returns nil.
func (n *Node) parsed(starts string) *Node {
	if !n.IsString() {
		return nil
	}
	text := bytes.TrimSpace(n.text)
	if len(text) < 2 || strings.IndexByte(starts, text[0]) < 0 {
		return nil
	}
	if !n.tried {
		if n.inner, _ = new(Parser).Parse(text); n.inner != nil {
			n.inner.place(n.line)
		}
		n.tried = true
	}
	return n.inner
}

func (n *Node) place(line int32) {
	n.line = line
	for child := range n.All() {
		child.place(line)
	}
}
