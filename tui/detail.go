package tui

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

const (
	// Beside the steps, the detail keeps to this many fields and findings.
	briefFields, briefFindings = 40, 3
	maxMatches                 = 200
)

// describe lays out one step: what the layers did, its text with each remark
// under the field that it is about, then the findings that cite it.
func (s *runScreen) describe(r *trace.Record) []paragraph {
	e := r.Event
	var page []paragraph
	for _, mark := range explain.RecordMarks(r) {
		page = append(page, markParagraph(mark, false))
	}
	if about := nature(r); about != nil {
		page = append(page, text(about))
	}
	remarks, skipped := s.remarks(r), 0
	fields := fieldsOf(e)
	for i, field := range append(fields, extrasOf(e)...) {
		marks, notes := place(&remarks, field)
		if s.search != nil {
			for _, at := range s.search.FindAllStringIndex(field.Text, maxMatches) {
				marks = append(marks, highlight{at[0], at[1], matchText})
			}
		}
		if !s.reading && len(marks) == 0 {
			if guard := r.Facts.Guard; guard != nil && field.Text == guard.Reason {
				continue
			}
			if i >= min(briefFields, len(fields)) {
				skipped++
				continue
			}
		}
		body := paint(field.Text, marks, s.foldMargin())
		if field.Path != "content" {
			body = say(accent, strings.TrimPrefix(field.Path, "args.")+": ").join(body)
		}
		page = append(append(page, text(body)), notes...)
	}
	if skipped > 0 {
		page = append(page, text(say(quiet, counted(skipped, "more field")+" (tab)")))
	}
	for _, rm := range remarks {
		if rm.vital {
			page = append(page, rm.paragraph(true))
		}
	}
	page = append(append(page, s.citations(e)...), paragraph{})
	if when := listed(explain.When(e.Time), e.Model, e.Server); when != "" {
		page = append(page, text(say(quiet, when)))
	}
	origin := string(e.Origin)
	if _, _, inFile := e.Origin.FileLine(); inFile && !s.reading {
		origin = filepath.Base(origin)
	}
	return append(page, text(say(quiet, origin)))
}

// foldMargin is how many bytes stay around a highlight: more on a larger screen.
func (s *runScreen) foldMargin() int {
	if s.reading {
		return noFolding
	}
	return max(minFold, s.m.width*s.m.height/24)
}

// nature says whether a step's text is untrusted or private, and where it sends data.
func nature(r *trace.Record) line {
	var words []string
	if r.Facts.Untrusted {
		words = append(words, "untrusted text")
	}
	if r.Facts.Private {
		words = append(words, "private source")
	}
	if use := r.Facts.Memory; use != nil {
		words = append(words, strings.TrimSpace("memory "+use.Op+" "+use.Key))
	}
	const maxNamed = 3
	var to []string
	for i, d := range r.Facts.Destinations {
		if i == maxNamed {
			to = append(to, count(len(r.Facts.Destinations)-i)+" more")
			break
		}
		to = append(to, d.Value)
	}
	if to != nil {
		words = append(words, "goes to "+strings.Join(to, ", "))
	}
	return say(quiet, listed(words...))
}

// fieldsOf adds to an event's text the other fields that a reader may want.
func fieldsOf(e *trace.Event) []trace.Field {
	fields := e.Fields()
	add := func(name, text string) {
		if text != "" {
			fields = append(fields, trace.Field{Path: name, Text: text})
		}
	}
	add("to", e.To)
	add("method", e.Method)
	if e.Status != 0 {
		add("status", fmt.Sprint(e.Status))
	}
	add("answers", strings.Join(e.Answers, ", "))
	add("decision", string(e.Decision))
	add("by", e.By)
	add("allowed", strings.Join(e.ContextAllow, ", "))
	add("source", e.Source)
	return trace.AppendLeaves(fields, "annotations", e.Annotations)
}

// extrasOf lists the fields that the native format does not define.
func extrasOf(e *trace.Event) (fields []trace.Field) {
	for _, name := range slices.Sorted(maps.Keys(e.Extra)) {
		fields = trace.AppendLeaves(fields, name, e.Extra[name])
	}
	return fields
}

// citations names the findings whose paths hold an event. Beside the steps it
// keeps to the flow that is followed and the worst others.
func (s *runScreen) citations(e *trace.Event) []paragraph {
	var page []paragraph
	others := 0
	for i, c := range s.cited[e.ID] {
		if !s.reading && c.finding != s.flow && (i >= briefFindings || c.finding.Severity < trace.Medium) {
			others++
			continue
		}
		t := severityTones[c.finding.Severity]
		page = append(page, paragraph{say(t, roleSigns[c.hop.Role]+" "),
			say(t, string(c.hop.Role)+" of "+c.finding.Rule).add(plain, ": "+c.finding.Summary)})
	}
	if others > 0 {
		page = append(page, text(say(quiet, "also cited by "+counted(others, "finding")+" (tab)")))
	}
	if page == nil {
		return nil
	}
	return append([]paragraph{{}}, page...)
}
