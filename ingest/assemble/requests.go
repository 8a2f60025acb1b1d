package assemble

import (
	"cmp"
	"slices"

	"tracewatch/ingest/format"
	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// tellRequest takes a request that is part of no trace.
func (a *Assembler) tellRequest(s *format.Span) {
	key := runKey{a.tenant(s.Tenant), s.Session}
	if s.Session == "" {
		key.Run = cmp.Or(a.continued(key.Tenant, s), format.Name(s.Part))
		a.extend(key, s)
	}
	t := telling{Assembler: a, run: a.run(key.Tenant, key.Run), span: s}
	t.place = trace.Event{Tenant: key.Tenant, RunID: key.Run, Agent: s.Agent, User: s.User}
	if t.see(s.Part) == 1 {
		t.start()
		// Messages may have times of their own.
		if last := len(a.out) - 1; last >= 0 && a.out[last].RunID == key.Run && a.out[last].Time.After(s.End) {
			s.End = a.out[last].Time
		}
		t.end()
	}
}

// continued finds the run of a request that names none: the one whose whole history
// it repeats, or whose reply or call it names. Runs that only start alike stay apart.
func (a *Assembler) continued(tenant string, s *format.Span) string {
	found, chain, input := a.Tips[idMark(tenant, s.Parent)], format.Hash(tenant), spoken(s.Input)
	// The same history again is a retry, unless it is a bare prompt or a finished run.
	retry := slices.ContainsFunc(input, byModel) && !byModel(input[len(input)-1])
	var named runKey
	for i, item := range input {
		if chain = jsontree.Mix(chain, item.Print); i < len(input)-1 || retry {
			found = cmp.Or(a.Tips[chain], found)
		}
		if item.Event.Kind == trace.KindToolCall {
			named = cmp.Or(a.Tips[idMark(tenant, item.Event.CallID)], named)
		}
	}
	return cmp.Or(named, found).Run
}

// Shorter ids are counters, which other conversations have too.
const minRandomID = 16

// extend notes where an unnamed conversation has got to.
func (a *Assembler) extend(key runKey, s *format.Span) {
	chain := format.Hash(key.Tenant)
	for i, list := range [][]format.Item{spoken(s.Input), spoken(s.Output)} {
		replying := i == 1
		for _, item := range list {
			// An earlier tip would draw in other runs that start the same way.
			if a.Tips[chain] == key && !replying {
				delete(a.Tips, chain)
			}
			chain = jsontree.Mix(chain, item.Print)
		}
		if len(list) > 0 {
			a.note(chain, key)
		}
	}
	for _, item := range s.Output {
		if item.Event.Kind == trace.KindToolCall && len(item.Event.CallID) >= minRandomID {
			a.note(idMark(key.Tenant, item.Event.CallID), key)
		}
	}
	if s.Trace == requests && s.ID != "" {
		a.note(idMark(key.Tenant, s.ID), key)
	}
}

func (a *Assembler) note(mark uint64, key runKey) {
	if len(a.Tips) >= a.maxBytes()/8/tipBytes {
		a.skip(unlinked, len(a.Tips))
		a.Tips = nil
	}
	put(&a.Tips, mark, key)
}

func idMark(tenant, id string) uint64 { return format.Hash(tenant, "id", id) }

func byModel(item format.Item) bool {
	return item.Event.Kind == trace.KindAssistant || item.Event.Kind == trace.KindToolCall
}

// spoken leaves out system text and tools, which may change from one request to the next.
func spoken(list []format.Item) []format.Item {
	return slices.DeleteFunc(slices.Clone(list), func(item format.Item) bool {
		return item.Event.Kind == trace.KindSystem || item.Event.Kind == trace.KindToolDef
	})
}
