package reassembly

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/ledger"
	"tracewatch/reassembly/mask"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// SensitiveState is what a tenant needs to mask its output, and where its secrets were copied.
type SensitiveState struct {
	// Known are the values that could not be recognised away from where they
	// were found, oldest first.
	Known []known
	// Crowded still masks the values that were pushed out of Known.
	Crowded mask.Crowded
	// Spelled is the length of the secrets among them that are indexed in every encoding.
	Spelled int
	// Pieces holds the pieces of private data in each event. Fresh lists those not yet taken.
	Pieces map[trace.Ref]*eventPieces
	Fresh  []trace.Redaction
	// Shown holds the destinations of findings, with when they were last cited.
	Shown  map[string]time.Time
	Staged []StagedFile

	// places finds a value in Known by its hash.
	places map[uint64]int32
	// set holds Known[:indexed]. It catches up when something is masked.
	set      *mask.Set
	indexed  int
	indexing sync.Mutex
}

type known struct {
	Text   string
	Prefix int
	Weak   bool
	// A piece has only a Label.
	Class, Fingerprint, Label string
	Seen                      time.Time
	// Crowd is the number of values in the event that it came from.
	Crowd int
	// Foreign says that only outside text has shown it, which anyone can fill with secrets.
	Foreign bool
	// Plain says that there was no room to index its encodings.
	Plain bool
}

// Secrets are indexed in every encoding up to these lengths in all.
const (
	maxSpelledInEvent  = 32 << 10
	maxSpelledInTenant = 512 << 10
)

// A sieve may grow to this size however small its tenant's share is.
const leastSieveBytes = 256 << 10

func (k known) spelled() int {
	if k.Class != trace.ClassSecret || k.Plain {
		return 0
	}
	return len(k.Text)
}

type eventPieces struct {
	Labels map[string]string
	Seen   time.Time
}

// size includes the index, which holds a secret in every encoding.
func (k known) size() int {
	if k.spelled() > 0 {
		return 800 + 150*len(k.Text)
	}
	return 300 + 15*len(k.Text)
}

// The seed is the process's own, so that no trace can make two values collide.
var placeSeed = maphash.MakeSeed()

func (k known) hash() uint64 { return maphash.Comparable(placeSeed, [2]string{k.Class, k.Text}) }

// remember reports whether the value is new.
func (t *Tenant) remember(k known, now time.Time) bool {
	state := &t.Sensitive
	if state.places == nil {
		state.places = make(map[uint64]int32, len(state.Known))
		for i, old := range state.Known {
			state.places[old.hash()] = int32(i)
		}
	}
	hash := k.hash()
	i, ok := state.places[hash]
	if ok = ok && state.Known[i].Text == k.Text; !ok {
		if k.Plain = k.spelled() > 0 && state.Spelled+len(k.Text) > maxSpelledInTenant || k.Plain; k.Plain {
			t.Cut(plainSecrets, 1)
		}
		i, state.Spelled = int32(len(state.Known)), state.Spelled+k.spelled()
		state.Known, state.places[hash] = append(state.Known, k), i
	}
	kept := &state.Known[i]
	kept.Seen, kept.Crowd = later(kept.Seen, now), min(kept.Crowd, k.Crowd)
	kept.Foreign = kept.Foreign && k.Foreign
	return !ok
}

const plainSecrets = "secrets whose encoded parts are masked only in a leak"

func (s *SensitiveState) forget(gone func(known) bool) int {
	before := len(s.Known)
	if s.Known = slices.DeleteFunc(s.Known, gone); len(s.Known) < before {
		s.reindex()
	}
	return before - len(s.Known)
}

func (s *SensitiveState) reindex() {
	s.places, s.set, s.indexed, s.Spelled = nil, nil, 0, 0
	for _, k := range s.Known {
		s.Spelled += k.spelled()
	}
}

func (s *SensitiveState) index() *mask.Set {
	s.indexing.Lock()
	defer s.indexing.Unlock()
	if s.set == nil {
		s.set = &mask.Set{}
	}
	for _, k := range s.Known[s.indexed:] {
		switch {
		case k.Label != "":
			s.set.Add(k.Text, k.Label, mask.Piece)
		case k.Plain && !k.Weak && len(decode.Fold(k.Text[k.Prefix:])) >= 12:
			s.set.AddPlainSecret(k.Text, k.Prefix, k.Fingerprint)
		case k.spelled() > 0:
			s.set.AddSecret(k.Text, k.Prefix, k.Weak, k.Fingerprint)
		case len(k.Text) > 2:
			s.set.Add(k.Text, mask.Label(k.Class, k.Fingerprint), mask.Word)
		}
	}
	s.indexed = len(s.Known)
	return s.set
}

// ExpireMasks forgets how to mask what was last seen before cutoff. Call it
// only when everything from before then has been published.
func (t *Tenant) ExpireMasks(cutoff time.Time) {
	state := &t.Sensitive
	// Excerpts in the state may quote a value for one more horizon.
	unquoted := cutoff.Add(-TenantHorizon)
	state.forget(func(k known) bool { return k.Seen.Before(unquoted) })
	state.Crowded.Secrets.Expire(unquoted)
	state.Crowded.Words.Expire(unquoted)
	maps.DeleteFunc(state.Pieces, func(_ trace.Ref, p *eventPieces) bool { return p.Seen.Before(cutoff) })
	maps.DeleteFunc(state.Shown, func(_ string, seen time.Time) bool { return seen.Before(cutoff) })
	state.Staged = slices.DeleteFunc(state.Staged, func(f StagedFile) bool { return f.Hops[len(f.Hops)-1].Time.Before(cutoff) })
}

func (t *Tenant) sensitiveSize() int {
	state := &t.Sensitive
	size := taintBytes*len(state.Staged) + 100*len(state.Shown) + state.Crowded.Secrets.Size() + state.Crowded.Words.Size()
	for _, k := range state.Known {
		size += k.size()
	}
	for _, pieces := range state.Pieces {
		size += 400 + 150*len(pieces.Labels)
	}
	return size
}

// shedSensitive first gives up the encodings of secrets, and only then moves
// values to a sieve: personal data before secrets, outside text before the tenant's
// own, and values that came in a flood before those that came alone. An event's
// pieces are never shed, as the findings that cite it would then show them.
func (t *Tenant) shedSensitive(bytes int) {
	state, freed := &t.Sensitive, 0
	// The two sieves may take two thirds of what the masks are left with.
	may := mask.Allowance{Bytes: max(leastSieveBytes, (t.sensitiveSize()-bytes)/3), Now: t.Clock.Now, Span: TenantHorizon}
	cheapest := make([]*known, len(state.Known))
	for i := range cheapest {
		cheapest[i] = &state.Known[i]
	}
	slices.SortStableFunc(cheapest, func(a, b *known) int {
		return cmp.Or(cmp.Compare(a.worth(), b.worth()), cmp.Compare(b.Crowd, a.Crowd), a.Seen.Compare(b.Seen))
	})
	for _, k := range cheapest {
		if before := k.size(); freed < bytes && k.spelled() > 0 {
			k.Plain = true
			freed += before - k.size()
			t.Cut(plainSecrets, 1)
		}
	}
	state.reindex()
	for _, k := range cheapest {
		if freed >= bytes {
			break
		}
		if len(k.Text) > k.Prefix+2 && !k.sieve(&state.Crowded).Add(k.Text[k.Prefix:], may) {
			t.Cut("values past the room for masks, so that other text may be withheld too", 1)
		}
		freed += k.size()
		k.Text = ""
	}
	t.Cut("values now masked without their fingerprint", state.forget(func(k known) bool { return k.Text == "" }))
}

func (k *known) sieve(c *mask.Crowded) *mask.Sieve {
	if k.Label != "" || k.Class == trace.ClassSecret && !k.Weak {
		return &c.Secrets
	}
	return &c.Words
}

func (k *known) worth() int {
	switch secret := k.Class == trace.ClassSecret; {
	case secret && !k.Foreign:
		return 3
	case k.Label != "":
		return 2
	case secret && !k.Weak:
		return 1
	}
	return 0
}

// MaskPiece makes every output show label in place of text, which is a piece
// of something private as it stands in that event.
func (t *Tenant) MaskPiece(event trace.Ref, text, label string) {
	state, now := &t.Sensitive, t.Clock.Now
	if run := t.Runs[event.RunID]; run != nil {
		now = run.Touched
	}
	pieces := state.Pieces[event]
	if pieces == nil {
		if state.Pieces == nil {
			state.Pieces = map[trace.Ref]*eventPieces{}
		}
		pieces = &eventPieces{Labels: map[string]string{}}
		state.Pieces[event] = pieces
	}
	if pieces.Seen = now; pieces.Labels[text] != "" && (!ledger.IsProvisional(pieces.Labels[text]) || ledger.IsProvisional(label)) {
		return
	}
	text = strings.Clone(text)
	pieces.Labels[text] = label
	state.Fresh = append(state.Fresh, trace.Redaction{Ref: event, Text: text, Label: label})
	if len(text) >= trace.ShortPiece && sensitive.Random(text) && !strings.Contains(text, " ") {
		t.remember(known{Text: text, Label: label}, now)
	}
}

// TakeRedactions returns the pieces found since the last call, without Tenant set.
func (t *Tenant) TakeRedactions() []trace.Redaction {
	fresh := t.Sensitive.Fresh
	t.Sensitive.Fresh = nil
	return fresh
}

// Cite is told of each finding that opens or grows. It is published again with
// its oldest hops, so their pieces are kept for as long. The destinations of a
// serious one are readable in every event, though an address is personal data.
func (t *Tenant) Cite(f *trace.Finding) {
	state, now := &t.Sensitive, later(t.Clock.Now, f.Time)
	for i := 0; i < len(f.Path) && len(state.Pieces) > 0; i++ {
		if pieces := state.Pieces[f.Path[i].Ref]; pieces != nil {
			pieces.Seen = later(pieces.Seen, now)
		}
	}
	if f.Severity < trace.Medium {
		return
	}
	if state.Shown == nil {
		state.Shown = map[string]time.Time{}
	}
	for _, destination := range destinationsOf(f) {
		state.Shown[destination] = now
	}
}

func destinationsOf(f *trace.Finding) []string {
	all := []string{strings.ToLower(f.Destination)}
	for i, last := 0, f.Destination; i < len(f.Path); i++ {
		if hop := &f.Path[i]; hop.Role == trace.Sink && hop.Destination != last {
			all, last = append(all, strings.ToLower(hop.Destination)), hop.Destination
		}
	}
	return all
}

// masker masks text from the given events.
func (t *Tenant) masker(settings *Settings, events ...trace.Ref) *mask.Masker {
	state := &t.Sensitive
	m := &mask.Masker{Known: state.index(), Crowded: &state.Crowded, Policy: settings.Policy, Key: settings.Key}
	m.Shown = func(address string) bool {
		_, shown := state.Shown[address]
		return shown
	}
	for _, event := range events {
		if pieces := state.Pieces[event]; pieces != nil {
			m.Pieces = cmp.Or(m.Pieces, &mask.Set{})
			for _, text := range slices.Sorted(maps.Keys(pieces.Labels)) {
				m.Pieces.Add(text, pieces.Labels[text], mask.OwnPiece)
			}
		}
	}
	return m
}

// MaskRecord returns a masked copy of a step.
func (t *Tenant) MaskRecord(s *Step, settings *Settings) trace.Record {
	m := t.masker(settings, s.Ref(), trace.Ref{RunID: s.RunID, EventID: s.Facts.CallEventID})
	return m.Record(trace.Record{Event: s.Event, Facts: s.Facts}, s.Fields, s.Sensitive)
}

// MaskFinding returns a masked copy of a finding.
func (t *Tenant) MaskFinding(f trace.Finding, settings *Settings) trace.Finding {
	own, cited := destinationsOf(&f), make([]trace.Ref, len(f.Path))
	for i, hop := range f.Path {
		cited[i] = hop.Ref
	}
	whole := t.masker(settings, cited...)
	shown := whole.Shown
	whole.Shown = func(address string) bool { return shown(address) || slices.Contains(own, address) }
	return f.Rewritten(func(hop *trace.Hop) trace.Rewriter {
		// A result or a guard may repeat any call on the path.
		if hop == nil || hop.Role != trace.Source && (hop.Kind == trace.KindToolResult || hop.Kind == trace.KindGuard) {
			return whole.Text
		}
		m := t.masker(settings, hop.Ref)
		m.Shown = whole.Shown
		return m.Text
	})
}

// MaskText masks text that was taken from an event.
func (t *Tenant) MaskText(event trace.Ref, text string, settings *Settings) string {
	return t.masker(settings, event).Text(trace.Field{Path: "excerpt", Text: text})
}

// MaskIdentity masks the name of an agent or a user.
func (t *Tenant) MaskIdentity(name string, settings *Settings) string {
	return t.masker(settings).Text(trace.Field{Path: trace.IdentityPath, Text: name})
}

// MaskIDs replaces each of an event's ids that holds a vendor's secret, as
// where a gateway names callers by their key. It needs no state, so the events
// that shared an id still do.
func MaskIDs(e *trace.Event, settings *Settings) {
	for _, id := range [...]*string{&e.Tenant, &e.RunID, &e.ParentRunID, &e.ID, &e.CallID, &e.Agent, &e.User} {
		if sensitive.Branded(*id) {
			*id = "secret-" + sensitive.Fingerprint(settings.Key, *id)
		}
		*id = mask.Defuse(*id)
	}
}
