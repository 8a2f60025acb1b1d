package queries

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tracewatch/analyzers"
	"tracewatch/trace"
)

const (
	maxKeysInRun    = 1024
	maxKeysInTenant = 16384
	// A group cites its latest few events; a finding then cites each further one.
	maxCited = 8
	// A window keeps this many exact times, and past that merges near neighbours.
	exactMarks = 128
	groupBytes = 2500
)

// groups holds each rule's groups, by the rule's name and a hash of the key.
var groups = analyzers.NewMemo[map[string]map[uint64]*group]("jq.groups")

// group is what a rule remembers about one key.
type group struct {
	Total   float64
	Touched time.Time
	// Marks are the amounts in the window, for a rule that has one.
	Marks []mark
	Cited []trace.Hop
	// Burst is the event at which the total reached the threshold, while it stays there.
	Burst trace.Ref
	// Chains[i] is the latest match of a sequence's first i+1 steps.
	Chains []chain
}

type mark struct {
	At     time.Time
	Amount float64
}

type chain struct{ Hops []trace.Hop }

func (t trial) groups() map[uint64]*group {
	memo := groups.OfRun
	if t.Scope == "tenant" {
		memo = groups.OfTenant
	}
	byRule := memo(t.pass)
	if *byRule == nil {
		*byRule = map[string]map[uint64]*group{}
	}
	if (*byRule)[t.name] == nil {
		(*byRule)[t.name] = map[uint64]*group{}
	}
	return (*byRule)[t.name]
}

func (t trial) group(hash uint64) *group {
	all := t.groups()
	g, before := all[hash], len(all)
	if g == nil {
		if t.Consecutive {
			for _, g = range all {
				*g = group{Cited: g.Cited[:0]}
			}
			clear(all)
		}
		t.makeRoom(all)
		if g == nil {
			g = &group{}
		}
		all[hash] = g
		if t.Scope != "tenant" {
			t.pass.Run.Bytes += groupBytes * (len(all) - before)
		}
	}
	g.Touched = t.pass.Time
	return g
}

// makeRoom drops what has left the window, and then the keys that are furthest
// from a finding, so that a flood of new keys evicts only its own kind.
func (t trial) makeRoom(all map[uint64]*group) {
	limit := maxKeysInRun
	if t.Scope == "tenant" {
		limit = maxKeysInTenant
	}
	if len(all) < limit {
		return
	}
	if t.Within != 0 {
		maps.DeleteFunc(all, func(_ uint64, g *group) bool { return t.expired(g.Touched) })
	}
	keys := slices.SortedFunc(maps.Keys(all), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(all[a].Total, all[b].Total), all[a].Touched.Compare(all[b].Touched), cmp.Compare(a, b))
	})
	for _, key := range keys[:max(0, len(keys)-limit*3/4)] {
		delete(all, key)
		t.cut("keys evicted from")
	}
}

// expired asks the tenant's clock as well, so that one wild timestamp empties no window.
func (t trial) expired(at time.Time) bool {
	within := time.Duration(t.Within)
	return t.pass.Time.Sub(at) > within && t.pass.Tenant.Clock.Now.Sub(at) > within
}

func (t trial) near(at time.Time) bool {
	return t.Within == 0 || t.pass.Time.Sub(at).Abs() <= time.Duration(t.Within)
}

func (t trial) count() error {
	amount, err := t.amount()
	if err != nil || amount == 0 {
		return err
	}
	key, hash, err := t.key()
	if err != nil {
		return err
	}
	g := t.group(hash)
	if g.Total += amount; t.Within != 0 {
		t.slide(g, amount)
	}
	if len(g.Cited) == maxCited {
		g.Cited = slices.Delete(g.Cited, 0, 1)
	}
	g.Cited = append(g.Cited, t.hop())
	if g.Total < t.Threshold {
		g.Burst = trace.Ref{}
		return nil
	}
	g.Burst = cmp.Or(g.Burst, t.pass.Ref())
	t.report(slices.DeleteFunc(g.Cited, func(hop trace.Hop) bool { return !t.near(hop.Time) }), g.Burst, g.Total, key)
	g.Cited = nil
	return nil
}

// slide adds an amount to the window and totals what is in it.
func (t trial) slide(g *group, amount float64) {
	now := t.pass.Time
	g.Marks = slices.DeleteFunc(g.Marks, func(m mark) bool { return t.expired(m.At) })
	if n := len(g.Marks); n >= exactMarks && now.Sub(g.Marks[n-1].At).Abs() < time.Duration(t.Within)/exactMarks {
		g.Marks[n-1].Amount += amount
	} else {
		g.Marks = append(g.Marks[max(0, n-4*exactMarks):], mark{now, amount})
	}
	g.Total = 0
	for _, m := range g.Marks {
		if t.near(m.At) {
			g.Total += m.Amount
		}
	}
}

// advance takes the steps from last to first, so that one event fills only one
// step of a match.
func (t trial) advance() error {
	for i, step := range slices.Backward(t.steps) {
		holds, err := step.Holds(t.in)
		if err != nil {
			// One step's filter may not suit the events that another is for.
			t.fail(err)
		}
		if !holds {
			continue
		}
		key, hash, err := t.key()
		if err != nil {
			return err
		}
		t.extend(i, key, hash)
	}
	return nil
}

func (t trial) extend(step int, key any, hash uint64) {
	var path []trace.Hop
	hop := t.hop()
	if step == 0 {
		hop.Role = trace.Source
	} else {
		g := t.groups()[hash]
		if g == nil || len(g.Chains) < step || !t.near(g.Chains[step-1].Hops[0].Time) {
			return
		}
		path = slices.Clone(g.Chains[step-1].Hops)
	}
	if step == len(t.steps)-1 {
		t.report(append(path, hop), path[0].Ref, float64(len(t.steps)), key)
		return
	}
	if step > 0 {
		hop.Role = trace.Via
	}
	g := t.group(hash)
	if len(g.Chains) == step {
		g.Chains = append(g.Chains, chain{})
	}
	g.Chains[step], g.Total = chain{append(path, hop)}, float64(len(g.Chains))
}
