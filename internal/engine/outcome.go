package engine

import (
	"cmp"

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
	t.follow(f)
	if f.Outcome = cmp.Or(entry.Stated, f.Outcome); f.Outcome == trace.Intercepted {
		f.InterceptedBy = cmp.Or(f.InterceptedBy, stated)
	}
	f.Revision++
	mark(&t.ChangedFindings, f.ID)
}

// follow walks the path. A flow is completed if any of its sinks went through.
func (t *tenant) follow(f *trace.Finding) {
	var would *trace.Interception
	sinks, stopped := 0, 0
	for i := range f.Path {
		hop := &f.Path[i]
		if r := t.Runs[hop.RunID]; r != nil && r.Fates[hop.EventID] != nil {
			fate := r.Fates[hop.EventID]
			would = cmp.Or(would, fate.WouldBlock)
			if hop.Role == trace.Sink {
				hop.Outcome = fate.outcome()
				f.InterceptedBy = cmp.Or(f.InterceptedBy, fate.Blocked)
			}
		}
		if hop.Role == trace.Sink {
			sinks++
			if hop.Outcome != "" {
				stopped++
			}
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

func (f *fate) outcome() trace.Outcome {
	switch {
	case f.Blocked != nil:
		return trace.Intercepted
	case f.Failed:
		return trace.Attempted
	}
	return ""
}
