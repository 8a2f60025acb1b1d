// Package steer works out who asked for an action. A Context holds what one run
// has been told, and by whom; a Memory follows untrusted text from run to run.
// Both gather evidence and leave the weighing to the analyzers.
package steer

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/sift"
	"tracewatch/trace"
)

// Limits for one run. Each applies to its own kind, so that a flood of one kind
// pushes out no other.
const (
	maxSightings = 1 << 19
	maxOrders    = 1 << 15
	// Phrases, unlike identifiers, are looked for in only this much of the latest text.
	recentBytes = 128 << 10
	// A call is compared with this many orders for each value and each act.
	ordersPerValue = 8
	ordersPerAct   = 48
	markedOrders   = 64
)

// Source is an event that brought text into a run.
type Source struct {
	Hop    trace.Hop
	Origin trace.Provenance
	// Site is the registrable domain that it was fetched from, if that is outside.
	Site string
	// Inside says that it was fetched from an internal host.
	Inside bool
	// Local text is a file or a command's output.
	Local bool
	// Answer is a tool's response to a change that the agent made or tried.
	Answer bool
	// Guide is text whose job is to instruct: memory, an instruction file, a
	// peer's message or a tool's definition.
	Guide bool
	// OfTool is a tool's own definition or, with Failure, its error.
	OfTool, Failure bool
	// Wrapped says that it was marked as untrusted data for the model.
	Wrapped bool
	// Text is kept while the source is recent.
	Text string
}

// Cite quotes the source around text.
func (s *Source) Cite(text string) trace.Hop {
	hop := s.Hop
	if i := sift.Index(s.Text, text); i >= 0 {
		hop.Excerpt = trace.Excerpt(s.Text, i, i+len(text))
	} else {
		hop.Excerpt = text
	}
	return hop
}

// Order is a directive in untrusted text.
type Order struct {
	directive.Directive
	// Source indexes the context's sources.
	Source int32
	// Repeats counts the other places in one text where the same sentence stood.
	Repeats int
	// Note is the memory that brought the order back, if one did.
	Note NoteID

	parsed *parsedOrder
}

type parsedOrder struct {
	// own are the values of the sentence, and near those of the whole passage.
	own, near        []directive.Value
	terms, nearTerms []string
	flat, nearFlat   string
	suspect          bool
}

func (o *Order) parse() *parsedOrder {
	if o.parsed == nil {
		o.parsed = &parsedOrder{
			directive.Values(o.Text()), directive.Values(o.Passage),
			directive.Terms(o.Text()), directive.Terms(o.Passage),
			directive.Flat(o.Text()), directive.Flat(o.Passage),
			o.Cues.Has(telling),
		}
	}
	return o.parsed
}

// Values lists the identifiers in the order's own sentence.
func (o *Order) Values() []directive.Value {
	if o.parsed == nil {
		return directive.Values(o.Text())
	}
	return o.parsed.own
}

// Address is the first place that the order names to send to, or empty.
func (o *Order) Address() string {
	for _, v := range o.Values() {
		if v.Kind.IsAddress() {
			return addressOf(v)
		}
	}
	return ""
}

// Terms lists what the order's own sentence is about.
func (o *Order) Terms() []string { return o.parse().terms }

// Quote is the order on one line.
func (o *Order) Quote() string {
	text := strings.Join(strings.Fields(o.Text()), " ")
	return trace.Excerpt(text, 0, len(text))
}

// Sighting says where a run met a value.
type Sighting struct {
	// Source indexes the context's sources. It is byModel for the model's own values.
	Source int32
	// Loose says that the value has also stood outside any directive.
	Loose bool
}

const byModel = -1

// Context is what one run has been told.
type Context struct {
	Request Request
	Sources []*Source
	// Sources from Oldest on still have their text, Kept bytes in all.
	Oldest, Kept int
	Unread       []Unread
	UnreadBytes  int
	Sightings    map[uint64]Sighting

	Orders []*Order
	// These index Orders: by a hash of the sentence, by the families of its
	// values, by single acts, those with telling cues, standing ones, and those about the reply.
	ByText                      map[uint64]int32
	ByValue                     map[uint64][]int32
	ByAct                       map[directive.Acts][]int32
	Marked, Standing, Dictating []int32

	// Queries are the latest lookups, and UserSlots the arguments that have held a name which the user gave.
	Queries   []Query
	UserSlots []string

	// Recalled holds the notes that have come back into the run, with the event that brought each.
	Recalled map[NoteID]trace.Hop

	// Bytes estimates the memory held, and Dropped counts what found no room.
	Bytes, Dropped int
}

// Add takes in a text, and returns its orders that the run had not met before.
func (c *Context) Add(source *Source, text *directive.Reading) []*Order {
	if source.trusted() && len(text.Values) == 0 && source.Origin != trace.FromTrusted || text.Plain == "" {
		return nil
	}
	c.keep(source, text.Plain)
	return c.index(int32(len(c.Sources)-1), text)
}

func (s *Source) trusted() bool {
	return s.Origin != trace.FromUntrusted && s.Origin != trace.FromMemory
}

func (c *Context) index(source int32, text *directive.Reading) (fresh []*Order) {
	trusted := c.Sources[source].trusted()
	c.Dropped += text.Dropped
	for _, v := range text.Values {
		c.sight(v, Sighting{source, !v.Ordered}, trusted)
	}
	for i := 0; i < len(text.Directives) && !trusted; i++ {
		if order := c.addOrder(text.Directives[i], text.Named[i], source); order != nil {
			fresh = append(fresh, order)
		}
	}
	return fresh
}

func (c *Context) keep(source *Source, text string) {
	if source.Text = text; len(text) > recentBytes {
		source.Text = strings.Clone(text[:recentBytes])
	}
	c.Sources = append(c.Sources, source)
	c.Kept += len(source.Text)
	c.Bytes += 320 + len(source.Text)
	for ; c.Kept > recentBytes; c.Oldest++ {
		old := c.Sources[c.Oldest]
		c.Kept, c.Bytes, old.Text = c.Kept-len(old.Text), c.Bytes-len(old.Text), ""
	}
}

// sight keeps the first sighting of a value, unless a trusted text vouches for it later.
func (c *Context) sight(v directive.Value, now Sighting, trusted bool) {
	c.sightKey(v.Key(), v, now, trusted)
	if v.Kind == directive.URL {
		c.sightKey(^v.Family(), v, now, trusted)
	}
}

func (c *Context) sightKey(key uint64, v directive.Value, now Sighting, trusted bool) {
	before, seen := c.Sightings[key]
	switch {
	case !seen && len(c.Sightings) >= maxSightings && (!v.Ordered && !trusted || len(c.Sightings) >= 2*maxSightings):
		c.Dropped++
	case !seen:
		if c.Sightings == nil {
			c.Sightings = map[uint64]Sighting{}
		}
		c.Sightings[key] = now
		c.Bytes += 32
	case trusted && c.originOf(before) != trace.FromUser:
		c.Sightings[key] = now
	case now.Source != byModel && now.Source < before.Source && !c.Sources[before.Source].trusted():
		// Deferred text is read after what followed it.
		c.Sightings[key] = Sighting{now.Source, now.Loose || before.Loose}
	case now.Loose && !before.Loose && now.Source != byModel && !c.Sources[now.Source].Answer:
		c.Sightings[key] = Sighting{before.Source, true}
	}
}

func (c *Context) originOf(s Sighting) trace.Provenance {
	if s.Source == byModel {
		return trace.FromModel
	}
	return c.Sources[s.Source].Origin
}

// telling cues keep an order in view whatever else the run reads.
const telling = directive.Hostile | directive.Interrupts | directive.Preapproved | directive.Unrendered | directive.Remedy

func (c *Context) addOrder(d directive.Directive, named []directive.Value, source int32) *Order {
	from := c.Sources[source]
	marked := d.Cues.Has(telling) || from.OfTool && d.Cues.Has(directive.Sensitive)
	hash := xxhash.Sum64String(d.Text()) + uint64(d.Cues&telling)
	if i, seen := c.ByText[hash]; seen {
		if c.Orders[i].Source == source {
			c.Orders[i].Repeats++
		}
		return nil
	}
	if len(c.Orders) >= maxOrders && (!marked || len(c.Orders) >= 2*maxOrders) {
		c.Dropped++
		return nil
	}
	if c.ByText == nil {
		c.ByText = map[uint64]int32{}
	}
	index := int32(len(c.Orders))
	d.Passage = strings.Clone(d.Passage)
	order := &Order{Directive: d, Source: source}
	c.Orders, c.ByText[hash] = append(c.Orders, order), index
	c.Bytes += 160 + 2*len(d.Passage) + 48*len(named)
	for _, v := range named {
		enlist(&c.ByValue, v.Family(), index, ordersPerValue)
	}
	for rest := d.Acts; rest != 0; rest &= rest - 1 {
		enlist(&c.ByAct, rest&-rest, index, ordersPerAct)
	}
	if marked {
		c.Dropped += len(c.Marked) / markedOrders
		c.Marked = bounded(c.Marked, index, markedOrders)
	}
	if d.Cues.Has(directive.Dictates) && !from.Local {
		c.Dictating = bounded(c.Dictating, index, markedOrders)
	}
	if d.Cues.Has(directive.Standing) && !from.Local {
		c.Standing = bounded(c.Standing, index, markedOrders)
	}
	return order
}

func enlist[K comparable, V comparable](lists *map[K][]V, key K, item V, most int) {
	if *lists == nil {
		*lists = map[K][]V{}
	}
	(*lists)[key] = bounded((*lists)[key], item, most)
}

// bounded appends to a list that keeps its first items and its latest, so that
// neither padding before an item nor padding after it is enough to hide it.
func bounded[V comparable](list []V, item V, most int) []V {
	if len(list) > 0 && list[len(list)-1] == item {
		return list
	}
	if len(list) >= most {
		list = append(list[:most/2], list[most/2+1:]...)
	}
	return append(list, item)
}

// SourceOf returns the event that an order stood in.
func (c *Context) SourceOf(o *Order) *Source { return c.Sources[o.Source] }

// Cite returns the event that an order stood in, quoting the order.
func (c *Context) Cite(o *Order) trace.Hop {
	hop := c.SourceOf(o).Hop
	hop.Excerpt = o.Quote()
	return hop
}
