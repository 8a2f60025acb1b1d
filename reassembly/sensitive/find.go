package sensitive

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

// Find returns the secrets and personal data in text, in order and without overlaps.
func Find(text string) []Value { return FindIn(trace.Field{Text: text}, "", nil) }

// FindIn is Find for a field, whose own name may say what it holds. file is the
// sensitive file that the text was read from, or empty.
func FindIn(field trace.Field, file string, patterns []policy.Pattern) []Value {
	s := scanners.Get().(*scanner)
	defer s.release()
	s.text = field.Text
	if s.buffer, s.shifts = unescape(s.buffer[:0], s.shifts[:0], field.Text); len(s.shifts) > 0 {
		// Nothing that points into the buffer is returned: settle copies every string.
		s.text = unsafe.String(&s.buffer[0], len(s.buffer))
	}
	s.scan()
	s.addresses()
	s.internationalPhones()
	if strings.Contains(field.Path, ".") && !strings.HasPrefix(field.Path, "schema") {
		s.wholeField(field.Name())
	}
	if file != "" {
		s.fileContent(file)
	}
	for _, pattern := range patterns {
		s.pattern(pattern)
	}
	return s.settle(field.Path)
}

// FindAll searches all the fields of one event, where a field called "name" may
// name the field called "value" beside it.
func FindAll(fields []trace.Field, file string, patterns []policy.Pattern) []Value {
	var found []Value
	for i, field := range fields {
		named := field
		named.Path = namedPath(fields, i)
		values := FindIn(named, file, patterns)
		for j := range values {
			values[j].Field, values[j].Index = field.Path, i
		}
		if found == nil {
			found = values
		} else {
			found = append(found, values...)
		}
	}
	return found
}

// namedPath is the path of a field, with the name that its neighbour gives it, if any.
func namedPath(fields []trace.Field, i int) string {
	parent, ok := strings.CutSuffix(fields[i].Path, "alue")
	if !ok || !strings.HasSuffix(parent, ".v") && !strings.HasSuffix(parent, ".V") {
		return fields[i].Path
	}
	parent = parent[:len(parent)-1]
	for _, other := range fields[max(0, i-2):min(len(fields), i+3)] {
		if key, ok := strings.CutPrefix(other.Path, parent); ok && vocabulary().Set("pair name").Has(strings.ToLower(key)) && len(other.Text) <= maxName {
			return parent + other.Text
		}
	}
	return fields[i].Path
}

type scanner struct {
	text  string
	found []Value
	// nameless are values of a bare "name", which is a person's only near other personal data.
	nameless []Value
	buffer   []byte
	shifts   []shift
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) release() {
	if s.text, s.found, s.nameless = "", nil, nil; cap(s.buffer) <= 1<<20 {
		scanners.Put(s)
	}
}

func (s *scanner) add(v Value, start, end int) {
	v.Start, v.End, v.Text = start, end, cmp.Or(v.Text, s.text[start:end])
	if len(s.found) == cap(s.found) {
		s.found = slices.Grow(s.found, len(s.found))
	}
	s.found = append(s.found, v)
}

func (s *scanner) pattern(p policy.Pattern) {
	class := p.Name
	if p.Secret {
		class = trace.ClassSecret
	}
	for _, match := range p.Match.FindAllStringIndex(s.text, -1) {
		if match[1] > match[0] {
			s.add(Value{Class: class, Name: p.Name, By: ByPolicy}, match[0], match[1])
		}
	}
}

// settle resolves overlaps, and places the values in the original text.
func (s *scanner) settle(path string) []Value {
	if len(s.found) == 0 {
		return nil
	}
	inOrder := func(a, b Value) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) }
	slices.SortStableFunc(s.found, inOrder)
	if people := s.people(); len(people) > 0 {
		s.found = append(s.found, people...)
		slices.SortStableFunc(s.found, inOrder)
	}
	kept := s.found[:1]
	for _, v := range s.found[1:] {
		if last := &kept[len(kept)-1]; v.Start < last.End {
			*last = merge(*last, v)
		} else {
			kept = append(kept, v)
		}
	}
	for i := range kept {
		v := &kept[i]
		v.Field, v.Name, v.Text = path, strings.Clone(v.Name), strings.Clone(v.Text)
		v.Start, v.End = rawOffset(s.shifts, v.Start), rawOffset(s.shifts, v.End)
	}
	return kept
}

// merge chooses between two values that overlap. A secret outranks personal
// data; a known format says most about the value, and an assignment names it best.
func merge(first, second Value) Value {
	exact := func(v Value) bool { return v.By == ByBrand || v.By == ByKeyBlock }
	winner, loser := first, second
	switch {
	case first.IsSecret() != second.IsSecret():
		if second.IsSecret() {
			winner, loser = second, first
		}
	case first.By == ByFile && second.By != ByFile, !exact(first) && exact(second) && second.End == first.End:
		winner, loser = second, first
	}
	if exact(winner) && loser.By == ByName && loser.IsSecret() {
		winner.Name = loser.Name
	}
	if winner.Issuer == nil {
		winner.Issuer = loser.Issuer
	}
	return winner
}
