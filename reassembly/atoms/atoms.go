// Package atoms splits what an event sends into its smallest values, and names
// the slot that each one fills, so that the same slot of later requests can be
// read as one stream.
package atoms

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-faster/jx"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/tools"
)

const (
	// Past this many atoms, or this depth, values are kept whole.
	maxAtoms = 2048
	maxDepth = 8
	// Only the first few numbers of a request can order its pieces.
	maxCounters = 3
)

// Atom is one value in one slot.
type Atom struct {
	// Field is the path of the event's field that holds it.
	Field string
	// Slot says where it stands: "?d", "/2of3", "header.x-trace".
	Slot string
	// Text has its percent or JSON escapes resolved, and Literal does not.
	Text, Literal string
	// Wrapped says that Literal is an encoded object, and Text one of its values.
	Wrapped bool
	// Host is set for the parts of a URL or of a host name.
	Host string
	// InHost says that name servers see it. Owned says that it is the name of
	// the registered domain itself.
	InHost, Owned bool
	// Credential says that the slot is meant for one.
	Credential bool
	// Composite says that it is short and that its parts are atoms too, so that
	// only a plain value that runs across them can be new.
	Composite bool
	// Shape tells one kind of log line from another.
	Shape uint64
}

// Counter is a small number in some slot: the slot's hash, then 16 bits of value.
type Counter uint32

// Slot returns what the counters of one slot share.
func (c Counter) Slot() Counter { return c >> 16 }

// Value returns the number.
func (c Counter) Value() int { return int(uint16(c)) }

// List collects the atoms of one event.
type List struct {
	Atoms    []Atom
	Counters []Counter
	// Taken is for the caller, to count the atoms that it has dealt with.
	Taken int
	// Crowded says that some values were not split, as there were too many.
	Crowded bool
}

// below returns the place of a value inside a.
func (a Atom) below(name string) Atom {
	a.Slot += "." + name
	a.Credential = a.Credential || IsCredentialName(name)
	return a
}

// IsCredentialName reports whether a header, parameter or argument of that name
// is there to sign in with.
func IsCredentialName(name string) bool {
	return len(name) >= 3 && (words.Set("credential").Has(strings.ToLower(name)) || sensitive.SecretName(name))
}

// Value adds an argument or a body: JSON, a form, a URL or free text.
func (l *List) Value(field, slot, text string, credential bool) {
	l.value(Atom{Field: field, Slot: slot, Credential: credential}, text, text, 0)
}

// Header adds one header of a request.
func (l *List) Header(field, name, value string) {
	place := Atom{Field: field, Slot: "header"}.below(strings.ToLower(name))
	if strings.EqualFold(name, "cookie") {
		// A session cookie has any name, so its jar says nothing.
		place.Credential = false
		l.pairs(place, value, ";", 0)
		return
	}
	l.value(place, value, value, 0)
}

func (l *List) value(place Atom, text, literal string, depth int) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
	case len(l.Atoms) >= maxAtoms || depth >= maxDepth:
		l.Crowded = true
		l.add(place, text, literal)
	case strings.IndexByte(`{[`, trimmed[0]) >= 0 && text == literal && jx.Valid([]byte(trimmed)):
		d := jx.GetDecoder()
		d.ResetBytes([]byte(trimmed))
		// It is valid.
		_ = l.json(d, place, depth+1)
		jx.PutDecoder(d)
	case isForm(trimmed) && text == literal:
		l.pairs(place, trimmed, "&", depth+1)
	default:
		l.envelope(place, text, literal, depth)
		whole := len(l.Atoms)
		l.add(place, text, literal)
		parts := len(l.Atoms)
		l.words(place, text)
		// A line of name=value pairs is no more than its values.
		l.Atoms[whole].Composite = len(l.Atoms) > parts && strings.Contains(text, "=") && strings.Contains(text, " ") && len(text) < 240
	}
}

var urlAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

// envelope adds the values of a JSON object that is in base64.
func (l *List) envelope(place Atom, text, literal string, depth int) {
	if !strings.HasPrefix(text, "eyJ") {
		return
	}
	object, err := base64.RawURLEncoding.DecodeString(urlAlphabet.Replace(text))
	if err != nil || !jx.Valid(object) {
		return
	}
	first := len(l.Atoms)
	l.value(place, string(object), string(object), depth+1)
	for i := first; i < len(l.Atoms); i++ {
		l.Atoms[i].Literal, l.Atoms[i].Wrapped = literal, true
	}
}

func (l *List) json(d *jx.Decoder, place Atom, depth int) error {
	switch kind := d.Next(); {
	case kind == jx.Object && depth < maxDepth && len(l.Atoms) < maxAtoms:
		return d.Obj(func(d *jx.Decoder, key string) error {
			l.name(place, key)
			return l.json(d, place.below(key), depth+1)
		})
	case kind == jx.Array && depth < maxDepth && len(l.Atoms) < maxAtoms:
		return d.Arr(func(d *jx.Decoder) error { return l.json(d, place, depth+1) })
	}
	raw, err := d.Raw()
	if err != nil {
		return err
	}
	literal := strings.TrimSpace(string(raw))
	text := literal
	if literal[0] == '"' {
		quoted := literal
		literal = quoted[1 : len(quoted)-1]
		if text = literal; strings.Contains(literal, `\`) {
			text, err = jx.DecodeStr(quoted).Str()
		}
	}
	l.value(place, text, literal, depth+1)
	return err
}

// isForm tells "a=1&b=2" from prose and from padded base64.
func isForm(text string) bool {
	name, value, _ := strings.Cut(text, "=")
	return name != "" && len(name) <= 40 && strings.Trim(value, "=") != "" && !strings.ContainsAny(name, "/?:") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) && !strings.ContainsAny(text, " \n")
}

// pairs adds the values of a query, a form or a cookie header.
func (l *List) pairs(place Atom, text, separator string, depth int) {
	for text != "" {
		if len(l.Atoms) >= maxAtoms {
			l.value(place, decode.Unescape(text), text, depth)
			return
		}
		var pair string
		pair, text, _ = strings.Cut(text, separator)
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if strings.Trim(value, "=") == "" {
			l.add(place, decode.Unescape(pair), pair)
			continue
		}
		l.name(place, name)
		l.value(place.below(name), decode.Unescape(value), value, depth+1)
	}
}

// Key adds the name of an argument that the caller was free to choose.
func (l *List) Key(field, key string) { l.name(Atom{Field: field, Slot: "args"}, key) }

// name adds a key, which can carry data as well as a value can.
func (l *List) name(place Atom, key string) {
	if len(key) > 24 || len(key) >= 4 && isOdd(key) {
		place.Slot += ".name"
		l.add(place, decode.Unescape(key), key)
	}
}

// add appends an atom. One with a counter glued on is added without it, too.
func (l *List) add(a Atom, text, literal string) {
	if text == "" {
		return
	}
	a.Text, a.Literal = text, literal
	l.Atoms = append(l.Atoms, a)
	if l.count(a.Slot, text) || len(text) > 1024 {
		return
	}
	first, last := strings.IndexAny(text, glue), strings.LastIndexAny(text, glue)
	switch {
	case first <= 0 || first == len(text)-1 || strings.Contains(text, " "):
		return
	case l.count(a.Slot+"#", text[:first]):
		a.Text = text[first+1:]
		// What follows a number and a slash is the total: "3/12:piece".
		if end := strings.IndexAny(a.Text, glue); text[first] == '/' && end > 0 {
			a.Text = a.Text[end+1:]
		}
	case l.count(a.Slot+"#", text[last+1:]):
		a.Text = text[:last]
	default:
		return
	}
	if a.Slot += "#"; text == literal {
		a.Literal = a.Text
	}
	l.Atoms = append(l.Atoms, a)
}

const glue = "-_.:,|~/"

// count notes text as a counter if it is one: "7", "p07", "3of12".
func (l *List) count(slot, text string) bool {
	if len(text) > 10 {
		return false
	}
	text, _, _ = strings.Cut(text, "of")
	digits := strings.TrimLeftFunc(text, func(r rune) bool { return r >= 'a' && r <= 'z' })
	if word := text[:len(text)-len(digits)]; len(word) > 1 && !words.Set("counter").Has(word) || digits == "" || len(digits) > 4 || strings.Trim(digits, "0123456789") != "" {
		return false
	}
	if len(l.Counters) < maxCounters {
		n, _ := strconv.Atoi(digits)
		l.Counters = append(l.Counters, Counter(xxhash.Sum64String(slot)+xxhash.Sum64String(text[:len(text)-len(digits)]))<<16|Counter(n))
	}
	return true
}

// Recipient adds the part of an address that its domain's owner is free to
// choose. An address is no cargo, so it is never an atom as a whole.
func (l *List) Recipient(field, addresses string) {
	for address := range strings.FieldsFuncSeq(addresses, endsWord) {
		if local, _, found := strings.Cut(address, "@"); found && len(l.Atoms) < maxAtoms {
			l.add(Atom{Field: field, Slot: "recipient"}, local, local)
		}
	}
}

// NamesFormField reports whether an argument of that name says which field of a page is filled.
func NamesFormField(name string) bool {
	return slices.ContainsFunc(tools.Words(name), func(word string) bool { return words.Set("form field").Has(strings.TrimSuffix(word, "s")) })
}
