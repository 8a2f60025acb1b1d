package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"tracewatch/trace"
)

// Runs writes one row for each run, worst first.
func Runs(w io.Writer, runs []trace.Run, style Style) error {
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b trace.Run) int { return cmp.Compare(b.Severity, a.Severity) })
	p := newPage(w, style)
	rows := [][]string{p.headings("SEVERITY", "FINDINGS", "FIRST INTERCEPTION", "RUN", "TENANT", "AGENT", "START", "EVENTS")}
	for _, r := range runs {
		stopped := "-"
		if first := r.FirstInterception; first != nil {
			stopped = fmt.Sprintf("%s, step %d", first.Layer, first.Step)
		}
		rows = append(rows, []string{
			p.paint(severity[r.Severity], r.Severity.String()), strconv.Itoa(r.Findings), p.paint(nil, stopped), p.paint(nil, clip(r.RunID, 100)),
			p.paint(nil, clip(r.Tenant, 40)), p.paint(nil, clip(cmp.Or(r.Agent, "-"), 40)), cmp.Or(stamp(r.Start), "-"), strconv.Itoa(r.Events),
		})
	}
	p.table("", rows)
	return p.Flush()
}
