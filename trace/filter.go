package trace

import (
	"iter"
	"slices"
	"time"
)

// Filter narrows what is shown. A zero field lets everything through.
type Filter struct {
	Since, Until     time.Time
	Agent, User, Run string
}

// Narrow applies the filter to results. A finding keeps its whole path and
// Steps serves any run, so that a flow's earlier hops stay in view.
func (f Filter) Narrow(results Results) Results {
	if f == (Filter{}) {
		return results
	}
	return narrowed{results, f}
}

func (f Filter) keeps(start, end time.Time, agent, user string, runs ...string) bool {
	return (f.Since.IsZero() || !end.Before(f.Since)) && (f.Until.IsZero() || !start.After(f.Until)) &&
		(f.Agent == "" || f.Agent == agent) && (f.User == "" || f.User == user) && (f.Run == "" || slices.Contains(runs, f.Run))
}

type narrowed struct {
	Results
	filter Filter
}

func (n narrowed) Runs() ([]Run, error) {
	runs, err := n.Results.Runs()
	return slices.DeleteFunc(runs, func(r Run) bool { return !n.filter.keeps(r.Start, r.End, r.Agent, r.User, r.RunID) }), err
}

func (n narrowed) Findings() ([]Finding, error) {
	findings, err := n.Results.Findings()
	return slices.DeleteFunc(findings, func(f Finding) bool {
		start := f.Time
		if len(f.Path) > 0 {
			start = f.Path[0].Time
		}
		return !n.filter.keeps(start, f.Time, f.Agent, f.User, f.Runs...)
	}), err
}

func (n narrowed) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for r, err := range n.Results.Records() {
			if e := r.Event; (err != nil || n.filter.keeps(e.Time, e.Time, e.Agent, e.User, e.RunID)) && !yield(r, err) {
				return
			}
		}
	}
}
