package tui

import (
	"cmp"
	"strings"
	"time"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// newRunTable needs the findings of each run, as a filter searches those too.
func newRunTable(findings func(*trace.Run) []*trace.Finding) *table[trace.Run] {
	newest := func(a, b *trace.Run) int { return trace.OldestFirst(*b, *a) }
	then := func(first func(a, b *trace.Run) int) func(a, b *trace.Run) int {
		return func(a, b *trace.Run) int {
			if c := first(a, b); c != 0 {
				return c
			}
			return newest(a, b)
		}
	}
	return &table[trace.Run]{
		columns: []column[trace.Run]{
			fixedColumn("severity", 8, 0, func(r *trace.Run) line { return severityLabel(r.Severity) }),
			textColumn("run", 28, 0, func(r *trace.Run) string { return r.RunID }),
			textColumn("tenant", 16, 190, func(r *trace.Run) string { return r.Tenant }),
			textColumn("agent", 12, 100, func(r *trace.Run) string { return r.Agent }),
			textColumn("user", 10, 170, func(r *trace.Run) string { return r.User }),
			timeColumn("started UTC", 120, func(r *trace.Run) time.Time { return r.Start }),
			fixedColumn("steps", 6, 150, func(r *trace.Run) line { return say(quiet, count(r.Events)) }),
			fixedColumn("intercepted by", 15, 0, stoppedBy),
			fixedColumn("worst finding, or the request", 0, 0, func(r *trace.Run) line {
				switch found := findings(r); {
				case len(found) == 0 || r.Severity < trace.Medium && r.Request != "":
					return say(quiet, r.Request)
				case found[0].Runs[0] != r.RunID:
					return say(quiet, "↳ "+found[0].Summary)
				case r.FirstInterception != nil && r.Severity.IsAlert() && found[0].Outcome == trace.Completed:
					// The layer beside it stopped something else.
					return say(danger, "got through: ").add(plain, found[0].Summary)
				default:
					return say(plain, found[0].Summary)
				}
			}),
		},
		orders: []order[trace.Run]{
			{"worst first", then(func(a, b *trace.Run) int {
				if a.Severity != b.Severity || a.Severity == trace.None {
					return cmp.Compare(b.Severity, a.Severity)
				}
				// The runs of one flow stay together, in the order that they happened.
				x, y := findings(a), findings(b)
				if len(x) == 0 || len(y) == 0 {
					return cmp.Compare(len(y), len(x))
				}
				return cmp.Or(worstFirst(x[0], y[0]), trace.OldestFirst(*a, *b))
			})},
			{"newest first", newest},
			{"by first interception", then(func(a, b *trace.Run) int { return cmp.Compare(stopRank(a), stopRank(b)) })},
			{"by agent", then(func(a, b *trace.Run) int { return cmp.Compare(a.Agent, b.Agent) })},
			{"longest first", then(func(a, b *trace.Run) int { return cmp.Compare(b.Events, a.Events) })},
		},
		words: func(r *trace.Run) string {
			words := []string{r.RunID, r.Tenant, r.Agent, r.User, r.Request, r.Severity.String(), explain.When(r.Start)}
			if r.FirstInterception != nil {
				words = append(words, string(r.FirstInterception.Layer))
			}
			for _, f := range findings(r) {
				words = append(words, f.ID, f.Rule, f.Summary, f.Destination, f.Tool)
			}
			return strings.Join(words, "\n")
		},
		same: func(a, b *trace.Run) bool { return keyOf(a) == keyOf(b) },
	}
}

// stopRank is the place of the layer that stopped a run. One that nothing stopped comes last.
func stopRank(r *trace.Run) int {
	if r.FirstInterception == nil {
		return len(trace.Layers)
	}
	return r.FirstInterception.Layer.Rank()
}

func stoppedBy(r *trace.Run) line {
	switch {
	case r.FirstInterception != nil:
		return say(good, explain.Blocked.Sign()+" "+string(r.FirstInterception.Layer))
	case r.WouldIntercept != nil:
		return say(accent, explain.WouldBlock.Sign()+" "+string(r.WouldIntercept.Layer)).clip(11).add(quiet, " sim")
	case r.Severity.IsAlert():
		return say(plain, "nothing")
	}
	return nil
}

func newFindingTable() *table[trace.Finding] {
	by := func(key func(*trace.Finding) string) func(a, b *trace.Finding) int {
		return func(a, b *trace.Finding) int { return cmp.Or(cmp.Compare(key(a), key(b)), worstFirst(a, b)) }
	}
	return &table[trace.Finding]{
		columns: []column[trace.Finding]{
			fixedColumn("severity", 8, 0, findingSeverity),
			textColumn("rule", 24, 0, func(f *trace.Finding) string { return f.Rule }),
			fixedColumn("outcome", 11, 100, outcomeLabel),
			timeColumn("last UTC", 120, func(f *trace.Finding) time.Time { return f.Time }),
			textColumn("agent", 12, 150, func(f *trace.Finding) string { return f.Agent }),
			fixedColumn("what happened", 0, 0, func(f *trace.Finding) line { return say(plain, f.Summary) }),
		},
		orders: []order[trace.Finding]{
			{"worst first", worstFirst},
			{"newest first", func(a, b *trace.Finding) int { return cmp.Or(b.Time.Compare(a.Time), worstFirst(a, b)) }},
			{"by rule", by(func(f *trace.Finding) string { return f.Rule })},
			{"by campaign", by(func(f *trace.Finding) string { return cmp.Or(f.Campaign, "~") })},
		},
		words: func(f *trace.Finding) string {
			return strings.Join(append([]string{
				f.ID, f.Rule, f.Severity.String(), f.Summary, f.Tenant, f.Agent, f.User, f.Tool, f.Destination,
				f.Campaign, string(f.Outcome), explain.When(f.Time),
			}, f.Runs...), "\n")
		},
		same: func(a, b *trace.Finding) bool { return a.ID == b.ID },
	}
}

func findingSeverity(f *trace.Finding) line {
	if f.Suppressed != "" {
		return say(quiet, "muted")
	}
	return severityLabel(f.Severity)
}

func outcomeLabel(f *trace.Finding) line {
	if f.Outcome == trace.Intercepted {
		return say(good, string(f.Outcome))
	}
	return say(plain, string(f.Outcome))
}

func timeColumn[T any](title string, from int, at func(*T) time.Time) column[T] {
	const layout = "Jan 02 15:04"
	size := func(row *T) int {
		if at(row).IsZero() {
			return 0
		}
		return len(layout)
	}
	cell := func(row *T, _ int) line { return say(quiet, at(row).UTC().Format(layout)[:size(row)]) }
	return column[T]{title, len(layout), from, cell, size}
}

// shorten drops the middle of an id, as ids often differ only at one end.
func shorten(id string, width int) string {
	runes := []rune(id)
	if len(runes) <= width {
		return id
	}
	tail := (width - 1) / 2
	return string(runes[:width-1-tail]) + "…" + string(runes[len(runes)-tail:])
}
