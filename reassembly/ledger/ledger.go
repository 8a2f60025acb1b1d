// Package ledger matches what a tenant's agents read against what they send.
//
// Each atom that leaves is probed by itself, raw and decoded, against an index
// of the secrets and documents that were read. It is also appended to lanes,
// one for each destination and slot, which are decoded and probed as streams.
// A match is a clue. Clues are weighed in bits against the chances that they
// had to occur, and those that add up make a trail.
package ledger

import (
	"sync"
	"time"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/atoms"
	"tracewatch/reassembly/decode"
	"tracewatch/trace"
)

// Ledger is one tenant's state. Its zero value is empty.
type Ledger struct {
	// Secrets are in the order of their ids. Near lists those that are matched
	// on the shortest pieces.
	Secrets []*Secret
	Near    []int
	// Watched lists, for a scope, the secrets that have leaked through it.
	Watched map[Scope][]int
	Library Library
	Records Records
	Tallies map[string]*Tally
	Lanes   []*Lane
	Tunnels map[string]*Tunnel
	Trails  map[string]*Trail
	// Sends holds the requests that lanes, clues and tallies refer to.
	Sends map[int]*Send
	// Tries counts everything that was probed.
	Tries  Tries
	LastID int
	// Kept is the number of sends after the last sweep, and Bytes the size of it all.
	Kept, Bytes int
	// Rereading is the work, in pieces, that new secrets have spent on old lanes.
	Rereading int
	// Expired is the last cutoff, as expiry is looked at once a day.
	Expired time.Time
	// Moved holds the secrets whose channels have changed since TakeSecrets.
	Moved map[int]bool

	byFingerprint map[string]*Secret
	byID          map[int]*Secret
	byScope       map[Scope]*Lane
	near, far     *index
}

// scratch is the memory that a pass works in, and hands on to the next.
type scratch struct {
	folded    []byte
	sequences []sequence
	// These are of the one stream that is being read.
	stream stream
	parts  []part
	views  []decode.View
	// piece is the parcel in hand.
	piece Piece
	// sends holds the ids of this event's sends.
	sends []int
}

// Way is a kind of exit. What leaves by two ways makes two trails.
type Way uint8

// The ways out.
const (
	Outside Way = iota
	DNS
	Log
	Reply
	// SignIn is a secret used as a credential where nothing says that it belongs.
	SignIn
)

// Exit is where an atom goes.
type Exit struct {
	Way     Way
	Channel trace.Channel
	// To is a registrable domain, an address or a tool.
	To string
	// Open says that To is a web host, rather than a person or a tool.
	Open bool
}

// Send is the part of an event that goes to one exit.
type Send struct {
	Hop trace.Hop
	Exit

	// wanted marks it during a sweep.
	wanted bool
}

// Parcel is an atom on its way out.
type Parcel struct {
	atoms.Atom
	Exit
	// Quote is the text that holds it, if that is short enough to show.
	Quote string
}

// Judge says what the run's context allows.
type Judge interface {
	// Secret returns the exit that a secret really takes, and false if it is
	// where it belongs. Whole says that the parcel is all of it.
	Secret(secret *Secret, p *Parcel, whole bool) (Exit, bool)
	// Wanted reports whether documents and records may go there. Covert says
	// that they are encoded.
	Wanted(to Exit, covert bool) bool
}

// Request is one event with the atoms that it sends.
type Request struct {
	Hop      trace.Hop
	Now      time.Time
	Parcels  []Parcel
	Counters []atoms.Counter
	// Sender groups the requests of one agent and user.
	Sender string
	Desk   *Desk
	Judge  Judge
	// Key keys fingerprints.
	Key      []byte
	Patterns []policy.Pattern
	// DNSBits and LogRecords are the budgets.
	DNSBits, LogRecords int
}

// Outcome is what the ledger learned from one event.
type Outcome struct {
	// Carried is the private data in the event itself.
	Carried []Carried
	// Masks may be for earlier events too.
	Masks []Mask
	Flows []*Flow
	Cuts  map[string]int
}

// Carried is private data, with the text that holds it.
type Carried struct {
	trace.Datum
	Literal string
	From    *trace.Place
}

// Mask is text of an event that no output may show.
type Mask struct {
	Event       trace.Ref
	Text, Label string
}

func (o *Outcome) cut(cause string, n int) {
	if o.Cuts == nil {
		o.Cuts = map[string]int{}
	}
	o.Cuts[cause] += n
}

// pass is the ledger at work on one event.
type pass struct {
	*Ledger
	*Request
	*Outcome
	scratch
	// parcel is the one in hand. It is nil while old lanes are read again for
	// the secrets in fresh.
	parcel *Parcel
	fresh  *index
	probed probes
	// weighed counts the clues that joined several pieces.
	weighed int
	// moving lists the secrets of which this event has shown more to have left.
	moving []movement
}

var passes = sync.Pool{New: func() any { return new(pass) }}

func (l *Ledger) begin(r *Request, out *Outcome) *pass {
	p := passes.Get().(*pass)
	p.Ledger, p.Request, p.Outcome = l, r, out
	return p
}

// end completes the event's flows.
func (p *pass) end() {
	p.closeFlows()
	*p = pass{folded: p.folded, sequences: p.sequences, parts: p.parts, views: p.views, sends: p.sends[:0]}
	passes.Put(p)
}

// Send probes all that an event sends.
func (l *Ledger) Send(r *Request, out *Outcome) {
	p := l.begin(r, out)
	for i := range r.Parcels {
		p.parcel = &r.Parcels[i]
		p.take()
	}
	for i := range r.Parcels {
		p.parcel = &r.Parcels[i]
		p.weighName()
	}
	p.end()
	l.tidy(out)
}

func (l *Ledger) nextID() int {
	l.LastID++
	return l.LastID
}

// send returns the id of the record for the parcel in hand.
func (p *pass) send(exit Exit) int {
	for _, id := range p.sends[max(0, len(p.sends)-8):] {
		if s := p.Sends[id]; s.Exit == exit && s.Hop.Excerpt == p.parcel.Quote {
			return id
		}
	}
	s := &Send{Hop: p.Hop, Exit: exit}
	if s.Hop.Excerpt = p.parcel.Quote; exit.Way != Log && exit.Way != Reply && (exit.Way == DNS || p.parcel.Host != "" || s.Hop.Destination == "") {
		s.Hop.Destination = exit.To
	}
	id := p.nextID()
	put(&p.Sends, id, s)
	p.Bytes += s.size()
	p.sends = append(p.sends, id)
	return id
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
