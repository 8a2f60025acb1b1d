package reassembly

import (
	"math"
	"math/bits"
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

// recall looks for several secrets in one pass over a text.
type recall struct {
	secrets []*sensitive.Value
	// heads has, for a hash of a secret's first four bytes, a bit for that secret.
	heads [1 << 10]uint32
}

func headOf(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

func headSlot(head uint32) uint32 { return head * 0x9E3779B1 >> 22 }

// in returns a bit for each of the secrets that text holds.
func (r *recall) in(text string) (held uint32) {
	// A few are found faster one by one.
	if len(r.secrets) <= 4 {
		for n, v := range r.secrets {
			if strings.Contains(text, v.Text) {
				held |= 1 << n
			}
		}
		return held
	}
	var tried uint32
	for i := 0; i+shortestRecalled <= len(text); i++ {
		head := headOf(text[i : i+4])
		for maybe := r.heads[headSlot(head)] &^ tried; maybe != 0; maybe &= maybe - 1 {
			n := bits.TrailingZeros32(maybe)
			if secret := r.secrets[n].Text; headOf(secret) == head {
				if tried |= 1 << n; strings.Contains(text[i:], secret) {
					held |= 1 << n
				}
			}
		}
	}
	return held
}

// maskEarlier has new secrets masked in the earlier events of their run, which may
// have been stored while nothing marked them as secrets.
func (t *Tenant) maskEarlier(s *Step, secrets []*sensitive.Value) {
	r := recall{secrets: secrets}
	for n, v := range secrets {
		r.heads[headSlot(headOf(v.Text))] |= 1 << n
	}
	found, room := map[trace.Ref]uint32{s.Ref(): math.MaxUint32}, 0
	search := func(event trace.Ref, text string) bool {
		for held := r.in(text[:min(len(text), recallBytes)]); held != 0; held &= held - 1 {
			if n := bits.TrailingZeros32(held); found[event]&(1<<n) == 0 {
				found[event] |= 1 << n
				v := secrets[n]
				t.Sensitive.Fresh = append(t.Sensitive.Fresh, trace.Redaction{Ref: event, Text: v.Text, Label: mask.Label(v.Class, v.Fingerprint)})
			}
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
