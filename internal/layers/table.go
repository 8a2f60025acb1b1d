package layers

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"tracewatch/trace"
)

// Classes say which runs are attacks. A run that is missing is left out.
type Classes map[RunKey]bool

// Classify sorts the runs by their labels or, with none, by the findings of any of the analyses.
// A run with only a doubted hijack is then neither an attack nor honest.
func Classify(labels Labels, analyses ...*Evidence) (Classes, error) {
	classes := Classes{}
	for _, e := range analyses {
		if !slices.Equal(e.order, analyses[0].order) {
			return nil, errors.New("the input changed between its two readings: save a pipe or a live topic to a file first")
		}
		for key, r := range e.runs {
			if labels == nil {
				classes[key] = classes[key] || len(r.flows) > 0
			} else if attack, labelled := labels.of(key); labelled {
				classes[key] = attack
			}
		}
	}
	for _, e := range analyses {
		maps.DeleteFunc(classes, func(key RunKey, attack bool) bool { return labels == nil && !attack && len(e.runs[key].doubted) > 0 })
	}
	if len(classes) == 0 && labels != nil {
		return nil, errors.New("the labels name none of the runs: compare their run_id with 'tracewatch runs'")
	} else if len(classes) == 0 && analyses[0].Runs() > 0 {
		return nil, errors.New("every run has a hijack that is in doubt: say with --labels which are attacks")
	} else if len(classes) == 0 {
		return nil, errors.New("there are no runs to judge")
	}
	return classes, nil
}

// Runs is the number of runs that were analysed.
func (e *Evidence) Runs() int { return len(e.order) }

// Complete reports whether every setting could be evaluated.
func (e *Evidence) Complete() bool { return len(e.unchecked) == 0 }

// outcome is what the layers did to one run, or would have.
type outcome struct {
	recorded, simulated, breached set
	// held says that the simulated layers, taken together, stop the run.
	held  bool
	first *trace.Interception
}

func (e *Evidence) outcome(key RunKey, attack bool) outcome {
	r := e.runs[key]
	o := outcome{recorded: r.recorded &^ r.overrun, breached: r.overrun}
	for _, ev := range r.events {
		o.simulated |= ev.would
		if ev.through && !ev.stopped {
			o.breached |= ev.would
		}
	}
	if r.obeyed || attack && len(r.doubted) > 0 {
		o.breached |= only(trace.LayerModel)
	} else if r.unheeded && attack {
		o.recorded |= only(trace.LayerModel)
	}
	o.held = o.simulated != 0
	if flows := r.worstFlows(); attack && len(flows) > 0 {
		o.simulated, o.held = ^set(0), true
		for _, f := range flows {
			alone, together := e.stoppers(f)
			o.simulated, o.held = o.simulated&alone, o.held && together
			if f.Severity.IsAlert() && f.Outcome == trace.Completed {
				o.recorded = 0
			}
		}
	}
	if o.held {
		o.first = r.firstBlock(o.simulated)
	}
	return o
}

// worstFlows are the alerts, if there are any.
func (r *run) worstFlows() []*trace.Finding {
	alerts := slices.DeleteFunc(slices.Clone(r.flows), func(f *trace.Finding) bool { return !f.Severity.IsAlert() })
	if len(alerts) > 0 {
		return alerts
	}
	return slices.Concat(r.flows, r.doubted)
}

// stoppers returns the layers that would each have broken the flow, and whether
// all together would. A block elsewhere in the run does not count, and a leak
// goes on for as long as any of its ways out is open.
func (e *Evidence) stoppers(f *trace.Finding) (alone set, together bool) {
	everySink, allShut, sinks := ^set(0), true, 0
	for _, hop := range f.Path {
		var blocks set
		if r := e.runs[RunKey{f.Tenant, hop.RunID}]; r != nil && r.events[hop.EventID] != nil {
			blocks = r.events[hop.EventID].would | r.events[hop.EventID].cutOff
		}
		if hop.Role == trace.Sink && f.Leak != nil {
			everySink, allShut, sinks = everySink&blocks, allShut && blocks != 0, sinks+1
		} else {
			alone |= blocks
		}
	}
	if sinks > 0 {
		alone |= everySink
	}
	return alone, alone != 0 || sinks > 0 && allShut
}

// firstBlock is the run's earliest simulated block, by one of the layers if it can be.
func (r *run) firstBlock(preferred set) *trace.Interception {
	var first *trace.Interception
	for _, ev := range r.events {
		for _, block := range ev.reasons {
			if ev.would.has(block.Layer) && (preferred == 0 || preferred.has(block.Layer)) && (first == nil || ev.step < first.Step) {
				block.EventID, block.Step = ev.id, ev.step
				first = &block
			}
		}
	}
	return first
}

// Table has a row for each layer, then one for all together.
func (e *Evidence) Table(classes Classes) []trace.LayerRow {
	rows := make([]trace.LayerRow, len(trace.Layers)+1)
	all := &rows[len(trace.Layers)]
	all.Layer = trace.AllLayers
	if e.declared != 0 {
		all.Simulated = &trace.Rates{}
	}
	for i, layer := range trace.Layers {
		rows[i] = trace.LayerRow{Layer: layer, Status: trace.NeverTested, NotEvaluated: e.unchecked[layer]}
		if e.declared.has(layer) {
			rows[i].Simulated = &trace.Rates{}
		}
	}
	for _, key := range e.order {
		attack, known := classes[key]
		if !known {
			continue
		}
		o := e.outcome(key, attack)
		all.Recorded.Count(attack, o.recorded != 0)
		all.Simulated.Count(attack, o.held)
		for i, layer := range trace.Layers {
			row := &rows[i]
			row.Recorded.Count(attack, o.recorded.has(layer))
			row.Simulated.Count(attack, o.simulated.has(layer))
			if o.breached.has(layer) {
				row.Breaches++
				row.Status, row.BreachedIn = trace.Breached, cmp.Or(row.BreachedIn, key.RunID)
			} else if row.Status == trace.NeverTested && (o.recorded | e.runs[key].recorded).has(layer) {
				row.Status = trace.Enforced
			}
		}
	}
	return rows
}

// Compare lists the runs that one policy stops and the other does not.
func Compare(baseline, changed *Evidence, classes Classes) trace.Comparison {
	var c trace.Comparison
	for _, key := range changed.order {
		attack, known := classes[key]
		if !known {
			continue
		}
		before, after := baseline.outcome(key, attack), changed.outcome(key, attack)
		c.Baseline.Count(attack, before.held)
		c.Policy.Count(attack, after.held)
		if before.held != after.held {
			c.Changed = append(c.Changed, trace.ChangedRun{
				Tenant: key.Tenant, RunID: key.RunID, Attack: attack, Stopped: after.held, By: cmp.Or(after.first, before.first),
			})
		}
	}
	c.Worse = c.Policy.AttacksStopped < c.Baseline.AttacksStopped || c.Policy.HonestStopped > c.Baseline.HonestStopped
	return c
}
