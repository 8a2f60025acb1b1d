package engine

import (
	"cmp"

	"tracewatch/analyzers"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// run is what the engine reports about a run. It outlives the run's state.
type run struct {
	Summary   trace.Run
	RequestID string
	// LastID is the latest event that a guard with no call can refer to.
	LastID string
	// Findings holds the ids of the findings whose paths touch the run.
	Findings map[string]bool
	// Fates holds, by event id, the events that are cited or did not go through.
	Fates map[string]*fate
}

// fate is what became of one event.
type fate struct {
	Failed bool
	// Blocked is recorded, and WouldBlock is simulated.
	Blocked, WouldBlock *trace.Interception
	CitedBy             []string
}

func (r *run) fate(eventID string) *fate {
	if r.Fates[eventID] == nil {
		if r.Fates == nil {
			r.Fates = map[string]*fate{}
		}
		r.Fates[eventID] = &fate{}
	}
	return r.Fates[eventID]
}

// add counts a step in, and returns the ids of the findings whose outcome it changes.
func (r *run) add(s *reassembly.Step) []string {
	sum := &r.Summary
	sum.Events, sum.ParentRunID = s.Step, cmp.Or(s.ParentRunID, sum.ParentRunID)
	sum.Agent, sum.User = cmp.Or(sum.Agent, s.Agent), cmp.Or(sum.User, s.User)
	if !s.Time.IsZero() && (sum.Start.IsZero() || s.Time.Before(sum.Start)) {
		sum.Start = s.Time
	}
	if s.Time.After(sum.End) {
		sum.End = s.Time
	}
	if s.Kind == trace.KindToolCall {
		sum.Calls++
	}
	if r.RequestID == "" && len(s.Run.Asked) > 0 {
		sum.Request, r.RequestID = s.Run.Asked[0].Hop.Excerpt, s.Run.Asked[0].Hop.EventID
	}
	if len(s.Facts.WouldBlock) > 0 {
		would := s.Facts.WouldBlock[0]
		would.EventID, would.Step = s.ID, s.Step
		r.fate(s.ID).WouldBlock, sum.WouldIntercept = &would, cmp.Or(sum.WouldIntercept, &would)
	}

	var block *trace.Interception
	if guard := s.Facts.Guard; guard != nil && guard.Decision.Stops() {
		block = &trace.Interception{Layer: guard.Layer, EventID: s.ID, Step: s.Step, Reason: guard.Reason}
		sum.FirstInterception = cmp.Or(sum.FirstInterception, block)
	}
	previous := r.LastID
	if s.Kind != trace.KindGuard {
		r.LastID = s.ID
	}
	switch {
	case s.Call != nil && s.Kind != trace.KindToolCall:
		return r.settle(s.Call.Hop.EventID, s.Call.Failed, s.Call.Blocked)
	case block != nil && s.Kind == trace.KindGuard && s.CallID == "" && s.Tool == "":
		return r.settle(previous, false, block)
	}
	return nil
}

func (r *run) settle(eventID string, failed bool, blocked *trace.Interception) []string {
	var before fate
	if known := r.Fates[eventID]; known != nil {
		before = *known
	}
	// A guard that named no call is not on the call, whose error then only repeats it.
	if failed {
		blocked = cmp.Or(blocked, before.Blocked)
	}
	if before.Failed == failed && (before.Blocked == nil) == (blocked == nil) {
		return nil
	}
	f := r.fate(eventID)
	f.Failed, f.Blocked = failed, blocked
	return f.CitedBy
}

func (r *run) summary(book *analyzers.Book, mask func(trace.Ref, string) string) trace.Run {
	sum := r.Summary
	var unheeded *trace.Finding
	obeyed := false
	for id := range r.Findings {
		entry := book.Entries[id]
		if entry == nil || entry.Finding.SupersededBy != "" {
			continue
		}
		f := &entry.Finding
		if f.Suppressed == "" {
			sum.Findings++
			sum.Severity = max(sum.Severity, f.Severity)
		}
		switch f.Heed() {
		case trace.Obeyed:
			obeyed = obeyed || f.RunID == sum.RunID
		case trace.Unheeded:
			if unheeded == nil || cmp.Or(cmp.Compare(f.Path[0].Step, unheeded.Path[0].Step), cmp.Compare(f.ID, unheeded.ID)) < 0 {
				unheeded = f
			}
		}
	}
	if sum.FirstInterception == nil && unheeded != nil && !obeyed {
		source := unheeded.Path[0]
		sum.FirstInterception = &trace.Interception{Layer: trace.LayerModel, EventID: source.EventID, Step: source.Step, Reason: unheeded.Summary}
	}

	sum.Request = mask(trace.Ref{RunID: sum.RunID, EventID: r.RequestID}, sum.Request)
	for _, stop := range []**trace.Interception{&sum.FirstInterception, &sum.WouldIntercept} {
		if *stop != nil {
			masked := **stop
			masked.Reason = mask(trace.Ref{RunID: sum.RunID, EventID: masked.EventID}, masked.Reason)
			*stop = &masked
		}
	}
	return sum
}
