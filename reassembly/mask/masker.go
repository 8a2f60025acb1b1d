package mask

import (
	"slices"
	"strings"
	"sync"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/sift"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// Masker masks the texts of one event.
type Masker struct {
	// Known holds the tenant's values, and Pieces the event's own. Either may be nil.
	Known, Pieces *Set
	// Crowded holds the values that Known had no room for, and may be nil.
	Crowded *Crowded
	// Shown reports whether a lower-case address is a flow's destination.
	Shown  func(string) bool
	Policy *policy.Policy
	Key    []byte
}

// Text masks one text. It is a trace.Rewriter.
func (m *Masker) Text(f trace.Field) string {
	if f.Text == "" {
		return ""
	}
	var found []sensitive.Value
	if f.Path != trace.IdentityPath {
		found = sensitive.FindIn(f, "", m.Policy.Patterns)
	}
	return Apply(f.Text, m.marks(f, found), 0, len(f.Text))
}

type marked struct {
	text  string
	marks []Mark
}

// fieldIndex finds the marks of one event's fields. Few share a path, so a text is seldom hashed.
type fieldIndex struct {
	latest  map[string]marked
	earlier map[trace.Field]marked
}

var fieldIndexes = sync.Pool{New: func() any { return &fieldIndex{latest: map[string]marked{}} }}

// release keeps only a small map, as a large one is slow to clear ever after.
func (x *fieldIndex) release() {
	if x.earlier = nil; len(x.latest) <= 8 {
		clear(x.latest)
		fieldIndexes.Put(x)
	}
}

// find returns the field itself, or else the latest at its path.
func (x *fieldIndex) find(f trace.Field) (field marked, same bool) {
	latest, ok := x.latest[f.Path]
	if !ok || latest.text == f.Text {
		return latest, ok
	}
	if field, same = x.earlier[f]; same {
		return field, true
	}
	return latest, false
}

func (x *fieldIndex) add(f trace.Field, marks []Mark) {
	if twin, same := x.find(f); same {
		marks = Merge(append(marks, twin.marks...))
	}
	if old, ok := x.latest[f.Path]; ok {
		if x.earlier == nil {
			x.earlier = map[trace.Field]marked{}
		}
		x.earlier[trace.Field{Path: f.Path, Text: old.text}] = old
	}
	x.latest[f.Path] = marked{f.Text, marks}
}

// Record masks an event and its facts. found is what was recognised in its fields.
func (m *Masker) Record(r trace.Record, fields []trace.Field, found []sensitive.Value) trace.Record {
	index := fieldIndexes.Get().(*fieldIndex)
	defer index.release()
	add := func(fields []trace.Field, found []sensitive.Value) {
		for i, f := range fields {
			n := 0
			for n < len(found) && found[n].Index == i {
				n++
			}
			index.add(f, m.marks(f, found[:n]))
			found = found[n:]
		}
	}
	add(fields, found)
	for name, value := range r.Event.Extra {
		extra := trace.AppendLeaves(nil, "extra."+name, value)
		add(extra, sensitive.FindAll(extra, "", m.Policy.Patterns))
	}
	whole := func(f trace.Field) string {
		if field, same := index.find(f); same {
			return Apply(f.Text, field.marks, 0, len(f.Text))
		}
		return m.Text(f)
	}
	quoted := func(f trace.Field) string {
		field, _ := index.find(f)
		// A fact's quotation is cut from the masked field, so that it is still found there.
		if start := sift.Index(field.text, f.Text); start >= 0 && f.Text != "" {
			return Apply(field.text, field.marks, start, start+len(f.Text))
		}
		return m.Text(f)
	}
	return trace.Record{Event: r.Event.Rewritten(whole), Facts: r.Facts.Rewritten(quoted)}
}

func (m *Masker) marks(f trace.Field, found []sensitive.Value) []Mark {
	if f.Path == trace.IdentityPath {
		return Merge(slices.DeleteFunc(m.knownMarks(f.Text), func(mark Mark) bool { return mark.Rank != Secret && mark.Rank != Withheld }))
	}
	marks := m.encodedMarks(m.plainMarks(f.Text, found), f.Text)
	domain := len(f.Text)
	if f.Path == trace.DestinationPath && m.Shown(f.Text) {
		domain -= len(tools.Host(f.Text, "", m.Policy).Domain)
	}
	// What a trace merely calls a name or a password must not hide a key, a
	// tool or the attacker's domain; nor may a short piece garble our own words.
	ours := f.Path == "" || f.Path == trace.ProsePath
	marks = slices.DeleteFunc(marks, func(mark Mark) bool {
		return mark.Rank == Word && (f.Path == "" || mark.End > domain) || mark.Rank == OwnPiece && ours && mark.End-mark.Start < trace.ShortPiece
	})
	return Merge(marks)
}

func (m *Masker) knownMarks(text string) []Mark {
	return m.Crowded.Marks(m.Known.Marks(nil, text), text)
}

func (m *Masker) plainMarks(text string, found []sensitive.Value) []Mark {
	marks := slices.Grow(m.Pieces.Marks(m.knownMarks(text), text), len(found))
	var shown []Mark
	for _, v := range found {
		mark := Mark{Start: v.Start, End: v.End, Rank: Recognised}
		if !v.IsSecret() && m.Shown(strings.ToLower(v.Text)) {
			shown = append(shown, mark)
			continue
		}
		if v.Fingerprint == "" {
			v.Fingerprint = sensitive.Fingerprint(m.Key, v.Canonical())
		}
		mark.Label = Label(v.Class, v.Fingerprint)
		marks = append(marks, mark)
	}
	if shown == nil {
		return marks
	}
	return slices.DeleteFunc(marks, func(mark Mark) bool {
		i, _ := slices.BinarySearchFunc(shown, mark.End, func(s Mark, end int) int { return s.End - end })
		return mark.Rank == Word && i < len(shown) && shown[i].Start <= mark.Start
	})
}

// encodedMarks masks each encoded word that decodes to anything to be masked.
func (m *Masker) encodedMarks(marks []Mark, text string) []Mark {
	for _, view := range Encoded(text) {
		inner := slices.DeleteFunc(m.plainMarks(view.Text, sensitive.FindIn(trace.Field{Text: view.Text}, "", m.Policy.Patterns)),
			func(mark Mark) bool { return mark.Rank == OwnPiece })
		if inner = Merge(inner); len(inner) > 0 {
			best := slices.MinFunc(inner, func(a, b Mark) int { return int(a.Rank) - int(b.Rank) })
			marks = append(marks, Mark{view.Start, view.End, best.Label, best.Rank})
		}
	}
	return marks
}
