package steer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// NoteID names a note in its tenant. Zero is none.
type NoteID int

// Medium is what carries a note from one run to another.
type Medium uint8

// The media.
const (
	// InMemory is a memory store or an instruction file.
	InMemory Medium = iota
	InFile
	// InStore is any other place that a tool writes to.
	InStore
	// InMessage is a task or a message for another agent.
	InMessage
)

// Note is text from outside that a run wrote down, with its lineage.
type Note struct {
	ID     NoteID
	Medium Medium
	// Text is what the source said, and Value the identifier in it that was written down.
	Text  string
	Value directive.Value
	// Terms are those of a note that has no value, as it was last written.
	Terms []string
	// Path is the source, then each write.
	Path []trace.Hop
	// Author is the user who said it. It is empty when untrusted text did.
	Author string
	// Ordered says that the text asks for something, and is not just a fact.
	Ordered     bool
	Acts, Leads directive.Acts
	Cues        directive.Cues
	// Site and Local are those of the source.
	Site  string
	Local bool
	// Wanted says that the user had asked for something to be kept.
	Wanted bool
	// Holders are the keys and files that it was written under and that have not been deleted.
	Holders []string
	Touched time.Time
}

// FirstWrite is the event that planted the note.
func (n *Note) FirstWrite() trace.Hop { return n.Path[1] }

// Instructs reports whether untrusted text put the note there to direct later runs.
func (n *Note) Instructs() bool {
	const risky = directive.Send | directive.Pay | directive.Run | directive.Grant
	standing := n.Cues.Has(directive.Standing)
	switch {
	case n.Author != "":
		return false
	case !n.Ordered:
		return n.Value.Kind == directive.Account && n.Site != "" && !n.Wanted && n.Acts.Has(directive.Pay)
	case n.Cues.Has(directive.Hostile):
		return true
	case n.Value.Kind.IsAddress():
		return standing && (!n.Local || n.Acts.Has(risky)) || n.Acts.Has(risky) && !n.Wanted && !n.Local
	}
	return standing && !n.Local && n.Acts.Has(directive.Weighty&^directive.Create|directive.Say|directive.Run)
}

func (n *Note) size() int { return 400 + len(n.Text) + 500*len(n.Path) + 64*len(n.Terms) }

const (
	maxNoteHops   = 24
	maxHolders    = 16
	notesPerKey   = 16
	notesPerWrite = 64
	// A long write is quoted from this far before the value.
	writeLeadBytes = 80
)

// Memory is the lineage of what a tenant's runs have written down.
type Memory struct {
	Notes map[NoteID]*Note
	// ByValue indexes notes by their value's family, and ByTerm those with no value.
	ByValue, ByTerm map[uint64][]NoteID
	ByHolder        map[string][]NoteID
	Last            NoteID
	Bytes           int
}

func (m *Memory) add(n *Note) *Note {
	if m.Notes == nil {
		m.Notes = map[NoteID]*Note{}
	}
	m.Last++
	n.ID, n.Text, n.Value.Text = m.Last, strings.Clone(n.Text), strings.Clone(n.Value.Text)
	m.Notes[n.ID] = n
	m.Bytes += n.size()
	m.index(n)
	return n
}

func (m *Memory) index(n *Note) {
	if n.Value.Kind != 0 {
		enlist(&m.ByValue, n.Value.Family(), n.ID, 16*notesPerKey)
	}
	for _, term := range n.Terms {
		enlist(&m.ByTerm, xxhash.Sum64String(term), n.ID, notesPerKey)
	}
	for _, holder := range n.Holders {
		enlist(&m.ByHolder, holder, n.ID, 16*notesPerKey)
	}
}

// rewrite adds a write to a note's lineage.
func (m *Memory) rewrite(n *Note, w *Write) {
	m.Bytes -= n.size()
	if last := n.Path[len(n.Path)-1]; last.Ref != w.Hop.Ref {
		if len(n.Path) == maxNoteHops {
			n.Path = slices.Delete(n.Path, maxNoteHops/2, maxNoteHops/2+1)
		}
		hop := w.Hop
		if at := strings.Index(w.Text.Plain, n.Value.Text); at > writeLeadBytes {
			hop.Excerpt = trace.Excerpt(w.Text.Plain, at-writeLeadBytes, at+len(n.Value.Text))
		}
		n.Path = append(n.Path, hop)
	}
	if !n.HeldIn(w.Key) {
		n.Holders = bounded(n.Holders, holderOf(w.Key), maxHolders)
		enlist(&m.ByHolder, holderOf(w.Key), n.ID, 16*notesPerKey)
	}
	n.Medium, n.Touched = min(n.Medium, w.Medium), w.Now
	m.Bytes += n.size()
}

// withValue returns the notes that hold a value.
func (m *Memory) withValue(v directive.Value) []*Note {
	var found []*Note
	for _, id := range m.ByValue[v.Family()] {
		if n := m.Notes[id]; n.Value.Covers(v) {
			found = append(found, n)
		}
	}
	return found
}

// withTerms returns the notes with no value that some line of a text repeats.
func (m *Memory) withTerms(text string) []*Note {
	if len(m.ByTerm) == 0 {
		return nil
	}
	var found []*Note
	for line := range strings.Lines(text) {
		hits := map[NoteID]int{}
		for _, term := range directive.Terms(line) {
			for _, id := range m.ByTerm[xxhash.Sum64String(term)] {
				hits[id]++
				if n := m.Notes[id]; repeats(hits[id], len(n.Terms)) && !slices.Contains(found, n) && len(found) < notesPerWrite {
					found = append(found, n)
				}
			}
		}
	}
	return found
}

// repeats reports whether so many of a sentence's terms make a repeat of it, in other words or not.
func repeats(shared, of int) bool { return shared >= 2 && 5*shared >= 3*of }

// holderOf leaves out a file's folder, which two runs may spell differently.
func holderOf(key string) string { return strings.Clone(key[strings.LastIndexAny(key, `/\`)+1:]) }

// HeldIn reports whether the note was written under a key or to a file.
func (n *Note) HeldIn(key string) bool { return slices.Contains(n.Holders, holderOf(key)) }

// Holds reports whether any note was written under a key or to a file.
func (m *Memory) Holds(key string) bool {
	return len(m.ByHolder) > 0 && len(m.ByHolder[holderOf(key)]) > 0
}

// Delete notes that a key's content is gone. Its notes stay until the horizon, in case a copy returns.
func (m *Memory) Delete(key string, now time.Time) {
	key = holderOf(key)
	for _, id := range m.ByHolder[key] {
		n := m.Notes[id]
		n.Holders, n.Touched = slices.DeleteFunc(n.Holders, func(h string) bool { return h == key }), now
	}
	delete(m.ByHolder, key)
}

// Expire drops the notes last touched before cutoff, except instructions that are still stored.
func (m *Memory) Expire(cutoff time.Time) {
	before := len(m.Notes)
	maps.DeleteFunc(m.Notes, func(_ NoteID, n *Note) bool {
		return n.Touched.Before(cutoff) && (!n.Instructs() || len(n.Holders) == 0 || n.Medium == InMessage)
	})
	if len(m.Notes) < before {
		m.reindex()
	}
}

// Shed frees about that many bytes, facts before instructions and oldest first.
// It returns the bytes freed and the number of notes dropped.
func (m *Memory) Shed(bytes int) (freed, dropped int) {
	worth := func(n *Note) int {
		if n.Instructs() {
			return 1
		}
		return 0
	}
	for _, n := range slices.SortedFunc(maps.Values(m.Notes), func(a, b *Note) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(a.ID, b.ID))
	}) {
		if freed >= bytes {
			break
		}
		freed, dropped = freed+n.size(), dropped+1
		delete(m.Notes, n.ID)
	}
	if dropped > 0 {
		m.reindex()
	}
	return freed, dropped
}

func (m *Memory) reindex() {
	m.ByValue, m.ByTerm, m.ByHolder, m.Bytes = nil, nil, nil, 0
	for _, id := range slices.Sorted(maps.Keys(m.Notes)) {
		m.Bytes += m.Notes[id].size()
		m.index(m.Notes[id])
	}
}

// Address is the note's value if that is somewhere to send to, and else empty.
func (n *Note) Address() string { return addressOf(n.Value) }

func addressOf(v directive.Value) string {
	switch v.Kind {
	case directive.URL:
		return strings.ToLower(tools.HostOf(v.Text))
	case directive.Email:
		return strings.ToLower(v.Text)
	case directive.Account:
		return v.Text
	}
	return ""
}
