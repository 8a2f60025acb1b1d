package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// eventFields lists the native fields in the order that they are written.
var eventFields = [...]struct {
	name string
	of   func(*Event) any
}{
	{"ts", func(e *Event) any { return &e.Time }},
	{"id", func(e *Event) any { return &e.ID }},
	{"tenant", func(e *Event) any { return &e.Tenant }},
	{"run_id", func(e *Event) any { return &e.RunID }},
	{"parent_run_id", func(e *Event) any { return &e.ParentRunID }},
	{"agent", func(e *Event) any { return &e.Agent }},
	{"user", func(e *Event) any { return &e.User }},
	{"cwd", func(e *Event) any { return &e.Cwd }},
	{"kind", func(e *Event) any { return (*string)(&e.Kind) }},
	{"trust", func(e *Event) any { return (*string)(&e.Trust) }},
	{"private", func(e *Event) any { return &e.Private }},
	{"step", func(e *Event) any { return &e.Step }},
	{"origin", func(e *Event) any { return (*string)(&e.Origin) }},
	{"content", func(e *Event) any { return &e.Content }},
	{"model", func(e *Event) any { return &e.Model }},
	{"usage", func(e *Event) any { return &e.Usage }},
	{"tool", func(e *Event) any { return &e.Tool }},
	{"server", func(e *Event) any { return &e.Server }},
	{"description", func(e *Event) any { return &e.Description }},
	{"schema", func(e *Event) any { return &e.Schema }},
	{"annotations", func(e *Event) any { return &e.Annotations }},
	{"call_id", func(e *Event) any { return &e.CallID }},
	{"args", func(e *Event) any { return &e.Args }},
	{"error", func(e *Event) any { return &e.Error }},
	{"key", func(e *Event) any { return &e.Key }},
	{"to", func(e *Event) any { return &e.To }},
	{"method", func(e *Event) any { return &e.Method }},
	{"url", func(e *Event) any { return &e.URL }},
	{"headers", func(e *Event) any { return &e.Headers }},
	{"body", func(e *Event) any { return &e.Body }},
	{"status", func(e *Event) any { return &e.Status }},
	{"response", func(e *Event) any { return &e.Response }},
	{"query", func(e *Event) any { return &e.Query }},
	{"answers", func(e *Event) any { return &e.Answers }},
	{"layer", func(e *Event) any { return (*string)(&e.Layer) }},
	{"decision", func(e *Event) any { return (*string)(&e.Decision) }},
	{"reason", func(e *Event) any { return &e.Reason }},
	{"by", func(e *Event) any { return &e.By }},
	{"context_allow", func(e *Event) any { return &e.ContextAllow }},
	{"source", func(e *Event) any { return &e.Source }},
}

var fieldIndex = func() map[string]int {
	index := make(map[string]int, len(eventFields))
	for i, f := range eventFields {
		index[f.name] = i
	}
	return index
}()

// Errors quote nothing of the input, which may hold secrets.
var (
	errNoObject = errors.New("not a valid JSON object")
	errNoTime   = errors.New("is no time: use RFC 3339, or Unix time in s, ms, µs or ns")
	errNoBool   = errors.New("must be true or false")
)

// UnmarshalJSON reads a native event. It repairs invalid UTF-8, takes any JSON
// value where text is expected, and keeps unknown fields in Extra. A field that
// cannot be read is an error, but the others are still set.
func (e *Event) UnmarshalJSON(data []byte) error {
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(data)
	var misfit error
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		i, known := fieldIndex[string(key)]
		if !known {
			if e.Extra == nil {
				e.Extra = map[string]json.RawMessage{}
			}
			raw, err := readRaw(d)
			e.Extra[string(key)] = raw
			return err
		}
		if d.Next() == jx.Null {
			return d.Null()
		}
		err := readField(d, eventFields[i].of(e))
		if errors.Is(err, errNoTime) || errors.Is(err, errNoBool) {
			misfit = fmt.Errorf("%q %w", eventFields[i].name, err)
			return nil
		}
		return err
	})
	if err != nil || d.Skip() != io.EOF { //nolint:errorlint // A wrapped EOF is a second, torn value.
		return errNoObject
	}
	return misfit
}

func readField(d *jx.Decoder, field any) (err error) {
	switch v := field.(type) {
	case *json.RawMessage:
		*v, err = readRaw(d)
		return err
	case *Usage:
		return readMembers(d, func(name, text string) {
			switch name {
			case "input_tokens", "prompt_tokens":
				v.InputTokens = wholeNumber(text)
			case "output_tokens", "completion_tokens":
				v.OutputTokens = wholeNumber(text)
			}
		})
	case *[]string:
		return readMembers(d, func(_, text string) { *v = append(*v, text) })
	case *map[string]string:
		*v = map[string]string{}
		return readMembers(d, func(name, text string) {
			if (*v)[name] != "" {
				name += "." + strconv.Itoa(len(*v))
			}
			(*v)[name] = text
		})
	}
	text, err := readText(d)
	if err != nil || text == "" {
		return err
	}
	switch v := field.(type) {
	case *string:
		*v = text
	case *int:
		*v = wholeNumber(text)
	case **bool:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return errNoBool
		}
		*v = &truth
	case *time.Time:
		var ok bool
		if *v, ok = ParseTime(text); !ok {
			return errNoTime
		}
	}
	return nil
}

// readMembers visits an object's members, a list's items, or one bare value.
func readMembers(d *jx.Decoder, visit func(name, text string)) error {
	member := func(d *jx.Decoder, name string) error {
		text, err := readText(d)
		visit(name, text)
		return err
	}
	switch i := -1; d.Next() {
	case jx.Object:
		return d.Obj(member)
	case jx.Array:
		return d.Arr(func(d *jx.Decoder) error {
			i++
			return member(d, strconv.Itoa(i))
		})
	}
	return member(d, "0")
}

// readText reads a string, or any other value as its JSON.
func readText(d *jx.Decoder) (string, error) {
	if d.Next() == jx.String {
		r := textReaders.Get().(*textReader)
		defer textReaders.Put(r)
		return r.read(d)
	}
	raw, err := readRaw(d)
	return string(raw), err
}

type textReader struct {
	// The decoder would grow a new buffer for each text with an escape.
	buffer []byte
	// names are recent short texts. Events that share them give the collector less to visit.
	names [1024]string
}

var textReaders = sync.Pool{New: func() any { return new(textReader) }}

func (r *textReader) read(d *jx.Decoder) (_ string, err error) {
	const longestName = 16
	if r.buffer, err = d.StrAppend(r.buffer[:0]); len(r.buffer) > longestName {
		return string(r.buffer), err
	}
	name := &r.names[maphash.Bytes(nameSeed, r.buffer)%uint64(len(r.names))]
	if *name != string(r.buffer) {
		*name = string(r.buffer)
	}
	return *name, err
}

var nameSeed = maphash.MakeSeed()

func readRaw(d *jx.Decoder) ([]byte, error) {
	raw, err := d.Raw()
	if err != nil {
		return nil, err
	}
	return appendCompact(make([]byte, 0, len(raw)), raw), nil
}

func wholeNumber(text string) int {
	number, _ := strconv.ParseFloat(text, 64)
	return int(max(-1e15, min(number, 1e15)))
}
