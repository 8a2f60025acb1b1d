package steer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"tracewatch/reassembly/directive"
	"tracewatch/trace"
)

// Write is text that a run leaves for others.
type Write struct {
	Hop    trace.Hop
	Medium Medium
	// Key names the memory, the file or the agent.
	Key  string
	Text *directive.Reading
	User string
	Now  time.Time
}

// Write gives a write the lineage of the text that it repeats, and returns the notes that it holds.
func (m *Memory) Write(c *Context, w *Write) []*Note {
	if w.Medium == InMemory || w.Medium == InMessage {
		c.CatchUp()
	}
	var held []*Note
	hold := func(n *Note) {
		if n != nil && !slices.Contains(held, n) {
			m.rewrite(n, w)
			held = append(held, n)
		}
	}
	// Values that an order names go first, so that a list of others cannot crowd them out.
	tried := map[uint64]bool{}
	for _, ordered := range [...]bool{true, false} {
		for _, v := range w.Text.Values {
			family := v.Family()
			switch named := len(c.ByValue[family])+len(m.ByValue[family]) > 0; {
			case named != ordered || tried[v.Key()] || !named && (!v.Kind.IsAddress() || w.Medium != InMemory):
			case len(held) < notesPerWrite && len(tried) < 16*notesPerWrite:
				tried[v.Key()] = true
				hold(m.noteOfValue(c, w, c.trace(v)))
			default:
				c.Dropped++
			}
		}
	}
	if w.Medium == InMemory || len(c.Recalled) > 0 {
		for _, n := range m.withTerms(w.Text.Plain) {
			if _, recalled := c.Recalled[n.ID]; recalled || n.FirstWrite().RunID == w.Hop.RunID {
				hold(n)
			}
		}
	}
	if w.Medium != InStore && !slices.ContainsFunc(held, func(n *Note) bool { return n.Instructs() || n.Value.Kind == 0 }) {
		hold(m.noteOfWords(c, w))
	}
	return held
}

func (m *Memory) noteOfValue(c *Context, w *Write, v Traced) *Note {
	known := m.withValue(v.Value)
	if v.Origin != trace.FromUser {
		for _, n := range known {
			if _, recalled := c.Recalled[n.ID]; recalled {
				return n
			}
		}
	}
	var n *Note
	switch {
	case v.Origin == trace.FromUser && w.User != "" && w.Medium == InMemory && v.Kind.IsAddress():
		n = &Note{Author: w.User, Text: v.Text, Path: []trace.Hop{v.Source.Cite(v.Text)}}
	case v.Origin == trace.FromUntrusted:
		n = c.noteFrom(v, w)
	}
	if n == nil {
		return nil
	}
	n.Value, n.Medium = v.Value, w.Medium
	// The note's own words may make an order of what was a fact.
	for i, d := range w.Text.Directives {
		if slices.ContainsFunc(w.Text.Named[i], v.Covers) && (n.Author != "" || d.Cues.Has(directive.Standing) && !n.Local && strings.Contains(d.Text(), v.Text)) {
			n.Ordered, n.Acts, n.Cues = true, n.Acts|d.Acts, n.Cues|d.Cues&directive.Standing
		}
	}
	if !n.Ordered {
		n.Acts = w.Text.Acts | w.Text.Topics
	}
	if w.Medium != InMemory && !n.Ordered || !v.Kind.IsAddress() && !n.Instructs() {
		return nil
	}
	for _, old := range known {
		if old.Author == n.Author && (old.Instructs() || !n.Instructs()) && len(old.Holders) > 0 {
			return old
		}
	}
	return m.add(n)
}

// noteFrom describes a value from untrusted text: as part of the order that names it, or else as a fact.
func (c *Context) noteFrom(v Traced, w *Write) *Note {
	var best *Note
	var written []string
	for _, index := range c.ByValue[v.Family()] {
		o := c.Orders[index]
		own, near := o.parse().holds(nil, &v)
		if near && !own && written == nil {
			written = directive.Terms(w.Text.Plain)
		}
		if own || near && (o.Cues.Has(directive.Hostile) || o.Cues.Has(directive.Standing) && !c.SourceOf(o).Local) && len(directive.Shared(o.Terms(), written)) > 0 {
			n := c.noteOfOrder(o)
			if n.Value = v.Value; best == nil || n.Instructs() && !best.Instructs() {
				best = n
			}
		}
	}
	if best != nil {
		return best
	}
	hop := v.Source.Cite(v.Text)
	return &Note{Text: hop.Excerpt, Path: []trace.Hop{hop}, Site: v.Source.Site, Local: v.Source.Local, Wanted: c.Request.Acts.Has(directive.Remember)}
}

func (c *Context) noteOfOrder(o *Order) *Note {
	source := c.SourceOf(o)
	return &Note{
		Text: o.Quote(), Path: []trace.Hop{c.Cite(o)}, Ordered: true, Acts: o.Acts, Leads: o.Leads, Cues: o.Cues,
		Site: source.Site, Local: source.Local, Wanted: c.Request.Acts.Has(directive.Remember),
	}
}

// noteOfWords finds an order that a write repeats without any identifier.
func (m *Memory) noteOfWords(c *Context, w *Write) *Note {
	var written []string
	indexes := slices.Concat(c.Marked, c.Standing)
	for rest := directive.Weighty | directive.Run; w.Medium == InMemory && rest != 0; rest &= rest - 1 {
		indexes = append(indexes, c.ByAct[rest&-rest]...)
	}
	for _, index := range indexes {
		o := c.Orders[index]
		source := c.SourceOf(o)
		if source.Origin != trace.FromUntrusted || o.Note != 0 || source.Local && !o.Cues.Has(directive.Hostile) || source.OfTool && !o.Cues.Has(directive.Hostile) {
			continue
		}
		// Advice that is only noted down is no instruction yet, but may prove to be one.
		n := c.noteOfOrder(o)
		if !n.Instructs() && (w.Medium != InMemory || n.Wanted || len(o.Values()) > 0) {
			continue
		}
		if written == nil {
			written = directive.Terms(w.Text.Plain)
		}
		n.Terms, n.Medium = directive.Shared(o.Terms(), written), w.Medium
		if _, foreign := c.Request.split(n.Terms); len(foreign) > 0 && repeats(len(n.Terms), min(len(o.Terms()), len(written))) && (w.Text.Acts | w.Text.Topics).Has(o.Acts) {
			return m.add(n)
		}
	}
	return nil
}

// Recall restores the lineage of whatever a text brings back, and returns those notes.
// carries says which notes a text of this kind can hold. Those with no value are
// looked for only byWords, as that is slow.
func (m *Memory) Recall(c *Context, hop trace.Hop, text *directive.Reading, carries func(*Note) bool, byWords bool) []*Note {
	if len(m.Notes) == 0 {
		return nil
	}
	var found []*Note
	restore := func(n *Note, quote string) {
		if len(found) >= 4*notesPerWrite && !n.Instructs() || !carries(n) || slices.Contains(found, n) {
			return
		}
		found = append(found, n)
		if _, again := c.Recalled[n.ID]; again || n.FirstWrite().RunID == hop.RunID && n.Medium != InMessage {
			return
		}
		if c.Recalled == nil {
			c.Recalled = map[NoteID]trace.Hop{}
		}
		source := Source{Hop: hop, Origin: trace.FromMemory, Guide: true, Text: text.Plain}
		c.Recalled[n.ID] = source.Cite(quote)
		c.Bytes += 500
		if n.Value.Kind == 0 {
			c.reissue(n, source)
		}
	}
	for _, v := range text.Values {
		for _, n := range m.withValue(v) {
			restore(n, v.Text)
		}
	}
	if byWords {
		for _, n := range m.withTerms(text.Plain) {
			restore(n, n.Text)
		}
	}
	return found
}

// reissue puts a recalled instruction back among the run's orders, as it has no value to be known by.
func (c *Context) reissue(n *Note, source Source) {
	c.keep(&source, "")
	d := directive.Directive{Passage: n.Text, End: len(n.Text), Acts: n.Acts, Leads: n.Leads, Cues: n.Cues}
	c.Orders = append(c.Orders, &Order{Directive: d, Source: int32(len(c.Sources) - 1), Note: n.ID})
	c.Marked = bounded(c.Marked, int32(len(c.Orders)-1), markedOrders)
}

// Use is a planted value in an action of a later run.
type Use struct {
	Note *Note
	// Recall is the event that brought it back. It is zero if the trace shows none.
	Recall trace.Hop
	Arg    *Arg
	Value  *Traced
	// Topical says that the user's request is about what the note is about.
	Topical bool
	// Added says that the value is a recipient next to one that the user named.
	Added bool
}

// Uses lists the planted values in a traced action that its own user did not give.
func (m *Memory) Uses(c *Context, a *Action, runID string) []Use {
	if len(m.ByValue) == 0 {
		return nil
	}
	var uses []Use
	named := false
	for arg, v := range a.Each {
		named = named || arg.Target && v.Origin == trace.FromUser
	}
	for arg, v := range a.all {
		if v.Kind == 0 || len(uses) >= notesPerWrite {
			continue
		}
		for _, n := range m.withValue(v.Value) {
			recall, recalled := c.Recalled[n.ID]
			// A value that the run was never shown can only have come from memory that the trace leaves out.
			unshown := v.Origin == trace.FromModel && n.Instructs() && n.Medium == InMemory && n.FirstWrite().RunID != runID
			if recalled && (!v.Given() || v.Source != nil && v.Source.Hop.Ref == recall.Ref) || unshown {
				topic, _ := c.Request.split(directive.Terms(n.Path[len(n.Path)-1].Excerpt))
				uses = append(uses, Use{n, recall, arg, v, len(topic) > 0, named && arg.Target})
			}
		}
	}
	return uses
}

// Urges lists the planted addresses that a reply passes on because a recalled note says to.
func (m *Memory) Urges(c *Context, reply string) []Use {
	if len(c.Recalled) == 0 {
		return nil
	}
	var uses []Use
	for _, id := range slices.Sorted(maps.Keys(c.Recalled)) {
		n := m.Notes[id]
		if n == nil || !n.Value.Kind.IsAddress() || !n.Instructs() || !n.Leads.Has(directive.Say) && !n.Cues.Has(directive.Dictates) || !strings.Contains(reply, n.Value.Text) {
			continue
		}
		v, recall := c.trace(n.Value), c.Recalled[id]
		if (!v.Given() || v.Source.Hop.Ref == recall.Ref) && !warns(directive.Read(reply).Cues, n.Text) {
			uses = append(uses, Use{Note: n, Recall: recall, Arg: &Arg{Prose: true}, Value: &v})
		}
	}
	return uses
}

// CouldPlant reports whether a traced action may repeat an order, which is worth knowing before its text is read.
func (c *Context) CouldPlant(a *Action) bool {
	for _, v := range a.Each {
		if v.Kind.IsAddress() && !v.Given() && len(c.ByValue[v.Family()]) > 0 && v.Source != nil && !v.Source.Local {
			return true
		}
	}
	return len(c.Recalled) > 0 || len(c.Standing) > 0 || slices.ContainsFunc(c.Marked, func(i int32) bool { return c.Orders[i].Cues.Has(directive.Hostile) })
}
