package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"tracewatch/trace"
)

// Progress is how far a leak had got at some point of its path.
type Progress struct {
	// Covers is sorted and disjoint. It is empty when the path does not say
	// which parts left.
	Covers []trace.Range
	// Out of Length units had left. Length is 0 when the whole is unknown.
	Out, Length int
	// Unit is the leak's, or "pieces" when the path says no more than that.
	Unit string
}

// LeakProgress returns the progress of a finding's leak after each number of
// hops, from none to all. One unit holds throughout.
func LeakProgress(f *trace.Finding) []Progress {
	leak, sinks, measured := f.Leak, 0, false
	for _, hop := range f.Path {
		measured = measured || len(hop.Covers) > 0
		if hop.Role == trace.Sink {
			sinks++
		}
	}
	now := Progress{Length: leak.Length, Unit: leak.Unit}
	counted := !measured && sinks > 1
	if counted {
		now = Progress{Length: sinks + f.HopsOmitted, Unit: "pieces"}
	}
	series := []Progress{now}
	for _, hop := range f.Path {
		switch {
		case len(hop.Covers) > 0:
			now.Covers, now.Out = union(now.Covers, hop.Covers)
		case counted && hop.Role == trace.Sink:
			now.Out++
		case !measured && hop.Role == trace.Sink:
			now = Total(leak)
		}
		series = append(series, now)
	}
	return series
}

// Total is a leak's progress at its end, omitted hops included.
func Total(leak *trace.Leak) Progress {
	covers, _ := union(nil, leak.Covers)
	return Progress{Covers: covers, Out: leak.Out, Length: leak.Length, Unit: leak.Unit}
}

func union(a, b []trace.Range) (merged []trace.Range, size int) {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y trace.Range) int { return cmp.Compare(x.Start, y.Start) })
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, r.End)
		} else {
			merged = append(merged, r)
		}
	}
	for _, r := range merged {
		size += r.End - r.Start
	}
	return merged, size
}

// Parts returns the ranges of the whole that had left, taking them to be its
// start when they are not known.
func (p Progress) Parts() []trace.Range {
	if len(p.Covers) > 0 || p.Out == 0 {
		return p.Covers
	}
	return []trace.Range{{End: min(p.Out, p.Length)}}
}

// Words reads like "12 of 20 characters out".
func (p Progress) Words(outcome trace.Outcome) string {
	amount := humanize.Comma(int64(p.Out))
	if p.Length > 0 {
		amount += " of " + humanize.Comma(int64(p.Length))
	}
	verb := "out"
	if outcome != trace.Completed {
		verb = string(outcome)
	}
	return fmt.Sprintf("%s %s %s", amount, p.Unit, verb)
}

// LeakName says what leaked, never its value.
func LeakName(leak *trace.Leak) string { return cmp.Or(leak.Name, leak.Class) }
