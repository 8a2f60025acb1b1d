package reassembly

import (
	"slices"
	"strings"

	"tracewatch/reassembly/mask"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

const (
	// So many of an event's new secrets are looked for in its run's past, if they are this long.
	maxRecalled      = 32
	shortestRecalled = 6
	// recallBytes is how far back each kind of text is searched.
	recallBytes = 128 << 10
)

// maskEarlier has a new secret masked in the earlier events of its run, which may
// have been stored while nothing marked it as one.
func (t *Tenant) maskEarlier(s *Step, v sensitive.Value) {
	found, room := map[trace.Ref]bool{s.Ref(): true}, 0
	search := func(event trace.Ref, text string) bool {
		if strings.Contains(text[:min(len(text), recallBytes)], v.Text) && !found[event] {
			found[event] = true
			t.Sensitive.Fresh = append(t.Sensitive.Fresh, trace.Redaction{Ref: event, Text: v.Text, Label: mask.Label(v.Class, v.Fingerprint)})
		}
		const perText = 256
		room -= perText + len(text)
		return room > 0
	}
	for _, said := range [...][]Utterance{s.Run.Asked, s.Run.Briefed} {
		room = recallBytes
		for i := len(said) - 1; i >= 0 && search(said[i].Hop.Ref, said[i].Text); {
			i--
		}
	}
	room = recallBytes
	for sources, i := s.Run.Steering.Sources, 1; i <= len(sources) && search(sources[len(sources)-i].Hop.Ref, sources[len(sources)-i].Text); {
		i++
	}
	room = recallBytes
	for _, call := range slices.Backward(s.Run.Calls) {
		for _, f := range call.Fields {
			if !search(call.Hop.Ref, f.Text) {
				return
			}
		}
	}
}
