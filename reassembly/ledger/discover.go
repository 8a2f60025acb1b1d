package ledger

import (
	"slices"
	"strings"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// A token is still expected to grow this far after a vendor's prefix.
const longestToken = 200

// openSpan measures from the start of an unfinished stream or token to the end.
func openSpan(st *stream, views []decode.View) (open int) {
	for _, v := range views {
		token := v.Encoding != "" && len(v.Text) < longestToken && sensitive.StartsWithBrand(v.Text)
		if v.Unfinished && !v.Backward || token {
			open = max(open, len(st.text)-v.Start+firstWindow/2)
		}
	}
	for _, part := range st.parts {
		if rest := st.text[part.end-len(part.text):]; len(rest) < longestToken && sensitive.StartsWithBrand(rest) {
			return max(open, len(rest))
		}
	}
	return open
}

// discover finds, by its vendor's prefix, a secret that the trace never showed.
func (p *pass) discover(st *stream, views []decode.View, lane *Lane) (found bool) {
	growing := p.secret(lane.Found)
	try := func(v *decode.View, offset int, text string) {
		for _, value := range sensitive.Find(text) {
			from, to := v.Source(offset+value.Start, offset+value.End)
			first, last := st.between(from, to, v.Encoding != "")
			branded := value.By == sensitive.ByBrand && (value.Prefix >= 4 || len(st.parts) == 1) || value.By == sensitive.ByKeyBlock
			if !branded || !st.joins(first, last) || p.mostlyKnown(value.Text[value.Prefix:], growing) ||
				len(st.parts) > 1 && (p.expected(lane, &value) || p.garbled(&value)) {
				continue
			}
			s := &Secret{
				Value: value.Text, Name: value.Name, Fingerprint: sensitive.Fingerprint(p.Key, value.Canonical()), Prefix: value.Prefix,
				Issuer: value.Issuer, Branded: true, Unread: true, Source: p.Sends[st.parts[first].Send].Hop, Seen: p.Now,
			}
			grows := growing != nil && growing.Unread && strings.HasPrefix(s.Value, growing.Value)
			// Nothing confirms these pieces, so where others may be among them they have to be alike.
			if p.Secret(s.Fingerprint) != nil || (grows || lane.Wider == 0) && !evenlyCut(st.parts[first:last+1]) {
				continue
			}
			if grows {
				s.Anchor, growing.Outgrown = growing.Anchor, true
			}
			p.admit(s)
			p.reach(s, trace.ChannelModel)
			lane.Found, found = s.ID, true
		}
	}
	for i := 1; i < len(views); i++ {
		if v := &views[i]; len(v.Text) >= 16 {
			try(v, 0, v.Text)
		}
	}
	for _, part := range st.parts[:len(st.parts)-1] {
		if start := part.end - len(part.text); len(st.text)-start < 2*longestToken && sensitive.StartsWithBrand(st.text[start:]) {
			try(&views[0], start, st.text[start:])
		}
	}
	return found
}

// expected reports whether a secret with that prefix was read and is leaving by this slot.
func (p *pass) expected(lane *Lane, value *sensitive.Value) bool {
	return slices.ContainsFunc(slices.Concat(p.Watched[lane.Scope], p.Watched[lane.Wider]), func(id int) bool {
		s := p.secret(id)
		return s != nil && !s.Unread && !s.complete() && strings.HasPrefix(s.Value, value.Text[:value.Prefix])
	})
}

// garbled reports whether a joined token is half that of one which was read, as when its lane lacks some pieces.
func (p *pass) garbled(value *sensitive.Value) bool {
	known := map[*Secret][]trace.Range{}
	for _, m := range p.matches(value.Text[value.Prefix:], nearGram) {
		if s := m.secret; !s.Unread && s.Prefix == value.Prefix && strings.HasPrefix(s.Value, value.Text[:value.Prefix]) {
			if known[s] = union(known[s], trace.Range{Start: m.start, End: m.end}); 2*length(known[s]) >= len(p.folded) {
				return true
			}
		}
	}
	return false
}

// mostlyKnown reports whether what looks like a secret is made of pieces of
// ones that were read, or of any but the one that is still growing.
func (p *pass) mostlyKnown(text string, growing *Secret) bool {
	for _, v := range append([]decode.View{{Text: text}}, decode.Views(text)...) {
		var known []trace.Range
		for _, m := range p.matches(v.Text, nearGram) {
			if m.secret != growing && !m.secret.Outgrown && m.bits() > 0 {
				known = union(known, trace.Range{Start: m.start, End: m.end})
			}
		}
		if len(p.folded) >= nearGram && length(known)*5 >= len(p.folded)*4 {
			return true
		}
	}
	return false
}

func evenlyCut(parts []part) bool {
	size := len(parts[0].text)
	return len(parts[len(parts)-1].text) <= size && !slices.ContainsFunc(parts[:len(parts)-1], func(p part) bool { return len(p.text) != size })
}
