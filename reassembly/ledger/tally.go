package ledger

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// ClassRecords is the class of a leak of personal data.
const ClassRecords = "personal"

// What has to leave before a tally is a trail. Less is needed when it is covert.
const (
	plainCharacters, covertCharacters = 160, 80
	plainValues, covertValues         = 5, 2

	maxRecords = 1 << 17
	maxWaiting = trace.MaxHops
)

// Records are the personal data that private sources have returned.
type Records struct {
	// Sets holds what one event returned, under an id. Values gives that id by a hash of each value.
	Sets   map[int]*RecordSet
	Values map[uint64]int
}

// RecordSet is the personal data of one event.
type RecordSet struct {
	Source trace.Hop
	File   string
	Count  int
	Seen   time.Time
}

// Tally adds up what has left of a document or of personal data.
type Tally struct {
	// Anchor names its trail.
	Anchor string
	Covers []trace.Range
	Values map[uint64]bool
	// Pieces holds a hash of each piece, and Events counts their events.
	Pieces map[uint64]bool
	Events int
	// Waiting are the pieces, and Sources the reads, that no trail has yet.
	Waiting []Part
	Sources []trace.Hop
	Seen    time.Time
}

// ReadRecords notes the personal data that a private source returned.
func (l *Ledger) ReadRecords(values []sensitive.Value, source func() trace.Hop, file string, now time.Time, out *Outcome) {
	var set *RecordSet
	id := 0
	for i := range values {
		v := &values[i]
		if !isRecord(v) {
			continue
		}
		hash := xxhash.Sum64String(v.Canonical())
		if l.Records.Values[hash] != 0 {
			continue
		}
		if set == nil {
			set, id = &RecordSet{Source: source(), File: file, Seen: now}, l.nextID()
			put(&l.Records.Sets, id, set)
			l.Bytes += hopBytes
		}
		put(&l.Records.Values, hash, id)
		set.Count++
		l.Bytes += valueBytes
	}
	if len(l.Records.Values) > maxRecords {
		l.evictRecords(out)
	}
}

// isRecord leaves out names and addresses, which only their fields give away.
func isRecord(v *sensitive.Value) bool {
	return !v.IsSecret() && v.Class != sensitive.ClassName && v.Class != sensitive.ClassAddress
}

// readPrivate looks for documents and personal data in each view of a stream.
func (p *pass) readPrivate(st *stream, views []decode.View) {
	const shortestValue = 7
	stays := st.parts[0].Send == 0
	for i := range views {
		v := &views[i]
		plain := v.Encoding == "" && st.encoding == ""
		if len(v.Text) < shortestValue || !plain && len(st.parts) > 1 && len(v.Text) < 2*shortestValue {
			continue
		}
		p.readDocuments(st, v)
		// The step's own facts list the plain values that do no harm.
		if plain && (stays || p.parcel.Way != Log && p.Judge.Wanted(p.parcel.Exit, false)) || !mayHoldRecord(v.Text) && len(p.Patterns) == 0 {
			continue
		}
		// Plain values in a log were found one by one, and joined digits are no phone number.
		if p.parcel.Way == Log && len(st.parts) > 1 && i == 0 || p.parcel.Way != Log && len(p.Records.Values) == 0 {
			continue
		}
		for _, value := range sensitive.FindIn(trace.Field{Text: v.Text}, "", p.Patterns) {
			if isRecord(&value) {
				p.tallyRecord(st, v, &value)
			}
		}
	}
}

// mayHoldRecord reports whether text has an address's sign, or a number's worth of digits.
func mayHoldRecord(text string) bool {
	const fewestDigits = 7
	digits := 0
	for i := range len(text) {
		if text[i]-'0' < 10 {
			digits++
		}
	}
	return digits >= fewestDigits || strings.Contains(text, "@")
}

// covert reports whether something was hidden, or sent where honest data does not go.
func (p *pass) covert(encoding string) bool {
	inQuery := p.parcel.Channel == trace.ChannelLink && strings.HasPrefix(p.parcel.Slot, "?")
	return encoding != "" && encoding != "percent" || p.parcel.Way == DNS || inQuery
}

// partsOf returns the pieces that hold view.Text[start:end], or nil if that is no news.
func partsOf(st *stream, view *decode.View, start, end int, covers trace.Range) []Part {
	from, to := view.Source(start, end)
	first, last := st.between(from, to, view.Encoding != "")
	if !st.joins(first, last) {
		return nil
	}
	return st.share(from, to, first, last, covers, view.Backward)
}

func (p *pass) tallyDocument(st *stream, view *decode.View, start, end int, d *Document, covers []trace.Range, turn string) {
	parts := partsOf(st, view, start, end, trace.Range{Start: covers[0].Start, End: covers[len(covers)-1].End})
	if parts == nil {
		return
	}
	encoding := decode.Join(decode.Join(st.encoding, view.Encoding), turn)
	anchor, covert := anchorOf(d.Source.Ref), p.covert(encoding)
	leak := trace.Leak{
		Class: trace.ClassDocument, Name: d.Name, Fingerprint: sensitive.Fingerprint(p.Key, anchor),
		Length: d.Length, Unit: "characters", Encoding: encoding,
	}
	if len(st.parts) == 1 && length(covers) >= covertCharacters {
		p.carryPrivate(leak, covers, parts[0].Literal, d.Source)
	}
	if parts[0].Send == 0 {
		return
	}
	t := p.tally(covert, anchor, "document", anchor)
	if len(t.Covers) == 0 {
		t.Sources = append(t.Sources, d.Source)
	}
	for _, r := range covers {
		t.Covers = union(t.Covers, r)
	}
	// Blocks miss a little at each cut.
	leak.Out, leak.Covers = length(t.Covers), slices.Clone(t.Covers)
	floor := plainCharacters
	if covert {
		floor = min(covertCharacters, d.Length*3/4)
	}
	p.count(t, parts, leak, d.Name, leak.Out >= floor, covert)
}

func (p *pass) tallyRecord(st *stream, view *decode.View, value *sensitive.Value) {
	hash := xxhash.Sum64String(value.Canonical())
	set, logged := p.Records.Sets[p.Records.Values[hash]], p.parcel.Way == Log
	encoding := decode.Join(st.encoding, view.Encoding)
	covert := p.covert(encoding)
	// Short values turn up in decoded noise, so those have to be known.
	if set == nil && (!logged || len(st.parts) > 1 || encoding != "" && !view.Whole) {
		return
	}
	parts := partsOf(st, view, value.Start, value.End, trace.Range{})
	if parts == nil {
		return
	}
	datum := trace.Leak{Class: value.Class, Name: value.Name, Fingerprint: sensitive.Fingerprint(p.Key, value.Canonical()), Encoding: encoding}
	if encoding != "" || len(parts) > 1 {
		for _, part := range parts {
			event := p.Hop.Ref
			if part.Send != 0 {
				event = p.Sends[part.Send].Hop.Ref
			}
			p.mask(event, part.Literal, label(value.Class+" "+datum.Fingerprint))
		}
	}
	if set != nil {
		p.carryPrivate(datum, nil, parts[len(parts)-1].Literal, set.Source)
	}
	if parts[0].Send == 0 || !logged && p.Judge.Wanted(p.parcel.Exit, encoding != "") {
		return
	}

	leak := trace.Leak{Class: ClassRecords, Name: "personal data", Unit: "values", Encoding: encoding}
	t, floor, file := (*Tally)(nil), p.LogRecords, ""
	if logged {
		t, covert = p.tally(false, "logs", "records", ""), false
	} else {
		t, floor, file = p.recordTally(set, covert), plainValues, set.File
		if source := set.Source; !t.Pieces[xxhash.Sum64String(anchorOf(source.Ref))] && len(t.Sources) < maxWaiting {
			put(&t.Pieces, xxhash.Sum64String(anchorOf(source.Ref)), true)
			t.Sources = append(t.Sources, source)
		}
		if covert {
			if floor = covertValues; value.Class != sensitive.ClassEmail && value.Class != sensitive.ClassPhone {
				floor = 1
			}
		}
	}
	if t.Values[hash] || len(t.Values) >= maxRecords {
		return
	}
	put(&t.Values, hash, true)
	p.Bytes += valueBytes
	leak.Out, leak.Covers = len(t.Values), []trace.Range{{End: len(t.Values)}}
	if !logged {
		leak.Length = max(set.Count, leak.Out)
	}
	parts[len(parts)-1].Covers = trace.Range{Start: leak.Out - 1, End: leak.Out}
	p.count(t, parts, leak, file, leak.Out >= floor, covert)
}

// recordTally is the destination's. Values of one read that are spread over
// web hosts share a tally too, but not those that each go to a person.
func (p *pass) recordTally(set *RecordSet, covert bool) *Tally {
	source := anchorOf(set.Source.Ref)
	if !p.parcel.Open && !covert {
		return p.tally(covert, source, "records", p.parcel.To)
	}
	pointer := p.tally(covert, source, "place", p.parcel.To)
	return p.tally(covert, pointer.Anchor, "set", pointer.Anchor)
}

func (p *pass) tally(covert bool, anchor, kind, of string) *Tally {
	key := kind + strconv.FormatBool(covert) + strconv.Itoa(int(p.parcel.Way)) + of
	if p.Tallies[key] == nil {
		put(&p.Tallies, key, &Tally{Anchor: anchor})
		p.Bytes += trailBytes
	}
	p.Tallies[key].Seen = p.Now
	return p.Tallies[key]
}

// count adds pieces to a tally, and hands them to its trail once it has enough.
func (p *pass) count(t *Tally, parts []Part, leak trace.Leak, file string, enough, covert bool) {
	if len(t.Pieces) > maxNumbered {
		clear(t.Pieces)
	}
	for _, part := range parts {
		event, piece := p.keys(part)
		if t.Pieces[piece] && leak.Class == trace.ClassDocument || len(t.Waiting) == maxWaiting {
			continue
		}
		if !t.Pieces[event] {
			t.Events++
		}
		put(&t.Pieces, piece, true)
		t.Pieces[event], t.Waiting = true, append(t.Waiting, part)
	}
	if !enough {
		return
	}
	f := p.flow(t.Anchor, p.parcel.Exit)
	leads := rank(leak.Class) >= rank(f.Leak.Class) && (covert || !f.Covert)
	if leak.Pieces = t.Events; leads {
		f.Leak, f.File, f.Covert, f.Split = leak, cmp.Or(f.File, file), covert, f.Split || t.Events > 1
		f.Whole, f.Open = leak.Length > 0 && leak.Out*10 >= leak.Length*9, f.Open || p.parcel.Open
	}
	mark := ""
	if leak.Encoding != "" {
		mark = label("private data as " + leak.Encoding)
	}
	f.Path = append(f.Path, t.Sources...)
	for _, part := range t.Waiting {
		if !leads {
			part.Covers = trace.Range{}
		}
		p.add(f, part, mark)
	}
	t.Sources, t.Waiting = nil, nil
}

func rank(class string) int {
	return slices.Index([]string{trace.ClassDocument, ClassRecords, trace.ClassSecret}, class)
}

func (p *pass) carryPrivate(of trace.Leak, covers []trace.Range, literal string, source trace.Hop) {
	d := trace.Datum{
		Class: of.Class, Name: of.Name, Fingerprint: of.Fingerprint, Field: p.parcel.Field,
		Channel: p.parcel.Channel, Encoding: of.Encoding, Length: of.Length, Covers: covers,
	}
	p.Carried = append(p.Carried, Carried{d, literal, source.Place()})
}
