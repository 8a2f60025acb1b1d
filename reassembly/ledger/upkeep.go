package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Rough sizes, in bytes.
const (
	hopBytes  = 360
	laneBytes = 160
	// pieceBytes includes a lane's spare room and a piece's readings.
	pieceBytes = 300
	partBytes  = 64
	trailBytes = 500
	valueBytes = 24
	// blockCost and formCost include the index, for a block and for a character of a secret.
	blockCost = 40
	formCost  = 250
)

// These bound one tenant, whatever the memory budget.
const (
	maxLanes   = 1 << 17
	maxTunnels = 1 << 16
	maxTallies = 1 << 16
	maxSecrets = 1 << 16
)

func (s *Send) size() int     { return hopBytes + len(s.Hop.Excerpt) }
func (lane *Lane) size() int  { return laneBytes + pieceBytes*len(lane.Pieces) + lane.Bytes }
func (d *Document) size() int { return hopBytes + blockCost*len(d.Blocks) }
func (t *Tally) size() int    { return trailBytes + valueBytes*len(t.Values) }
func (t *Tunnel) size() int   { return laneBytes + valueBytes*len(t.Labels) + partBytes*len(t.Waiting) }

func (s *Secret) size() int {
	forms := formCost * min(len(s.Value), 2*maxEncoded)
	if s.Plain {
		forms = blockCost * min(len(s.Value), maxPlain)
	}
	return 2*hopBytes + forms + 4*partBytes*len(s.Clues)
}

// tidy keeps the tables within their bounds.
func (l *Ledger) tidy(out *Outcome) {
	if len(l.Lanes) > maxLanes {
		l.evictLanes(out)
	}
	if len(l.Tunnels) > maxTunnels {
		l.evictTunnels(out)
	}
	if len(l.Tallies) > maxTallies {
		l.evictTallies(out)
	}
	// Sweeping costs as much as all that is kept, so it waits until that has doubled.
	if len(l.Sends) > 2*l.Kept+len(l.Lanes)+len(l.Secrets)+1024 {
		l.sweepSends()
	}
}

// sweepSends drops the sends that nothing refers to, and weighs the rest anew.
func (l *Ledger) sweepSends() {
	keep := func(parts []Part) {
		for _, part := range parts {
			l.Sends[part.Send].wanted = true
		}
	}
	l.Bytes = trailBytes*len(l.Trails) + hopBytes*len(l.Records.Sets) + valueBytes*len(l.Records.Values)
	for _, lane := range l.Lanes {
		for i := range lane.Pieces {
			l.Sends[lane.Pieces[i].Send].wanted = true
		}
		l.Bytes += lane.size()
	}
	for _, s := range l.Secrets {
		for i := range s.Clues {
			keep(s.Clues[i].Parts)
		}
		l.Bytes += s.size()
	}
	for _, t := range l.Tallies {
		keep(t.Waiting)
		l.Bytes += t.size()
	}
	for _, t := range l.Tunnels {
		keep(t.Waiting)
		l.Bytes += t.size()
	}
	for _, d := range l.Library.Documents {
		l.Bytes += d.size()
	}
	for id, s := range l.Sends {
		if !s.wanted {
			delete(l.Sends, id)
			continue
		}
		s.wanted, l.Bytes = false, l.Bytes+s.size()
	}
	l.Kept = len(l.Sends)
}

// Expire forgets what was last seen before cutoff.
func (l *Ledger) Expire(cutoff time.Time) {
	if l.Expired.After(cutoff.Add(-24 * time.Hour)) {
		return
	}
	l.Expired = cutoff
	l.dropLanes(func(lane *Lane) bool { return lane.Seen.Before(cutoff) })
	l.dropSecrets(func(s *Secret) bool { return s.Seen.Before(cutoff) })
	l.dropDocuments(func(d *Document) bool { return d.Seen.Before(cutoff) })
	l.dropRecords(func(_ int, set *RecordSet) bool { return set.Seen.Before(cutoff) })
	maps.DeleteFunc(l.Tunnels, func(_ string, t *Tunnel) bool {
		return t.Seen.Before(cutoff) || t.Since.Before(cutoff) && t.Waiting != nil
	})
	maps.DeleteFunc(l.Tallies, func(_ string, t *Tally) bool { return t.Seen.Before(cutoff) })
	maps.DeleteFunc(l.Trails, func(_ string, t *Trail) bool { return t.Seen.Before(cutoff) })
	l.sweepSends()
}

// Shed frees about that many bytes and returns how many went. It halves
// whichever table is the largest, cheapest evidence first, so a flood of one
// kind costs the other kinds nothing.
func (l *Ledger) Shed(bytes int, out *Outcome) int {
	// The caller has other state to take the rest from.
	before := l.Bytes
	bytes = min(bytes, before*3/4)
	// A sweep looks at every piece, so the tables' own estimates say when enough has gone.
	start, largest := l.weighTables()
	for size, last := start, 0; start-size < bytes && size != last; {
		largest(out)
		last = size
		size, largest = l.weighTables()
	}
	l.sweepSends()
	return before - l.Bytes
}

// weighTables returns their size, with a share of the sends, and what halves the largest.
func (l *Ledger) weighTables() (size int, largest func(*Outcome)) {
	documents, most := total(slices.Values(l.Library.Documents), (*Document).size), -1
	for _, table := range [...]struct {
		size  int
		evict func(*Outcome)
	}{
		{total(slices.Values(l.Lanes), func(lane *Lane) int { return lane.size() + hopBytes/2*len(lane.Pieces) }), l.evictLanes},
		{total(maps.Values(l.Tunnels), func(t *Tunnel) int { return t.size() + hopBytes*len(t.Waiting) }), l.evictTunnels},
		{total(maps.Values(l.Tallies), func(t *Tally) int { return t.size() + hopBytes*len(t.Waiting) }), l.evictTallies},
		{documents, func(out *Outcome) { l.evictDocuments(documents/2, out) }},
		{hopBytes*len(l.Records.Sets) + valueBytes*len(l.Records.Values), l.evictRecords},
		{total(slices.Values(l.Secrets), (*Secret).size), l.evictSecrets},
	} {
		if size += table.size; table.size > most {
			most, largest = table.size, table.evict
		}
	}
	return size, largest
}

func total[T any](all func(func(T) bool), size func(T) int) (sum int) {
	for item := range all {
		sum += size(item)
	}
	return sum
}

// cheaperHalf returns the set of the items that sort first.
func cheaperHalf[T comparable](items []T, cheaper func(a, b T) int) map[T]bool {
	items = slices.Clone(items)
	slices.SortStableFunc(items, cheaper)
	half := map[T]bool{}
	for _, item := range items[:(len(items)+1)/2] {
		half[item] = true
	}
	return half
}

// evictLanes spares the lanes that hold a clue, and then the longest.
func (l *Ledger) evictLanes(out *Outcome) {
	suspect := map[Scope]int{}
	for _, s := range l.Secrets {
		for i := range s.Clues {
			for _, scope := range s.Clues[i].Scopes {
				suspect[scope] = max(suspect[scope], int(s.Bits)/citeBits)
			}
		}
		for _, scope := range s.Scopes {
			suspect[scope] = proofBits
		}
	}
	gone := cheaperHalf(l.Lanes, func(a, b *Lane) int {
		return cmp.Or(cmp.Compare(suspect[a.Scope], suspect[b.Scope]), cmp.Compare(len(a.Pieces), len(b.Pieces)))
	})
	l.dropLanes(func(lane *Lane) bool { return gone[lane] })
	out.cut("lanes evicted", len(gone))
}

func (l *Ledger) dropLanes(gone func(*Lane) bool) {
	l.Lanes, l.byScope = slices.DeleteFunc(l.Lanes, gone), nil
	maps.DeleteFunc(l.Watched, func(scope Scope, _ []int) bool { return l.lane(scope) == nil })
}

// cheaperSecret puts first those with the least against them, and then the oldest.
func cheaperSecret(a, b *Secret) int {
	suspicion := func(s *Secret) int {
		switch {
		case s.Outgrown:
			return -1
		case len(s.Scopes) > 0 && s.complete():
			return 1
		case s.Bits >= citeBits:
			return int(min(s.Bits, proofBits))
		}
		return 0
	}
	return cmp.Or(cmp.Compare(suspicion(a), suspicion(b)), cmp.Compare(a.ID, b.ID))
}

// evictSecrets takes first from the runs that brought the most, as a flood does.
func (l *Ledger) evictSecrets(out *Outcome) {
	crowd := map[string]int{}
	for _, s := range l.Secrets {
		crowd[s.Source.RunID]++
	}
	// While there are many from outside, no others go.
	candidates := slices.DeleteFunc(slices.Clone(l.Secrets), func(s *Secret) bool { return !s.Public })
	if len(candidates)*4 < len(l.Secrets) {
		candidates = l.Secrets
	}
	gone := cheaperHalf(candidates, func(a, b *Secret) int {
		if max(a.Bits, b.Bits) < citeBits && crowd[a.Source.RunID] != crowd[b.Source.RunID] {
			return cmp.Compare(crowd[b.Source.RunID], crowd[a.Source.RunID])
		}
		return cheaperSecret(a, b)
	})
	if len(l.Secrets) <= maxNear {
		maps.DeleteFunc(gone, func(s *Secret, _ bool) bool { return (s.Bits >= citeBits || !s.Public) && !s.complete() })
	}
	l.dropSecrets(func(s *Secret) bool { return gone[s] })
	out.cut("secrets evicted", len(gone))
}

func (l *Ledger) dropSecrets(gone func(*Secret) bool) {
	l.Secrets, l.byID, l.near, l.far = slices.DeleteFunc(l.Secrets, gone), nil, nil, nil
	l.Near = slices.DeleteFunc(l.Near, func(id int) bool { return l.secret(id) == nil })
	for _, lane := range l.Lanes {
		lane.Clean = 0
	}
}

// evictDocuments frees that many bytes, from the oldest of which nothing has left.
func (l *Ledger) evictDocuments(bytes int, out *Outcome) {
	before := len(l.Library.Documents)
	for _, matched := range [...]bool{false, true} {
		l.dropDocuments(func(d *Document) bool {
			gone := bytes > 0 && d.Matched == matched
			if gone {
				bytes -= d.size()
			}
			return gone
		})
	}
	out.cut("private texts evicted", before-len(l.Library.Documents))
}

func (l *Ledger) dropDocuments(gone func(*Document) bool) {
	var kept Library
	for _, d := range l.Library.Documents {
		if gone(d) {
			l.Bytes -= d.size()
		} else {
			kept.Documents, kept.Blocks = append(kept.Documents, d), kept.Blocks+len(d.Blocks)
		}
	}
	l.Library = kept
}

// evictRecords takes the largest sets first.
func (l *Ledger) evictRecords(out *Outcome) {
	sets, before := l.Records.Sets, len(l.Records.Values)
	gone := cheaperHalf(slices.Sorted(maps.Keys(sets)), func(a, b int) int { return cmp.Compare(sets[b].Count, sets[a].Count) })
	l.dropRecords(func(id int, _ *RecordSet) bool { return gone[id] })
	out.cut("personal values evicted", before-len(l.Records.Values))
}

func (l *Ledger) dropRecords(gone func(int, *RecordSet) bool) {
	maps.DeleteFunc(l.Records.Sets, gone)
	maps.DeleteFunc(l.Records.Values, func(_ uint64, id int) bool { return l.Records.Sets[id] == nil })
}

func (l *Ledger) evictTunnels(out *Outcome) {
	out.cut("domain totals evicted", evictHalf(l.Tunnels, func(t *Tunnel) int { return int(t.Bits) }))
}

func (l *Ledger) evictTallies(out *Outcome) {
	out.cut("leak totals evicted", evictHalf(l.Tallies, func(t *Tally) int { return t.Events }))
}

func evictHalf[T any](table map[string]T, worth func(T) int) int {
	gone := cheaperHalf(slices.Sorted(maps.Keys(table)), func(a, b string) int { return cmp.Compare(worth(table[a]), worth(table[b])) })
	maps.DeleteFunc(table, func(key string, _ T) bool { return gone[key] })
	return len(gone)
}
