package tui

import (
	"cmp"
	"slices"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// timeline is one run's steps, indexed so that a key costs the same in a long run.
type timeline struct {
	key      runKey
	steps    []trace.Record
	findings []*trace.Finding
	// cited lists the findings whose paths hold each event, worst first.
	cited map[string][]citation
	// echoes lists where the text of each event turns up later.
	echoes map[string][]echo
	// marks holds the first time that each layer was in each state.
	marks []explain.Mark
	// stops are the steps at which a layer stopped something or would have, in order.
	stops []int
}

type citation struct {
	finding *trace.Finding
	hop     *trace.Hop
}

// echo is text of one event that a later step uses.
type echo struct {
	text string
	kind trace.SpanKind
	at   *trace.Event
	// again says that other steps use it too.
	again bool
}

// An event that many steps copy from shows only the first of them.
const maxEchoes = 20

func newTimeline(key runKey, steps []trace.Record, findings []*trace.Finding) *timeline {
	t := &timeline{key: key, steps: steps, findings: findings, cited: map[string][]citation{}, echoes: map[string][]echo{}}
	for i := range steps {
		t.addRecord(&steps[i])
	}
	for _, f := range findings {
		t.addFinding(f)
	}
	slices.Sort(t.stops)
	t.stops = slices.Compact(t.stops)
	return t
}

func (t *timeline) addRecord(r *trace.Record) {
	for _, mark := range explain.RecordMarks(r) {
		t.addMark(mark)
	}
	add := func(from *trace.Place, text string, kind trace.SpanKind) {
		if from == nil || from.RunID != t.key.id || from.EventID == r.Event.ID {
			return
		}
		known := t.echoes[from.EventID]
		if i := slices.IndexFunc(known, func(e echo) bool { return e.text == text }); i >= 0 {
			known[i].again = known[i].again || known[i].at != r.Event
		} else if len(known) < maxEchoes {
			t.echoes[from.EventID] = append(known, echo{text: text, kind: kind, at: r.Event})
		}
	}
	for _, span := range r.Facts.Spans {
		add(span.From, span.Text, span.Kind)
	}
	for _, argument := range r.Facts.Arguments {
		if doubtful(argument.Origin) {
			add(argument.From, argument.Value, trace.SpanUntrusted)
		}
	}
}

func doubtful(origin trace.Provenance) bool {
	return origin == trace.FromUntrusted || origin == trace.FromMemory
}

func (t *timeline) addFinding(f *trace.Finding) {
	var firstSink, last *trace.Hop
	for i := range f.Path {
		if hop := &f.Path[i]; hop.RunID == t.key.id {
			t.cited[hop.EventID] = append(t.cited[hop.EventID], citation{f, hop})
			if last = hop; firstSink == nil && hop.Role == trace.Sink {
				firstSink = hop
			}
		}
	}
	if last == nil || f.Suppressed != "" {
		return
	}
	// Recorded and simulated blocks come from the steps themselves.
	for _, mark := range explain.FindingMarks(f) {
		if mark.Step = cmp.Or(firstSink, last).Step; mark.Layer == trace.LayerModel && mark.State >= explain.Declined ||
			mark.State == explain.CouldBlock && f.Severity >= trace.Medium && f.RunID == t.key.id {
			t.addMark(mark)
		}
	}
}

func (t *timeline) addMark(mark explain.Mark) {
	if mark.State == explain.Blocked || mark.State == explain.WouldBlock || mark.State == explain.Declined {
		t.stops = append(t.stops, mark.Step)
	}
	i := slices.IndexFunc(t.marks, func(m explain.Mark) bool { return m.Layer == mark.Layer && m.State == mark.State })
	if i >= 0 && mark.Step < t.marks[i].Step {
		t.marks[i] = mark
	} else if i < 0 && mark.Layer.Rank() >= 0 {
		t.marks = append(t.marks, mark)
	}
}

// strip is the state of the layers once a step has passed.
func (t *timeline) strip(step int) []explain.Mark {
	return explain.Strip(slices.DeleteFunc(slices.Clone(t.marks), func(m explain.Mark) bool { return m.Step > step }))
}

// index finds a step. It reports false for one that the results no longer hold.
func (t *timeline) index(step int) (int, bool) {
	i, found := slices.BinarySearchFunc(t.steps, step, func(r trace.Record, step int) int { return cmp.Compare(r.Event.Step, step) })
	return min(i, len(t.steps)-1), found
}

// reached counts the hops of a flow that have happened once a step of this run has passed.
func (t *timeline) reached(f *trace.Finding, step int) int {
	hops := max(0, t.entry(f))
	for i := hops; i < len(f.Path); i++ {
		if hop := &f.Path[i]; hop.RunID == t.key.id && hop.Step <= step {
			hops = i + 1
		}
	}
	return hops
}

// entry is the first hop of a flow in this run, or -1.
func (t *timeline) entry(f *trace.Finding) int {
	return slices.IndexFunc(f.Path, func(hop trace.Hop) bool { return hop.RunID == t.key.id })
}
