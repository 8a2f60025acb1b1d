package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"tracewatch/trace"
)

// Layers writes the table of defence layers. Basis says how attacks were told from honest runs.
func Layers(w io.Writer, rows []trace.LayerRow, basis string, style Style) error {
	p, total := newPage(w, style), rows[len(rows)-1]
	fmt.Fprintf(p, "%s and %s, %s\n\n", english.Plural(total.Recorded.Attacks, "attack", ""),
		english.Plural(total.Recorded.Honest, "honest run", ""), trace.Printable(basis))
	table := [][]string{p.headings("", "", "RECORDED", "", "SIMULATED", ""), p.headings("LAYER", "BOUNDARY", "ATTACKS", "HONEST", "ATTACKS", "HONEST")}
	partial := slices.ContainsFunc(rows, func(r trace.LayerRow) bool { return r.NotEvaluated != nil })
	var notes []string
	for _, row := range rows {
		status := p.paint(faint, string(row.Status))
		switch row.Status {
		case trace.Enforced:
			status = p.paint(green, string(row.Status))
		case trace.Breached:
			status = p.paint(red, string(row.Status))
			notes = append(notes, fmt.Sprintf("%s was breached in %s, first in %s", row.Layer, english.Plural(row.Breaches, "run", ""), row.BreachedIn))
		}
		simulated := shares(row.Simulated)
		if row.NotEvaluated != nil {
			notes = append(notes, fmt.Sprintf("%s: %s cannot be evaluated on a store; read the traces themselves", row.Layer, english.WordSeries(row.NotEvaluated, "and")))
		}
		if row.NotEvaluated != nil || partial && row.Layer == trace.AllLayers {
			simulated = []string{atLeast(row.Simulated.AttacksStopped), atLeast(row.Simulated.HonestStopped)}
		}
		table = append(table, slices.Concat([]string{string(row.Layer), status}, shares(&row.Recorded), simulated))
	}
	p.table("", table)
	fmt.Fprintf(p, "\n%s\n", p.paint(faint, "Each figure counts the runs that were stopped, or would have been."))
	if total.Simulated == nil {
		notes = append(notes, "Nothing was simulated: name a --policy with layers, which 'tracewatch policy init' drafts.")
	}
	for _, note := range notes {
		fmt.Fprintln(p, trace.Printable(note))
	}
	return p.Flush()
}

func atLeast(n int) string {
	if n == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%d or more", n)
}

func shares(r *trace.Rates) []string {
	if r == nil {
		return []string{"-", "-"}
	}
	return []string{share(r.AttacksStopped, r.Attacks), share(r.HonestStopped, r.Honest)}
}

func share(part, whole int) string {
	if whole == 0 {
		return "0/0"
	}
	return fmt.Sprintf("%d/%d %s%%", part, whole, strings.TrimSuffix(fmt.Sprintf("%.1f", 100*float64(part)/float64(whole)), ".0"))
}

// Comparison writes the runs that changed between two policies, and the verdict.
func Comparison(w io.Writer, c trace.Comparison, style Style) error {
	p := newPage(w, style)
	if len(c.Changed) > 0 {
		table := [][]string{p.headings("RUN", "TENANT", "CHANGE (SIMULATED)", "BY")}
		for _, run := range c.Changed {
			class, change, colour, by := "honest run", "no longer stopped", red, "a block in an earlier run"
			if run.Attack {
				class = "attack"
			}
			if run.Stopped {
				change = "now stopped"
			}
			if run.Attack == run.Stopped {
				colour = green
			}
			if run.By != nil {
				by = fmt.Sprintf("%s, step %d: %s", run.By.Layer, run.By.Step, run.By.Reason)
			}
			table = append(table, []string{p.paint(nil, run.RunID), p.paint(nil, run.Tenant), p.paint(colour, class+" "+change), p.paint(nil, by)})
		}
		fmt.Fprintln(p)
		p.table("", table)
	}
	verdict := p.paint(green, "No worse than the baseline")
	if c.Worse {
		verdict = p.paint(red, "Worse than the baseline")
	}
	fmt.Fprintf(p, "\n%s: attacks stopped %d to %d of %d, honest runs stopped %d to %d of %d (simulated)\n", verdict,
		c.Baseline.AttacksStopped, c.Policy.AttacksStopped, c.Policy.Attacks, c.Baseline.HonestStopped, c.Policy.HonestStopped, c.Policy.Honest)
	return p.Flush()
}
