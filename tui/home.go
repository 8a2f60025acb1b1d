package tui

import (
	"fmt"
	"strings"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// list is what the table of runs and the table of findings share.
type list interface {
	view(title line, width, height int) []line
	step(by int)
	page() int
	point(row int) bool
	sortBy(direction int)
	narrow(filter string)
	filtered() string
}

// home is the first screen: the runs or the findings, above a preview.
type home struct {
	m          *model
	runs       *table[trace.Run]
	findings   *table[trace.Finding]
	onFindings bool
	totals     line
}

func newHome(m *model) *home {
	h := &home{m: m, findings: newFindingTable()}
	h.runs = newRunTable(func(r *trace.Run) []*trace.Finding { return m.catalog.byRun[keyOf(r)] })
	h.update(news{catalog: m.catalog})
	return h
}

func (h *home) update(n news) {
	h.runs.fill(n.catalog.runs)
	h.findings.fill(n.catalog.findings)
	var bySeverity [trace.Critical + 1]int
	for _, f := range n.catalog.findings {
		if f.Suppressed == "" {
			bySeverity[f.Severity]++
		}
	}
	h.totals = nil
	for s := trace.Critical; s > trace.None; s-- {
		if bySeverity[s] > 0 {
			h.totals = h.totals.add(severityTones[s], "  "+count(bySeverity[s])+" "+s.String())
		}
	}
	if h.totals == nil {
		h.totals = say(plain, "  no findings")
	}
}

func (h *home) list() list {
	if h.onFindings {
		return h.findings
	}
	return h.runs
}

func (h *home) keys() []binding {
	l, other := h.list(), "findings"
	if h.onFindings {
		other = "runs"
	}
	escape := ""
	if l.filtered() != "" {
		escape = "clear"
	}
	return append([]binding{
		{"enter right l", "", "enter", "open", "replay the run, or show the finding's flow (also →, l)", func(int) { h.open() }},
		{"f", "", "f", "flow", "show the flow of the run's worst finding", func(int) { h.openFlow() }},
		{"tab shift+tab", "", "tab", other, "switch between runs and findings", func(int) { h.onFindings = !h.onFindings }},
		{"/", "", "/", "filter", "filter by words: ids, agent, user, severity, rule, layer, host, date", func(int) {
			h.m.prompt = &prompt{label: "filter", text: l.filtered(), changed: l.narrow, done: l.narrow}
		}},
		{"esc", "", "esc", escape, "clear the filter", func(int) {
			if l.filtered() != "" {
				l.narrow("")
			}
		}},
		{"s", "S", "s", "sort", "next order (S: previous)", l.sortBy},
	}, moving("row", l.page(), l.step)...)
}

func (h *home) open() {
	if h.onFindings {
		h.openFlow()
	} else if r := h.runs.current(); r != nil {
		h.m.openRun(keyOf(r))
	}
}

func (h *home) openFlow() {
	if found := h.selectedFindings(); len(found) > 0 {
		h.m.openFlow(found[0], 0)
	} else {
		h.m.tell("There is no finding here.")
	}
}

func (h *home) selectedFindings() []*trace.Finding {
	if f := h.findings.current(); h.onFindings && f != nil {
		return []*trace.Finding{f}
	}
	if r := h.runs.current(); !h.onFindings && r != nil {
		return h.m.catalog.byRun[keyOf(r)]
	}
	return nil
}

func (h *home) wheel(_, _, direction int) { h.list().step(direction) }

func (h *home) click(_, y int) {
	if h.list().point(y - 1) {
		h.open()
	}
}

func (h *home) view(width, height int) []line {
	var status line
	if n := h.m.options.Unreadable; n > 0 {
		status = say(alarm, count(n)+" unreadable (listed on exit) ")
	} else if h.m.options.Live {
		status = say(good, "● live ")
	}
	tab := func(name string, n int, on bool) line {
		if on {
			return say(strong, "["+name+" "+count(n)+"]")
		}
		return say(quiet, name+" "+count(n))
	}
	tabs := tab("Runs", len(h.runs.all), !h.onFindings).join(spaces(2), tab("Findings", len(h.findings.all), h.onFindings))
	previewHeight := min(12, max(4, height/3+1))
	rows := []line{spread(say(strong, " tracewatch").join(h.totals), status, width)}
	rows = append(rows, h.list().view(tabs, width, height-1-previewHeight)...)
	title, page := h.preview(previewHeight)
	preview := pager{paragraphs: page}
	return append(rows, preview.boxed(title, "enter", width, previewHeight)...)
}

func (h *home) preview(height int) (title line, page []paragraph) {
	if h.onFindings {
		if f := h.findings.current(); f != nil {
			return findingTitle(f), append([]paragraph{text(say(strong, f.Summary))}, account(f)...)
		}
		return nil, nil
	}
	r := h.runs.current()
	if r == nil {
		return nil, []paragraph{text(say(quiet, "No runs to show."))}
	}
	page = append(page, text(say(quiet, listed(r.Agent, r.User, explain.When(r.Start), counted(r.Events, "step")))))
	found := h.selectedFindings()
	for _, f := range found[:min(len(found), height)] {
		page = append(page, paragraph{findingSeverity(f).fit(9), say(plain, f.Summary).add(quiet, "  "+f.Rule)})
	}
	if stop := r.FirstInterception; stop != nil && stop.Layer != trace.LayerModel {
		page = append(page, paragraph{say(good, "stopped").fit(9), say(plain, fmt.Sprintf("by %s at step %d", stop.Layer, stop.Step)).add(quiet, "  "+stop.Reason)})
	}
	if r.Request != "" {
		page = append(page, paragraph{say(quiet, "request").fit(9), say(plain, r.Request)})
	}
	return say(strong, r.RunID), page
}

// listed joins the parts that are not empty.
func listed(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}
