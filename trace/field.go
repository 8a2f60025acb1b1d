package trace

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// Field is one piece of an event's text, with JSON escapes resolved.
type Field struct {
	// Path is the native field's name, then any keys and indexes below it:
	// "content", "args.cc.0", "headers.Authorization".
	Path string
	Text string
}

// Name is the last key of the path that is not an index: "cc" for "args.cc.0".
func (f Field) Name() string {
	for path := f.Path; ; {
		dot := strings.LastIndexByte(path, '.')
		name := path[dot+1:]
		if dot < 0 || strings.Trim(name, "0123456789") != "" {
			return name
		}
		path = path[:dot]
	}
}

// Fields lists the text that the event carries, one entry for each JSON leaf.
func (e *Event) Fields() []Field {
	var fields []Field
	add := func(path, text string) {
		if text != "" {
			fields = append(fields, Field{path, text})
		}
	}
	add("content", e.Content)
	add("error", e.Error)
	add("description", e.Description)
	add("key", e.Key)
	add("url", e.URL)
	add("body", e.Body)
	add("response", e.Response)
	add("query", e.Query)
	add("reason", e.Reason)
	if len(e.Headers) > 0 {
		for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
			fields = append(fields, Field{"headers." + name, e.Headers[name]})
		}
	}
	fields = AppendLeaves(fields, "args", e.Args)
	return AppendLeaves(fields, "schema", e.Schema)
}

// Paths stop growing here, so that deep or long keys cost linear memory.
const maxPathBytes = 256

// AppendLeaves appends each string, number and boolean of a JSON value, under
// path. A value that is not valid JSON is appended whole.
func AppendLeaves(fields []Field, path string, value []byte) []Field {
	if len(value) == 0 {
		return fields
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(value)
	walk := leafWalk{fields: fields}
	if err := walk.value(d, path); err != nil {
		return append(fields, Field{path, string(value)})
	}
	if walk.rest != nil {
		return append(walk.fields, Field{path, string(walk.rest)})
	}
	return walk.fields
}

// MaxFields bounds the fields of an event, each of which costs far more than its
// text. Further leaves share one field, as lines of "name: text".
const MaxFields = 1 << 17

type leafWalk struct {
	fields []Field
	rest   []byte
}

func (w *leafWalk) add(f Field) {
	if len(w.fields) < MaxFields {
		w.fields = append(w.fields, f)
		return
	}
	// The name of a list is not repeated for each item.
	if name := f.Path[strings.LastIndexByte(f.Path, '.')+1:]; len(name) <= 80 && strings.Trim(name, "0123456789") != "" {
		w.rest = append(append(w.rest, name...), ": "...)
	}
	w.rest = append(append(w.rest, f.Text...), '\n')
}

func (w *leafWalk) value(d *jx.Decoder, path string) error {
	switch d.Next() {
	case jx.Object:
		return d.ObjBytes(func(d *jx.Decoder, key []byte) error { return w.value(d, below(path, string(key))) })
	case jx.Array:
		index := -1
		return d.Arr(func(d *jx.Decoder) error {
			index++
			return w.value(d, below(path, strconv.Itoa(index)))
		})
	case jx.String:
		text, err := readText(d)
		w.add(Field{path, text})
		return err
	case jx.Null:
		return d.Null()
	default:
		raw, err := d.Raw()
		w.add(Field{path, strings.TrimSpace(string(raw))})
		return err
	}
}

// Is reports whether the field is the named argument or lies within it. A name
// is a key at any depth, or keys joined by dots: "to", "payee.iban".
func (f Field) Is(name string) bool {
	below, ok := strings.CutPrefix(f.Path, "args")
	return ok && strings.Contains(below+".", "."+name+".")
}

// below is the path of a key or an index under path.
func below(path, key string) string {
	if len(path)+len(key) > maxPathBytes {
		return path
	}
	return path + "." + key
}
