package engine

import (
	"cmp"
	"slices"

	"tracewatch/analyzers"
	"tracewatch/trace"
)

// revise closes a finding's changes for one step: it links the runs that the
// finding touches, works out the outcome and raises the revision.
func (t *tenant) revise(entry *analyzers.Entry) {
	f := &entry.Finding
	for _, hop := range entry.Fresh {
		if r := t.Runs[hop.RunID]; r != nil {
			mark(&r.Findings, f.ID)
			if hop.Role == trace.Sink {
				fate := r.fate(hop.EventID)
				fate.CitedBy = append(fate.CitedBy, f.ID)
			}
		}
	}
	entry.Fresh = nil
	for _, id := range f.Runs {
		if t.Runs[id] != nil {
			mark(&t.ChangedRuns, id)
		}
	}
	stated := f.InterceptedBy
	entry.Beyond = slices.DeleteFunc(entry.Beyond, func(sink trace.Ref) bool { return t.fateOf(sink).outcome() != "" })
	t.follow(f, len(entry.Beyond))
	if f.Outcome = cmp.Or(entry.Stated, f.Outcome); f.Outcome == trace.Intercepted {
		f.InterceptedBy = cmp.Or(f.InterceptedBy, stated)
	}
	f.Revision++
	mark(&t.ChangedFindings, f.ID)
}

// follow walks the path. A flow is completed if any of its sinks went through.
func (t *tenant) follow(f *trace.Finding, beyond int) {
	var would *trace.Interception
	sinks, stopped := beyond, 0
	for i := range f.Path {
		hop := &f.Path[i]
		fate := t.fateOf(hop.Ref)
		if fate != nil {
			would = cmp.Or(would, fate.WouldBlock)
		}
		if hop.Role != trace.Sink {
			continue
		}
		if fate != nil {
			hop.Outcome, f.InterceptedBy = fate.outcome(), cmp.Or(f.InterceptedBy, fate.Blocked)
		}
		if sinks++; hop.Outcome != "" {
			stopped++
		}
	}
	f.WouldIntercept = cmp.Or(would, f.WouldIntercept)
	switch {
	case sinks == 0 || stopped < sinks:
		f.Outcome, f.InterceptedBy = trace.Completed, nil
	case f.InterceptedBy != nil:
		f.Outcome = trace.Intercepted
	default:
		f.Outcome = trace.Attempted
	}
}

func (t *tenant) fateOf(event trace.Ref) *fate {
	if r := t.Runs[event.RunID]; r != nil {
		return r.Fates[event.EventID]
	}
	return nil
}

func (f *fate) outcome() trace.Outcome {
	switch {
	case f == nil:
	case f.Blocked != nil:
		return trace.Intercepted
	case f.Failed:
		return trace.Attempted
	}
	return ""
}
