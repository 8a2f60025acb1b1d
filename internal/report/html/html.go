// Package html writes findings as one page for an incident ticket. The page has
// no script, and its content security policy forbids every request.
package html

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styleSheet string
)

const (
	// Findings past this many get a row in the overview and no section.
	maxSections = 200
	// A longer path shows its start and its end, in the diagram and in the evidence.
	firstHops, lastHops = 3, 2
)

type page struct {
	// Unreadable counts the records and inputs that could not be read.
	Unreadable int
	Style      template.CSS
	StyleHash  string
	// Runs, Events, From and To say what was analysed.
	Runs, Events int
	From, To     time.Time
	Totals       []total
	// Lesser and Suppressed count the findings that are left out.
	Lesser, Suppressed int
	Findings           []trace.Finding
	Sections           []section
	Secrets            []trace.Secret
}

type total struct {
	Severity trace.Severity
	Count    int
}

type section struct {
	*trace.Finding
	Diagram             diagram
	Strip, Marks        []explain.Mark
	Chart               *chart
	First, Folded, Last []step
}

type step struct {
	trace.Hop
	Number int
	Gap    string
}

// Write writes the page for some of the results' findings, in the order given.
func Write(w io.Writer, results trace.Results, findings []trace.Finding, unreadable int) error {
	hash := sha256.Sum256([]byte(styleSheet))
	p := page{Style: template.CSS(styleSheet), StyleHash: base64.StdEncoding.EncodeToString(hash[:]), Findings: findings, Unreadable: unreadable}
	if err := p.survey(results); err != nil {
		return err
	}
	for i := range findings[:min(len(findings), maxSections)] {
		p.Sections = append(p.Sections, newSection(&findings[i]))
	}
	t, err := template.New("page").Funcs(functions()).Parse(pageSource)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := t.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

// survey fills in what the page says of the results as a whole.
func (p *page) survey(results trace.Results) error {
	runs, err := results.Runs()
	if err != nil {
		return err
	}
	p.Runs = len(runs)
	for _, r := range runs {
		p.Events += r.Events
		if p.From.IsZero() {
			p.From = r.Start
		}
		if r.End.After(p.To) {
			p.To = r.End
		}
	}

	all, err := results.Findings()
	if err != nil {
		return err
	}
	for _, f := range all {
		if f.Suppressed != "" {
			p.Suppressed++
		}
	}
	p.Lesser = max(0, len(all)-p.Suppressed-len(p.Findings))
	counts := map[trace.Severity]int{}
	for _, f := range p.Findings {
		counts[f.Severity]++
	}
	for s := trace.Critical; s > trace.None; s-- {
		if counts[s] > 0 {
			p.Totals = append(p.Totals, total{s, counts[s]})
		}
	}

	secrets, err := results.Secrets()
	p.Secrets = explain.MostExposedFirst(secrets)
	return err
}

func newSection(f *trace.Finding) section {
	s := section{Finding: f, Diagram: newDiagram(f), Marks: explain.FindingMarks(f), Chart: newChart(f)}
	s.Strip = explain.Strip(s.Marks)
	for i, hop := range f.Path {
		s.First = append(s.First, step{hop, i + 1, explain.Gap(f.Path[max(0, i-1)].Time, hop.Time)})
	}
	if end := firstHops + folded(f); end > firstHops {
		s.First, s.Folded, s.Last = s.First[:firstHops], s.First[firstHops:end], s.First[end:]
	}
	return s
}

// folded counts the hops in the middle of a path that are put away.
func folded(f *trace.Finding) int {
	if n := len(f.Path) - firstHops - lastHops; n > 1 {
		return n
	}
	return 0
}

// part is text that a reader would see, or a spelling of what they would not.
type part struct {
	Text   string
	Hidden bool
}

func parts(text string) []part {
	var all []part
	for text, hidden := range explain.Visible(text) {
		all = append(all, part{text, hidden})
	}
	return all
}

var stateClasses = map[explain.State]string{
	explain.Untested: "untested", explain.CouldBlock: "could", explain.WouldBlock: "would",
	explain.Declined: "blocked", explain.Obeyed: "obeyed", explain.Blocked: "blocked",
}

func functions() template.FuncMap {
	return template.FuncMap{
		// All text from a trace goes through one of these two, so that it cannot hide or reorder anything.
		"text":  trace.Printable,
		"parts": parts,

		"when":     explain.When,
		"leakName": explain.LeakName,
		"count":    func(n int, noun string) string { return english.Plural(n, noun, "") },
		"layer":    func(l trace.Layer) string { return trace.Printable(strings.ReplaceAll(string(l), "_", " ")) },
		"state":    func(s explain.State) string { return stateClasses[s] },
		"rotate":   explain.Rotate,
	}
}
