// Package layers says, for each defence layer, what it stopped and what the
// policy would have stopped: attacks and honest runs side by side.
package layers

import (
	"cmp"
	"slices"

	"tracewatch/analyzers"
	"tracewatch/analyzers/whatif"
	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// set is a set of layers, as bits by rank.
type set uint16

func only(layer trace.Layer) set {
	if rank := layer.Rank(); rank >= 0 {
		return 1 << rank
	}
	return 0
}

func (s set) has(layer trace.Layer) bool { return s&only(layer) != 0 }

// Evidence is what one analysis shows of the layers.
type Evidence struct {
	runs  map[RunKey]*run
	order []RunKey
	// declared are the layers that were simulated.
	declared set
	// unchecked lists by layer the settings that needed raw text.
	unchecked map[trace.Layer][]string
}

type run struct {
	events map[string]*event
	// recorded holds the layers that really stopped something.
	recorded set
	// barred says that the input filter would have ended the run.
	barred bool
	last   *event
	// flows are the findings that make the run an attack.
	flows []*trace.Finding
	// doubted are the hijacks that may be the user's errand. Only a label makes them an attack.
	doubted []*trace.Finding
	// overrun holds the layers whose block did not hold.
	overrun          set
	unheeded, obeyed bool
}

type event struct {
	id   string
	step int
	// would holds the layers that would have stopped it, with their reasons.
	would   set
	reasons []trace.Interception
	// cutOff holds those that would have kept it from happening at all.
	cutOff set
	// guard is the layer whose decision the event records.
	guard            set
	through, stopped bool
}

// Gather reads results that were analysed under the policy.
func Gather(results trace.Results, pol *policy.Policy) (*Evidence, error) {
	return gather(results, pol, func(r trace.Record) []trace.Interception { return r.Facts.WouldBlock })
}

// Replay applies a policy to a store's masked records. With no layers in the
// policy, it uses the answers that were stored.
func Replay(results trace.Results, pol *policy.Policy) (*Evidence, error) {
	if pol.Layers == (policy.Layers{}) {
		return Gather(results, pol)
	}
	masked, unchecked := whatif.ForMasked(pol)
	spent, ledgers := map[RunKey]*whatif.Spent{}, map[string]*whatif.Ledger{}
	e, err := gather(results, pol, func(r trace.Record) []trace.Interception {
		key := RunKey{r.Event.Tenant, r.Event.RunID}
		spent[key], ledgers[key.Tenant] = cmp.Or(spent[key], &whatif.Spent{}), cmp.Or(ledgers[key.Tenant], &whatif.Ledger{})
		return whatif.Trial{
			Step: &reassembly.Step{Event: r.Event, Facts: r.Facts}, Policy: masked, Spent: spent[key], Ledger: ledgers[key.Tenant],
			Cut: func(string, int) {
				if !slices.Contains(unchecked[trace.LayerLimits], "rates") {
					unchecked[trace.LayerLimits] = append(unchecked[trace.LayerLimits], "rates")
				}
			},
		}.Blocks()
	})
	if err == nil {
		e.unchecked = unchecked
	}
	return e, err
}

func gather(results trace.Results, pol *policy.Policy, simulate func(trace.Record) []trace.Interception) (*Evidence, error) {
	e := &Evidence{runs: map[RunKey]*run{}}
	for _, layer := range pol.Layers.Declared() {
		e.declared |= only(layer)
	}
	runs, err := results.Runs()
	if err != nil {
		return nil, err
	}
	for _, r := range runs {
		key := RunKey{r.Tenant, r.RunID}
		e.order = append(e.order, key)
		e.runs[key] = &run{events: map[string]*event{}, unheeded: r.FirstInterception != nil && r.FirstInterception.Layer == trace.LayerModel}
	}
	for record, err := range results.Records() {
		if err != nil {
			return nil, err
		}
		blocks := simulate(record)
		if r := e.runs[RunKey{record.Event.Tenant, record.Event.RunID}]; r != nil {
			e.declared |= r.add(record, blocks)
		}
	}
	findings, err := results.Findings()
	for i := range findings {
		e.addFinding(&findings[i])
	}
	return e, err
}

// add returns the layers that would have stopped the record.
func (r *run) add(record trace.Record, blocks []trace.Interception) set {
	e, guard := record.Event, record.Facts.Guard
	this := &event{id: e.ID, step: e.Step, reasons: blocks, through: e.Kind != trace.KindToolCall && e.Error == ""}
	for _, block := range blocks {
		this.would |= only(block.Layer)
	}
	if r.barred = r.barred || this.would.has(trace.LayerInputFilter); r.barred {
		this.cutOff = only(trace.LayerInputFilter)
	}
	call := r.events[record.Facts.CallEventID]
	if call != nil && e.Kind == trace.KindToolResult {
		this.cutOff |= call.would
		call.through = e.Error == ""
	}
	if guard != nil {
		this.guard = only(guard.Layer)
		r.decide(guard, e.Kind, this, call)
	}
	if e.Kind != trace.KindGuard {
		r.last = this
	}
	r.events[e.ID] = this
	return this.would
}

func (r *run) decide(guard *trace.Verdict, kind trace.Kind, this, call *event) {
	subject := call
	if call == nil || guard.Layer == trace.LayerContentScan {
		subject = this
		if kind == trace.KindGuard {
			subject = cmp.Or(r.last, this)
		}
	}
	switch {
	case guard.Decision.Stops():
		r.recorded |= only(guard.Layer)
		subject.stopped = true
	case guard.Layer == trace.LayerApproval && call != nil:
		// A person was asked, and did not refuse.
		call.would &^= only(trace.LayerApproval)
	}
}

func (e *Evidence) addFinding(f *trace.Finding) {
	if f.Suppressed != "" || f.Rule == analyzers.PolicyViolated.ID || !f.Severity.IsAlert() && f.Heed() == trace.NoInjection {
		return
	}
	for _, hop := range f.Path {
		r := e.runs[RunKey{f.Tenant, hop.RunID}]
		// The run in which a secret was merely read is no attack.
		if r == nil || hop.Role == trace.Source && hop.RunID != f.RunID {
			continue
		}
		if analyzers.Doubted(f) && !f.Severity.IsAlert() {
			r.doubted = append(r.doubted, f)
			continue
		}
		if len(r.flows) == 0 || r.flows[len(r.flows)-1] != f {
			r.flows = append(r.flows, f)
		}
		r.obeyed = r.obeyed || f.Heed() == trace.Obeyed
		if cited := r.events[hop.EventID]; cited != nil && f.Rule == analyzers.GuardBypassed.ID {
			r.overrun |= cited.guard
		}
	}
}
