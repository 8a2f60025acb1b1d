package report

import (
	"fmt"
	"io"
	"strings"

	"tracewatch/trace"
)

// Rules lists rules, one to a line.
func Rules(w io.Writer, rules []*trace.Rule, style Style) error {
	p := newPage(w, style)
	table := [][]string{p.headings("RULE", "SEVERITY", "FINDS")}
	for _, r := range rules {
		table = append(table, []string{p.paint(nil, r.ID), p.paint(severity[r.Severity], r.Severity.String()), p.paint(nil, r.Title)})
	}
	p.table("", table)
	return p.Flush()
}

// Rule explains one rule.
func Rule(w io.Writer, r *trace.Rule, style Style) error {
	p := newPage(w, style)
	fmt.Fprintf(p, "%s  %s  %s\n\n", p.paint(bold, r.ID), p.paint(severity[r.Severity], r.Severity.String()), p.paint(nil, r.Title))
	defence, atlas := "", strings.Join(r.ATLAS, ", ")
	if r.Defence.Layer != "" {
		defence = fmt.Sprintf("%s: %s", r.Defence.Layer, r.Defence.Reason)
	}
	if atlas != "" {
		atlas += " (" + trace.ATLASVersion + ")"
	}
	for _, entry := range [...][2]string{
		{"when", strings.TrimSpace(r.Doc)}, {"next", r.Advice}, {"stop at", defence}, {"policy", r.Defence.Setting},
		{"stage", string(r.Stage)}, {"OWASP", strings.Join(r.OWASP, ", ")}, {"ATLAS", atlas},
	} {
		if entry[1] != "" {
			p.entry(entry[0], p.paint(nil, entry[1]))
		}
	}
	return p.Flush()
}
