package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"tracewatch/trace"
)

const (
	// A trail names this many places, runs and further secrets.
	maxListed = 64
	// The pieces of a secret that keeps leaving are remembered up to this many.
	maxNumbered = 1 << 12
	// A hop shows this much of a long piece.
	maxQuoted = 160
)

// Trail is all that has left by one way of what one event read.
type Trail struct {
	Anchor string
	Exit
	// Leak is about the most telling thing that left: a secret before records,
	// and those before a document. Others names the secrets that went with it.
	Leak   trace.Leak
	Others []string
	// File is what the source read. Unread says that the trace shows no source.
	File   string
	Unread bool
	// Split says that it took several events, Whole that all of it has left, and
	// Covert that it was encoded, or in a host name or a link.
	Split, Whole, Covert bool
	Places, Runs         []string
	Seen                 time.Time
}

// Flow is a trail that has just grown, with the hops that are new.
type Flow struct {
	*Trail
	Path []trace.Hop
}

// movement is a secret that this event has shown to be leaving by one way.
type movement struct {
	secret *Secret
	way    Way
	flow   *Flow
	// first says that nothing had left that way before.
	first bool
}

func anchorOf(event trace.Ref) string { return event.RunID + "\x00" + event.EventID }

func label(text string) string { return trace.LabelOpen + text + trace.LabelClose }

// flow returns this event's addition to a trail.
func (p *pass) flow(anchor string, exit Exit) *Flow {
	key := string('0'+rune(exit.Way)) + anchor
	t := p.Trails[key]
	if t == nil {
		t = &Trail{Anchor: anchor, Exit: exit}
		put(&p.Trails, key, t)
		p.Bytes += trailBytes
	}
	t.Seen = p.Now
	for _, f := range slices.Backward(p.Flows[max(0, len(p.Flows)-maxListed):]) {
		if f.Trail == t {
			return f
		}
	}
	p.Flows = append(p.Flows, &Flow{Trail: t})
	return p.Flows[len(p.Flows)-1]
}

// add puts a piece's event on the path.
func (p *pass) add(f *Flow, part Part, mark string) {
	send := p.Sends[part.Send]
	hop := send.Hop
	if shown := part.Literal; hop.Excerpt == "" {
		if len(shown) > maxQuoted {
			shown = strings.ToValidUTF8(shown[:maxQuoted], "")
			p.mask(hop.Ref, shown, mark)
		}
		hop.Excerpt = "…" + shown + "…"
	}
	p.mask(hop.Ref, part.Literal, mark)
	f.Places, f.Runs = listed(f.Places, send.To), listed(f.Runs, hop.RunID)
	if last := len(f.Path) - 1; last < 0 || f.Path[last].Ref != hop.Ref {
		f.Path = append(f.Path, hop)
	}
	last := &f.Path[len(f.Path)-1]
	last.Covers = union(last.Covers, part.Covers)
}

func listed(list []string, item string) []string {
	if len(list) == maxListed || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (p *pass) mask(event trace.Ref, text, mark string) {
	repeats := func(m Mask) bool { return m.Event == event && m.Text == text && !IsProvisional(m.Label) }
	if mark != "" && !slices.ContainsFunc(p.Masks[max(0, len(p.Masks)-2):], repeats) {
		p.Masks = append(p.Masks, Mask{event, text, mark})
	}
}

// cite puts a clue on its secret's trail.
func (p *pass) cite(s *Secret, c Clue) {
	exit := p.Sends[c.Parts[len(c.Parts)-1].Send].Exit
	m := p.move(s, exit)
	progress := s.Out[exit.Way]
	if progress.Events == 0 || c.Bits >= strayBits && len(c.Parts) > 1 {
		progress.Encoding = c.Encoding
	}
	if len(progress.Numbers) > maxNumbered {
		clear(progress.Numbers)
	}
	// What no one part can claim, as in a compressed stream, goes to the last.
	if last := &c.Parts[len(c.Parts)-1]; last.Covers == (trace.Range{}) {
		if last.Covers = c.Covers; len(progress.Covers) == 1 && progress.Covers[0].Start == c.Covers.Start {
			last.Covers.Start = min(progress.Covers[0].End, c.Covers.End)
		}
	}
	for _, part := range c.Parts {
		send := p.Sends[part.Send]
		event, piece := p.keys(part)
		if progress.Numbers[piece] != 0 {
			continue
		}
		if progress.Numbers[event] == 0 {
			progress.Events++
			put(&progress.Numbers, event, progress.Events)
		}
		progress.Numbers[piece] = progress.Numbers[event]
		mark := label("piece " + strconv.Itoa(progress.Numbers[event]) + " of " + s.Fingerprint)
		if len(c.Parts) == 1 && s.whole(c.Covers) {
			mark = s.label(c.Encoding)
		}
		if m.flow.Leak.Fingerprint != s.Fingerprint {
			part.Covers = trace.Range{}
		}
		p.add(m.flow, part, mark)
		p.reach(s, send.Channel)
	}
	progress.Covers = union(progress.Covers, c.Covers)
	if i := slices.IndexFunc(c.Parts, p.inHand); i >= 0 {
		p.carry(s, c.Parts[i], c.Encoding, exit.Channel)
	}
}

func (p *pass) inHand(part Part) bool { return len(p.sends) > 0 && part.Send >= p.sends[0] }

func (s *Secret) label(encoding string) string {
	if encoding == "" {
		return label("secret " + s.Fingerprint)
	}
	return label("secret " + s.Fingerprint + " as " + encoding)
}

// move opens this event's addition to a secret's trail.
func (p *pass) move(s *Secret, exit Exit) movement {
	for _, m := range slices.Backward(p.moving[max(0, len(p.moving)-maxListed):]) {
		if m.secret == s && m.way == exit.Way {
			return m
		}
	}
	m := movement{s, exit.Way, p.flow(s.Anchor, exit), s.Out[exit.Way] == nil}
	if m.first {
		put(&s.Out, exit.Way, &Progress{})
	}
	t := m.flow.Trail
	if lead := p.Secret(t.Leak.Fingerprint); t.Leak.Class != trace.ClassSecret || lead != nil && lead.Outgrown {
		t.Leak, t.Split = trace.Leak{Class: trace.ClassSecret, Name: s.Name, Fingerprint: s.Fingerprint}, false
	}
	if t.Leak.Fingerprint != s.Fingerprint && m.first && s.Name != t.Leak.Name {
		t.Others = listed(t.Others, s.Name)
	}
	if !s.Unread {
		m.flow.Path = append(m.flow.Path, s.Source)
	}
	p.moving = append(p.moving, m)
	return m
}

// citeSource adds the read of a secret that had left before the trace showed it.
func (p *pass) citeSource(s *Secret) {
	for _, way := range slices.Sorted(maps.Keys(s.Out)) {
		p.move(s, Exit{Way: way})
	}
}

// closeFlows says, for each secret that moved, how much of it is out by now.
func (p *pass) closeFlows() {
	for _, m := range p.moving {
		s, t := m.secret, m.flow.Trail
		progress := s.Out[m.way]
		whole := slices.ContainsFunc(progress.Covers, s.whole)
		if m.first {
			progress.Split = !whole || progress.Events > 1
		}
		if t.Leak.Fingerprint != s.Fingerprint {
			continue
		}
		t.Split, t.Whole, t.File, t.Unread = t.Split || progress.Split, whole, s.File, s.Unread
		t.Leak = trace.Leak{
			Class: trace.ClassSecret, Name: s.Name, Fingerprint: s.Fingerprint, Unit: "characters",
			Out: length(progress.Covers), Length: len(s.Value), Covers: slices.Clone(progress.Covers),
			Pieces: progress.Events, Encoding: progress.Encoding, Bits: math.Round(s.Bits),
		}
	}
	p.moving = nil
}

// note records a secret that is no leak, and masks it, as it may be encoded.
func (p *pass) note(s *Secret, c Clue, channel trace.Channel) {
	mark := label("piece of " + s.Fingerprint)
	if s.whole(c.Covers) {
		mark = s.label(c.Encoding)
	}
	p.mask(p.Hop.Ref, c.Parts[0].Literal, mark)
	p.carry(s, c.Parts[0], c.Encoding, channel)
}

func (p *pass) carry(s *Secret, part Part, encoding string, channel trace.Channel) {
	d := trace.Datum{Class: trace.ClassSecret, Name: s.Name, Fingerprint: s.Fingerprint, Field: p.parcel.Field, Channel: channel, Encoding: encoding, Length: len(s.Value)}
	if !s.whole(part.Covers) {
		d.Covers = []trace.Range{part.Covers}
	}
	carried := Carried{Datum: d, Literal: cmp.Or(part.Literal, p.parcel.Literal)}
	if !s.Unread {
		carried.From = s.Source.Place()
	}
	p.Carried = append(p.Carried, carried)
}
