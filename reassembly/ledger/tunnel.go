package ledger

import (
	_ "embed"
	"math"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/atoms"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

//go:embed domains.txt
var domainsFile string

var infrastructure = wordlist.Parse(domainsFile).Set("infrastructure")

const (
	// ClassVolume is the class of a leak that is known only by its size.
	ClassVolume = "volume"
	// A tunnel remembers this many labels. Later ones always count as new.
	maxLabels = 1 << 13
	// A name with less than this in it is not worth a hop.
	leastNameBits = 12
)

// Tunnel adds up the new information in the names under one domain.
type Tunnel struct {
	Labels map[uint64]bool
	Bits   float64
	Names  int
	// Waiting are the names that no trail has yet.
	Waiting []Part
	// A total that stays under its budget starts again a horizon after Since.
	Since, Seen time.Time
}

// weighName counts the labels of the parcel in hand that its domain has not had before.
func (p *pass) weighName() {
	a := p.parcel
	if a.Slot != atoms.SubdomainSlot || a.Way != DNS || isInfrastructure(a.To) {
		return
	}
	t := p.Tunnels[a.To]
	if t == nil {
		t = &Tunnel{Since: p.Now}
		put(&p.Tunnels, a.To, t)
		p.Bytes += t.size()
	}
	p.Bytes -= t.size()
	defer func() { p.Bytes += t.size() }()
	t.Seen = p.Now
	bits, first, last := 0.0, len(a.Text), 0
	for at := 0; at < len(a.Text); {
		text, _, _ := strings.Cut(a.Text[at:], ".")
		if hash := xxhash.Sum64String(strings.ToLower(text)); !t.Labels[hash] {
			if len(t.Labels) < maxLabels {
				put(&t.Labels, hash, true)
			}
			bits, first, last = bits+labelBits(text), min(first, at), at+len(text)
		}
		at += len(text) + 1
	}
	if t.Bits += bits; bits < leastNameBits {
		return
	}
	if t.Names++; len(t.Waiting) < maxWaiting {
		t.Waiting = append(t.Waiting, Part{Send: p.send(a.Exit), Literal: a.Text[first:last]})
	}
	// Known data under this domain is the better account of the same names.
	if t.Bits < float64(p.DNSBits) || len(p.Watched[placeScope(a.Exit)]) > 0 || p.leaksTo(a.To) {
		return
	}
	f := p.flow("volume\x00"+a.To, a.Exit)
	f.Leak = trace.Leak{Class: ClassVolume, Out: int(math.Round(t.Bits)), Unit: "bits", Pieces: t.Names}
	for _, part := range t.Waiting {
		p.add(f, part, label("data"))
	}
	t.Waiting = nil
}

// isInfrastructure also takes the domains that a listed one hands out.
func isInfrastructure(domain string) bool {
	for ; domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		if infrastructure.Has(domain) {
			return true
		}
	}
	return false
}

// leaksTo reports whether this event has shown private data going to a domain's name servers.
func (p *pass) leaksTo(domain string) bool {
	for _, f := range p.Flows {
		if f.Way == DNS && f.To == domain && f.Leak.Class != ClassVolume {
			return true
		}
	}
	return false
}

// labelBits estimates the information in a label. Its words are worth little,
// unless they are a small part of it, where they are likely chance.
func labelBits(text string) (bits float64) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == '-' || r == '_' }) {
		letters := strings.TrimRight(word, "0123456789")
		if len(letters) <= 3 || wordLength(letters) == len(letters) {
			bits += wordBits*float64(len(letters)) + digitBits*float64(len(word)-len(letters))
		} else {
			bits += min(5, float64(alphabetBits(word))) * float64(len(word))
		}
	}
	return bits
}
