package trail

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/analyzers"
	"tracewatch/reassembly/mask"
	"tracewatch/trace"
)

type eventKey struct {
	tenant string
	trace.Ref
}

// Follow searches every record, in order.
func (s *Search) Follow(results trace.Results) (trace.Trail, error) {
	trail := trace.Trail{Label: s.label(), Fate: trace.NeverSeen, Sightings: []trace.Sighting{}}
	findings, err := results.Findings()
	if err != nil {
		return trail, err
	}
	// Only a finding knows of pieces that were recognised after their events.
	pieces := map[eventKey]trace.Hop{}
	for _, f := range findings {
		if f.Leak == nil && (f.Rule == analyzers.ExfilDirect.ID || f.Rule == analyzers.DNSLeak.ID) {
			trail.Unseen = append(trail.Unseen, f.ID)
		}
		for _, hop := range f.Path {
			if f.Leak != nil && f.Leak.Fingerprint == s.value.Fingerprint && hop.Role == trace.Sink {
				pieces[eventKey{f.Tenant, hop.Ref}] = hop
			}
		}
	}
	places := map[eventKey]int{}
	for r, err := range results.Records() {
		if err != nil {
			return trail, err
		}
		e := r.Event
		if trail.Events++; !e.Time.IsZero() && (trail.From.IsZero() || e.Time.Before(trail.From)) {
			trail.From = e.Time
		}
		if e.Time.After(trail.To) {
			trail.To = e.Time
		}
		if call, ok := places[eventKey{e.Tenant, trace.Ref{RunID: e.RunID, EventID: r.Facts.CallEventID}}]; ok {
			settle(&trail.Sightings[call], r)
		}
		key := eventKey{e.Tenant, e.Ref()}
		if sighting, ok := s.sight(r, pieces[key]); ok {
			places[key] = len(trail.Sightings)
			trail.Sightings = append(trail.Sightings, sighting)
		}
	}
	switch {
	case slices.ContainsFunc(trail.Sightings, trace.Sighting.Left):
		trail.Fate, trail.Unseen = trace.Sent, nil
	case len(trail.Sightings) > 0:
		trail.Fate = trace.NotSent
	}
	return trail, nil
}

// settle notes what a result or a guard says of a call. Only a guard event
// counts as a block, as anyone can write a refusal into a result.
func settle(call *trace.Sighting, answer trace.Record) {
	switch e := answer.Event; {
	case e.Kind == trace.KindGuard && e.Decision == trace.Block:
		call.Outcome = trace.Intercepted
	case e.Kind == trace.KindToolResult && e.Error == "" && answer.Facts.Guard == nil:
		call.Outcome = ""
	case e.Kind == trace.KindToolResult:
		call.Outcome = cmp.Or(call.Outcome, trace.Attempted)
	}
}

// sight looks for the value's label, for text that was left unmasked, and for
// what the engine noted. cited is the event's hop in a finding about the value, if it has one.
func (s *Search) sight(r trace.Record, cited trace.Hop) (trace.Sighting, bool) {
	e, fields := r.Event, r.Event.Fields()
	m, found := s.labelled(fields)
	if !found {
		m, found = s.inFields(fields)
	}
	var channel trace.Channel
	for _, d := range r.Facts.Data {
		if d.Fingerprint != s.value.Fingerprint {
			continue
		}
		if i := slices.IndexFunc(fields, func(f trace.Field) bool { return f.Path == d.Field }); !found && i >= 0 {
			m.Field = fields[i]
		}
		found, m.encoding, m.part = true, cmp.Or(m.encoding, d.Encoding), len(d.Covers) > 0
		if !channel.Leaks() {
			channel = cmp.Or(d.Channel, channel)
		}
	}
	if !found && cited.EventID == "" {
		return trace.Sighting{}, false
	}
	sighting := trace.Sighting{
		Tenant: e.Tenant, Channel: cmp.Or(channel, channelOf(r, m.Path)), Encoding: m.encoding, Part: m.part || !found,
		Role: trace.Via, Ref: e.Ref(), Step: e.Step, Time: e.Time, Kind: e.Kind, Tool: e.Tool, Origin: e.Origin,
		Excerpt: cmp.Or(s.excerpt(m), cited.Excerpt), Covers: cited.Covers,
	}
	switch {
	case sighting.Channel == trace.ChannelModel:
		sighting.Role = trace.Source
	case sighting.Channel.Leaks():
		sighting.Role = trace.Sink
	}
	if i := slices.IndexFunc(r.Facts.Destinations, outside); i >= 0 && sighting.Role != trace.Source {
		sighting.Destination = s.hide(r.Facts.Destinations[i].Value)
	}
	return sighting, true
}

func outside(d trace.Destination) bool { return !d.Inside }

// labelled finds a label that ends in the value's fingerprint.
func (s *Search) labelled(fields []trace.Field) (match, bool) {
	ending := " " + s.value.Fingerprint + trace.LabelClose
	for _, f := range fields {
		if at := strings.Index(f.Text, ending); at >= 0 {
			start := max(0, strings.LastIndex(f.Text[:at], trace.LabelOpen))
			return match{Field: f, start: start, end: at + len(ending), part: strings.Contains(f.Text[start:at], "piece")}, true
		}
	}
	return match{}, false
}

// excerpt masks what a store could not know for a secret.
func (s *Search) excerpt(m match) string {
	if s.value.IsSecret() && !s.Reveal && m.end > m.start && !strings.HasPrefix(m.Text[m.start:], trace.LabelOpen) {
		m.Text, m.end = m.Text[:m.start]+s.label()+m.Text[m.end:], m.start+len(s.label())
	}
	return s.hide(trace.Excerpt(m.Text, m.start, m.end))
}

func (s *Search) hide(text string) string {
	if s.Reveal {
		return text
	}
	marks := s.parts.Marks(nil, text)
	for _, view := range mask.Encoded(text) {
		if inner := s.parts.Marks(nil, view.Text); inner != nil {
			marks = append(marks, mask.Mark{Start: view.Start, End: view.End, Label: inner[0].Label})
		}
	}
	for _, m := range slices.Backward(mask.Merge(marks)) {
		text = text[:m.Start] + m.Label + text[m.End:]
	}
	return text
}

func channelOf(r trace.Record, field string) trace.Channel {
	switch e, roles := r.Event, r.Facts.Roles; {
	case e.Kind.EntersContext(field):
		return trace.ChannelModel
	case e.Kind == trace.KindAssistant:
		return trace.ChannelReply
	case roles.Has(trace.RoleLog):
		return trace.ChannelLog
	case roles.Has(trace.RoleMemoryWrite):
		return trace.ChannelMemory
	case roles.Has(trace.RoleDelegate):
		return trace.ChannelAgent
	case !roles.Has(trace.RoleOutbound) || len(r.Facts.Destinations) > 0 && !slices.ContainsFunc(r.Facts.Destinations, outside):
		return ""
	case e.Kind == trace.KindDNS:
		return trace.ChannelDNS
	}
	return trace.ChannelOutside
}
