package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

const (
	// A longer path shows its start and its end.
	firstHops, lastHops = 7, 2
	// Later findings of a campaign get one line each.
	campaignInFull = 3
	barWidth       = 24
)

// Selection is the findings to show, worst first, and a count of the rest.
type Selection struct {
	Shown []trace.Finding
	// Lesser are below the least severity asked for.
	Lesser, Suppressed int
}

// Select keeps the findings from that severity up that are not suppressed.
func Select(findings []trace.Finding, least trace.Severity) Selection {
	var s Selection
	for _, f := range findings {
		switch {
		case f.Suppressed != "":
			s.Suppressed++
		case f.Severity < least:
			s.Lesser++
		default:
			s.Shown = append(s.Shown, f)
		}
	}
	return s
}

// Text writes the report that an investigator reads first.
func Text(w io.Writer, selection Selection, secrets []trace.Secret, style Style) error {
	p := newPage(w, style)
	seen := map[[3]string]int{}
	var repeats []trace.Finding
	for _, f := range selection.Shown {
		campaign := [3]string{f.Tenant, f.Rule, f.Campaign}
		if seen[campaign]++; f.Campaign != "" && seen[campaign] > campaignInFull {
			repeats = append(repeats, f)
			continue
		}
		p.finding(f)
	}
	p.repeats(repeats)
	p.totals(selection)
	p.secrets(secrets)
	return p.Flush()
}

func (p page) finding(f trace.Finding) {
	fmt.Fprintf(p, "%s  %s  %s\n", p.paint(severity[f.Severity], strings.ToUpper(f.Severity.String())), p.paint(bold, f.Rule), p.paint(faint, f.ID))
	summary := p.paint(bold, f.Summary+".")
	if p.Width > 0 {
		summary = ansi.Wrap(summary, p.Width, "")
	}
	fmt.Fprintln(p, summary)
	p.entry("who", p.paint(nil, labelled("agent", f.Agent, "user", f.User, "tenant", f.Tenant, "at", stamp(f.Time))))
	for i, hop := range f.Path {
		switch hidden := len(f.Path) - firstHops - lastHops; {
		case hidden < 2 || i < firstHops || i >= firstHops+hidden:
			p.hop(hop)
		case i == firstHops:
			p.entry("", p.paint(faint, fmt.Sprintf("⋮ %d more hops; replay and --format jsonl show them", hidden)))
		}
	}
	if f.HopsOmitted > 0 {
		p.entry("", p.paint(faint, fmt.Sprintf("⋮ %d later hops are counted but not kept", f.HopsOmitted)))
	}
	if f.Leak != nil {
		p.entry("leak", p.leak(f.Leak, f.Outcome))
	}
	if len(f.Reasons) > 0 {
		p.entry("why", p.paint(nil, strings.Join(f.Reasons, "; ")))
	}
	p.entry("outcome", p.outcome(f))
	if f.Advice != "" {
		p.entry("next", p.paint(nil, f.Advice))
	}
	fmt.Fprintln(p)
}

func labelled(labelsAndValues ...string) string {
	var parts []string
	for pair := range slices.Chunk(labelsAndValues, 2) {
		if pair[1] != "" {
			parts = append(parts, pair[0]+" "+pair[1])
		}
	}
	return strings.Join(parts, ", ")
}

func (p page) hop(hop trace.Hop) {
	place := fmt.Sprintf("%s  run %s, step %d", hop.Origin, hop.RunID, hop.Step)
	p.entry(string(hop.Role), strings.TrimSpace(p.paint(bold, hop.Label())+"  "+p.paint(faint, place)+"  "+p.paint(green, string(hop.Outcome))))
	if hop.Excerpt != "" {
		p.entry("", p.paint(nil, hop.Excerpt))
	}
}

func (p page) leak(leak *trace.Leak, outcome trace.Outcome) string {
	amount := explain.Total(leak).Words(outcome)
	if leak.Pieces > 1 {
		amount += fmt.Sprintf(" in %d pieces", leak.Pieces)
	}
	if leak.Encoding != "" {
		amount += " (" + leak.Encoding + ")"
	}
	if leak.Length == 0 {
		return p.paint(nil, amount)
	}
	return p.paint(red, bar(leak)) + "  " + p.paint(nil, amount)
}

// bar draws which parts of the whole have left.
func bar(leak *trace.Leak) string {
	covers := explain.Total(leak).Parts()
	cells := []rune(strings.Repeat("░", barWidth))
	for i := range cells {
		middle := (2*i + 1) * leak.Length / (2 * barWidth)
		if slices.ContainsFunc(covers, func(r trace.Range) bool { return r.Start <= middle && middle < r.End }) {
			cells[i] = '█'
		}
	}
	return string(cells)
}

func (p page) outcome(f trace.Finding) string {
	text := p.paint(nil, string(f.Outcome))
	if by := f.InterceptedBy; by != nil {
		text = p.paint(green, strings.TrimSuffix(fmt.Sprintf("intercepted by %s at step %d: %s", by.Layer, by.Step, by.Reason), ": "))
	}
	switch would := f.WouldIntercept; {
	case would == nil || f.InterceptedBy != nil && would.Layer.Rank() >= f.InterceptedBy.Layer.Rank():
	case would.Setting == "":
		text += p.paint(nil, fmt.Sprintf("; simulated: the policy's %s layer would stop it (%s)", would.Layer, would.Reason))
	default:
		text += p.paint(nil, fmt.Sprintf("; the %s layer could stop it: %s (%s)", would.Layer, would.Reason, would.Setting))
	}
	return text
}

func (p page) repeats(findings []trace.Finding) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintln(p, p.paint(bold, "More findings with the same source text or destination as one above"))
	rows := [][]string{p.headings("SEVERITY", "RULE", "FINDING", "CAMPAIGN", "RUN", "LAST HOP")}
	for _, f := range findings {
		rows = append(rows, []string{
			p.paint(severity[f.Severity], f.Severity.String()), p.paint(nil, f.Rule), p.paint(nil, f.ID), p.paint(nil, f.Campaign),
			p.paint(nil, f.RunID), p.paint(nil, string(f.Path[len(f.Path)-1].Origin)),
		})
	}
	p.table("  ", rows)
	fmt.Fprintln(p)
}

func (p page) totals(selection Selection) {
	counts := map[trace.Severity]int{}
	for _, f := range selection.Shown {
		counts[f.Severity]++
	}
	var parts []string
	for level := trace.Critical; level > trace.None; level-- {
		if counts[level] > 0 {
			parts = append(parts, p.paint(severity[level], fmt.Sprintf("%d %s", counts[level], level)))
		}
	}
	line := p.paint(bold, english.Plural(len(selection.Shown), "finding", ""))
	if len(parts) > 0 {
		line += ": " + strings.Join(parts, ", ")
	}
	if selection.Lesser > 0 {
		line += fmt.Sprintf("; %d of lower severity hidden (--min-severity info shows them)", selection.Lesser)
	}
	if selection.Suppressed > 0 {
		line += fmt.Sprintf("; %d suppressed by the policy", selection.Suppressed)
	}
	fmt.Fprintln(p, line)
}
