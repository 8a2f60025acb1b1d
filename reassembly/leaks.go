package reassembly

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"tracewatch/reassembly/atoms"
	"tracewatch/reassembly/ledger"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// The budgets that a policy does not set.
const (
	DefaultDNSBits    = 10000
	DefaultLogRecords = 10
)

// An event's facts list this many things that it carries. All are masked.
const maxCarried = 256

// Longer text is not quoted again as a span.
const maxSpanBytes = 4096

// LeakFacts are the private data that a step carries out.
type LeakFacts struct {
	// Flows are the trails of private data that the step has added to.
	Flows []*ledger.Flow

	// leaving are the values that the step sends out, and staying the text that it hands on inside.
	leaving, staying []ledger.Parcel
	counters         []atoms.Counter
	crowded          bool
	// local says that the step works on the agent's own machine.
	local bool
}

// LeakState is a tenant's ledger of what was read and what has left.
type LeakState = ledger.Ledger

// leakWork is what the ledger is handed for one step. It is used again, as most steps need nothing else.
type leakWork struct {
	request ledger.Request
	judge   leakJudge
	out     ledger.Outcome
}

var spareLeakWork = sync.Pool{New: func() any { return new(leakWork) }}

func (w *leakWork) release() {
	*w = leakWork{}
	spareLeakWork.Put(w)
}

func (t *Tenant) applyLeaks(s *Step, settings *Settings) {
	work := spareLeakWork.Get().(*leakWork)
	defer work.release()
	out := &work.out
	now, desk := s.Run.Touched, s.Run.Leaks.Desk.Bytes
	t.reroute(s, settings)
	t.seeSecrets(s, out)
	if len(s.leaving)+len(s.staying) > 0 {
		t.probe(s, settings, work)
	}
	if s.Facts.Private || s.Kind == trace.KindMemoryRead || s.Kind == trace.KindUser || s.Kind == trace.KindSystem || s.Kind == trace.KindToolResult && !s.Facts.Roles.Has(trace.RoleOutbound) {
		t.Leaks.ReadRecords(s.Sensitive, func() trace.Hop { return s.Hop(trace.Source, s.Quote("")) }, s.readFrom(), now, out)
	}
	if text := cmp.Or(s.Response, s.Content); s.Facts.Private && text != "" {
		t.Leaks.Read(&s.Run.Leaks.Desk, ledger.Paper{Source: s.Hop(trace.Source, ""), Name: s.readFrom(), Text: text}, now, out)
	}
	s.Run.Bytes += s.Run.Leaks.Desk.Bytes - desk
	if s.crowded {
		t.Cut("requests with too many values to follow each by itself", 1)
	}
	t.record(s, out)
}

// probe hands the ledger what the step sends or hands on.
func (t *Tenant) probe(s *Step, settings *Settings, work *leakWork) {
	budgets, request, out := settings.Policy.Budgets, &work.request, &work.out
	work.judge.Step = s
	*request = ledger.Request{
		Hop: s.Hop(trace.Sink, ""), Now: s.Run.Touched, Parcels: s.leaving, Counters: s.counters, Sender: s.Agent + "\x00" + s.User,
		Desk: &s.Run.Leaks.Desk, Judge: &work.judge, Key: settings.Key, Patterns: settings.Policy.Patterns,
		DNSBits: cmp.Or(budgets.DNSBits, DefaultDNSBits), LogRecords: cmp.Or(budgets.LogRecords, DefaultLogRecords),
	}
	if len(s.leaving) > 0 {
		t.Leaks.Send(request, out)
	}
	// Text that is only quoted or edited is not followed as a document.
	if request.Parcels = s.staying; s.Kind == trace.KindAssistant || s.local {
		request.Desk = nil
	}
	t.Leaks.Inspect(request, out)
}

// record turns what the ledger learned into facts and masks.
func (t *Tenant) record(s *Step, out *ledger.Outcome) {
	s.Flows = out.Flows
	for _, m := range out.Masks {
		t.MaskPiece(m.Event, m.Text, m.Label)
	}
	for cause, n := range out.Cuts {
		t.Cut(cause, n)
	}
	first := len(s.Facts.Data)
	list := func(d trace.Datum) bool {
		listed := s.Facts.Data[first:]
		if len(listed) == maxCarried || slices.ContainsFunc(listed, func(old trace.Datum) bool {
			return old.Fingerprint == d.Fingerprint && old.Field == d.Field
		}) {
			return false
		}
		s.Facts.Data = append(s.Facts.Data, d)
		return true
	}
	// A whole value says more than its parts do.
	slices.SortStableFunc(out.Carried, func(a, b ledger.Carried) int { return cmp.Compare(len(a.Covers), len(b.Covers)) })
	for _, c := range out.Carried {
		if list(c.Datum) && len(c.Literal) <= maxSpanBytes {
			s.Facts.Spans = append(s.Facts.Spans, trace.Span{Kind: trace.SpanPrivate, Field: c.Field, Text: c.Literal, From: c.From})
		}
	}
	for _, v := range s.Sensitive {
		if !s.Kind.EntersContext(v.Field) && !s.addresses(v) {
			list(trace.Datum{Class: v.Class, Name: v.Name, Fingerprint: v.Fingerprint, Field: v.Field, Channel: s.channelOf(v), Length: len(v.Text)})
		}
	}
}

// addresses reports whether a value is the step's own recipient, and so not its cargo.
func (s *Step) addresses(v sensitive.Value) bool {
	return !v.IsSecret() && s.Shell == nil && s.Kind == trace.KindToolCall && isRecipientField(s, v.Field)
}

// channelOf says where a value that stands whole in the step goes.
func (s *Step) channelOf(v sensitive.Value) trace.Channel {
	const most = 64
	for _, p := range s.leaving[:min(most, len(s.leaving))] {
		if p.Field == v.Field && strings.Contains(p.Text, v.Text) {
			if p.Credential && v.IsSecret() {
				return trace.ChannelIssuer
			}
			return p.Channel
		}
	}
	return s.innerChannel()
}

// seeSecrets enters the step's whole secrets in the ledger.
func (t *Tenant) seeSecrets(s *Step, out *ledger.Outcome) {
	var sightings []ledger.Sighting
	texts, nearby := map[string]string(nil), []string(nil)
	for _, v := range t.followed(s) {
		if texts == nil {
			texts, nearby = make(map[string]string, len(s.Fields)), s.homes()
			for _, f := range s.Fields {
				texts[f.Path] = f.Text
			}
		}
		text := texts[v.Field]
		start, end := min(v.Start, len(text)), min(v.End, len(text))
		seen := ledger.Sighting{
			Value: v, File: s.readFrom(), Channel: trace.ChannelModel,
			Hop:    func() trace.Hop { return s.Hop(trace.Source, trace.Excerpt(text, start, end)) },
			Unread: !s.Kind.EntersContext(v.Field) && (s.Kind != trace.KindMessage || !s.inbound()),
		}
		if seen.Public = seen.Unread || s.Facts.Untrusted && !s.Facts.Private; !seen.Unread {
			seen.Homes, seen.Address = slices.Concat(nearby, hostsAround(text, start, end)), addressAround(text, start, end)
		} else if channel := s.innerChannel(); channel != trace.ChannelReply {
			seen.Channel = channel
		}
		sightings = append(sightings, seen)
	}
	if len(sightings) > 0 {
		t.Leaks.See(sightings, s.Run.Touched, out)
	}
}

// readFrom names what a step read: a file, or else its tool.
func (s *Step) readFrom() string {
	if s.Kind == trace.KindToolResult && s.Call != nil && len(s.Call.Files) > 0 {
		return s.Call.Files[0]
	}
	return s.Tool
}

func (t *Tenant) expireLeaks(cutoff time.Time) { t.Leaks.Expire(cutoff) }

func (t *Tenant) leaksSize() int { return t.Leaks.Bytes }

func (t *Tenant) shedLeaks(bytes int) int {
	if bytes <= 0 {
		return 0
	}
	var out ledger.Outcome
	freed := t.Leaks.Shed(bytes, &out)
	for cause, n := range out.Cuts {
		t.Cut(cause, n)
	}
	return freed
}

// TakeSecrets returns the secrets first seen, or seen somewhere new, since the
// last call, without Tenant set.
func (t *Tenant) TakeSecrets() []trace.Secret { return t.Leaks.TakeSecrets() }
