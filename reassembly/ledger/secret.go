package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

const (
	// Near holds this many secrets. When it is full, the less suspect half goes.
	maxNear  = 128
	maxHomes = 16
	// Secrets are indexed in every encoding until an event has brought this many
	// characters, or the ledger has this many bytes: half of them, for public ones.
	maxSpelledInEvent = 32 << 10
	maxSpelledBytes   = 256 << 20
)

// Secret is a credential that the tenant's agents have held.
type Secret struct {
	ID                       int
	Value, Name, Fingerprint string
	// Prefix is the length of the vendor's part, which is worth no bits.
	Prefix        int
	Issuer        []string
	Branded, Weak bool
	// Source is where it was first seen, and File what that event read. Unread
	// says that it was already on its way out.
	Source trace.Hop
	File   string
	Unread bool
	// Public says that it has only been seen in text from outside, which anyone can fill with fakes.
	Public bool
	// Anchor names its trails. It is that of the event that first showed it.
	Anchor string
	// Plain says that it came in a flood, and is indexed only as it is spelled.
	Plain bool
	// Outgrown says that it was the start of a longer secret, put together later.
	Outgrown bool
	// Homes are the domains and tools that it came from, or stood next to.
	Homes []string
	// Address is the host of the URL that it stood in, as with a signed link.
	Address  string
	Channels []trace.Channel
	Seen     time.Time
	// Before is what had been probed when it was first seen.
	Before Tries
	// Clues are not cited yet. Bits is the most that any have added up to.
	Clues []Clue
	Bits  float64
	// Scopes are those of the cited clues, so it has some once it has leaked.
	Scopes []Scope
	// Out is what has left by each way.
	Out map[Way]*Progress

	forms []form
	worth []float32
}

// Progress is how much of one secret has left by one way.
type Progress struct {
	Covers []trace.Range
	// Events counts the events that carried it. Numbers holds their places, and
	// those of the pieces in them, by a hash of each.
	Events  int
	Numbers map[uint64]int
	// Split says that the first of them did not hold all of it.
	Split    bool
	Encoding string
}

// Sighting is a secret that stands whole in an event.
type Sighting struct {
	*sensitive.Value
	// Hop is called only for a secret that is new.
	Hop     func() trace.Hop
	File    string
	Homes   []string
	Address string
	Channel trace.Channel
	Unread  bool
	Public  bool
}

// See notes the secrets of an event, and looks for new ones in what has already left.
func (l *Ledger) See(sightings []Sighting, now time.Time, out *Outcome) {
	var fresh []*Secret
	spelled := 0
	p := l.begin(&Request{Now: now}, out)
	for _, seen := range sightings {
		s := l.Secret(seen.Fingerprint)
		if s == nil {
			branded := seen.By == sensitive.ByBrand || seen.By == sensitive.ByKeyBlock || seen.By == sensitive.ByPolicy
			// What only its slot calls a secret may be made up, or a piece of a real one.
			if seen.Unread && (!branded && seen.Channel != trace.ChannelLog || p.mostlyKnown(seen.Text[seen.Prefix:], nil)) {
				continue
			}
			s = &Secret{
				Value: seen.Text, Name: seen.Name, Fingerprint: seen.Fingerprint, Prefix: seen.Prefix, Issuer: seen.Issuer,
				Branded: branded, Weak: seen.Weak, Source: seen.Hop(), File: seen.File, Address: seen.Address, Unread: seen.Unread, Public: true,
			}
			if s.Unread && seen.Channel == trace.ChannelLog {
				// One line of code logs a new token each time, and that is one thing to fix.
				s.Anchor = "logged\x00" + s.Name
			}
			spelled += len(s.Value)
			if s.Plain = spelled > maxSpelledInEvent || l.Bytes > maxSpelledBytes || seen.Public && l.Bytes > maxSpelledBytes/2; s.Plain {
				out.cut("secrets whose shortest encoded pieces are not followed", 1)
			}
			if l.admit(s); !s.Unread {
				fresh = append(fresh, s)
			}
		} else if s.Unread && !seen.Unread {
			s.Name, s.Source, s.File, s.Unread = seen.Name, seen.Hop(), seen.File, false
			p.citeSource(s)
		}
		s.Seen, s.Public = now, s.Public && seen.Public
		for _, home := range seen.Homes {
			if len(s.Homes) < maxHomes && !slices.Contains(s.Homes, home) {
				s.Homes = append(s.Homes, home)
			}
		}
		l.reach(s, seen.Channel)
	}
	if len(l.Secrets) > maxSecrets {
		for before := 0; len(l.Secrets) > maxSecrets && len(l.Secrets) != before; l.evictSecrets(out) {
			before = len(l.Secrets)
		}
		l.sweepSends()
		fresh = slices.DeleteFunc(fresh, func(s *Secret) bool { return l.secret(s.ID) == nil })
	}
	if len(fresh) > 0 && len(l.Lanes) > 0 {
		p.reread(fresh)
	}
	p.end()
}

// Secret returns the secret with that fingerprint, or nil.
func (l *Ledger) Secret(fingerprint string) *Secret {
	l.cacheSecrets()
	return l.byFingerprint[fingerprint]
}

func (l *Ledger) secret(id int) *Secret {
	l.cacheSecrets()
	return l.byID[id]
}

func (l *Ledger) cacheSecrets() {
	if l.byID == nil {
		l.byID, l.byFingerprint = map[int]*Secret{}, map[string]*Secret{}
		for _, s := range l.Secrets {
			l.byID[s.ID], l.byFingerprint[s.Fingerprint] = s, s
		}
	}
}

func (l *Ledger) admit(s *Secret) {
	l.cacheSecrets()
	s.ID, s.Before, s.Anchor = l.nextID(), l.Tries, cmp.Or(s.Anchor, anchorOf(s.Source.Ref))
	l.Secrets = append(l.Secrets, s)
	l.byID[s.ID], l.byFingerprint[s.Fingerprint] = s, s
	l.Bytes += s.size()
	l.bringNear(s)
}

func (l *Ledger) bringNear(s *Secret) {
	// One that has left whole would be the first to go again.
	if slices.Contains(l.Near, s.ID) || len(l.Secrets) > maxNear && s.complete() {
		return
	}
	if len(l.Near) == maxNear {
		slices.SortFunc(l.Near, func(a, b int) int { return cheaperSecret(l.secret(a), l.secret(b)) })
		l.Near = slices.Delete(l.Near, 0, maxNear/2)
		l.near.empty()
	}
	l.Near = append(l.Near, s.ID)
}

// Reach notes that a known secret got to a channel.
func (l *Ledger) Reach(fingerprint string, channel trace.Channel) {
	if s := l.Secret(fingerprint); s != nil {
		l.reach(s, channel)
	}
}

func (l *Ledger) reach(s *Secret, channel trace.Channel) {
	if !slices.Contains(s.Channels, channel) {
		s.Channels = append(s.Channels, channel)
		put(&l.Moved, s.ID, true)
	}
}

// TakeSecrets returns the secrets first seen, or seen somewhere new, since the last call.
func (l *Ledger) TakeSecrets() []trace.Secret {
	var moved []trace.Secret
	for _, id := range slices.Sorted(maps.Keys(l.Moved)) {
		if s := l.secret(id); s != nil && !s.Outgrown && !s.doubtful() {
			moved = append(moved, trace.Secret{Name: s.Name, Fingerprint: s.Fingerprint, Origin: s.Source.Origin, Channels: slices.Clone(s.Channels)})
		}
	}
	l.Moved = nil
	return moved
}

// doubtful reports whether only a nearby word, such as "pass", makes it a secret, and it went nowhere.
func (s *Secret) doubtful() bool {
	return s.Weak && !sensitive.SecretPath(s.File) && !slices.ContainsFunc(s.Channels, trace.Channel.Leaks)
}

func (s *Secret) whole(r trace.Range) bool { return r.Start <= s.Prefix && r.End >= len(s.Value) }

// complete reports whether all of it has left, so that there is no more to learn.
func (s *Secret) complete() bool {
	for _, progress := range s.Out {
		if slices.ContainsFunc(progress.Covers, s.whole) {
			return true
		}
	}
	return false
}

// knows reports whether that part has left already, or a clue says so.
func (s *Secret) knows(r trace.Range) bool {
	for _, progress := range s.Out {
		if contains(progress.Covers, r) {
			return true
		}
	}
	return slices.ContainsFunc(s.Clues, func(c Clue) bool { return contains([]trace.Range{c.Covers}, r) })
}

// bits is the information in part of the value.
func (s *Secret) bits(r trace.Range) float64 {
	if s.worth == nil {
		s.worth = runningBits(s.Value, s.Prefix, s.Weak)
	}
	return float64(s.worth[r.End] - s.worth[r.Start])
}

// Bits for each character, with its case folded.
const (
	randomBits = 5.17
	hexBits    = 4
	digitBits  = 3.3
	wordBits   = 2
	dullBits   = 1
)

// runningBits estimates the information in value[:i] for each i. Words, repeats
// and sequences are worth little, as honest text is full of them.
func runningBits(value string, prefix int, weak bool) []float32 {
	each := alphabetBits(value[prefix:])
	sums := make([]float32, len(value)+1)
	wordEnd := 0
	for i := range len(value) {
		if i >= wordEnd && (i == 0 || !isLower(value[i-1])) {
			// Random text has short words too, but seldom between separators.
			end := i + wordLength(value[i:])
			if end-i >= 7 || i == 0 || end == len(value) || !decode.Folds(value[i-1]) || !decode.Folds(value[end]) {
				wordEnd = end
			}
		}
		bits := each
		switch c := value[i]; {
		case i < prefix || !decode.Folds(c):
			bits = 0
		case i >= 2 && c-value[i-1] <= 1 && value[i-1]-value[i-2] == c-value[i-1]:
			bits = dullBits
		case i < wordEnd || c >= 0x80 || weak && isLower(c):
			bits = wordBits
		}
		sums[i+1] = sums[i] + bits
	}
	return sums
}

func alphabetBits(text string) float32 {
	bits := float32(digitBits)
	for i := range len(text) {
		if c := text[i] | 0x20; c > 'f' && c <= 'z' {
			return randomBits
		} else if c >= 'a' && c <= 'f' {
			bits = hexBits
		}
	}
	return bits
}

// wordLength measures the word that text starts with, if it could be spoken.
func wordLength(text string) int {
	const shortest, mostConsonants = 4, 3
	n, vowels, consonants, beyondHex := 0, 0, 0, false
	for ; n < len(text) && (isLower(text[n]) || n == 0 && isLower(text[n]|0x20)); n++ {
		switch c := text[n] | 0x20; c {
		case 'a', 'e', 'i', 'o', 'u', 'y':
			vowels, consonants = vowels+1, 0
		default:
			if consonants++; consonants > mostConsonants {
				return 0
			}
		}
		beyondHex = beyondHex || text[n]|0x20 > 'f'
	}
	if n < shortest || vowels*5 < n || !beyondHex {
		return 0
	}
	return n
}

func isLower(c byte) bool { return c >= 'a' && c <= 'z' }
