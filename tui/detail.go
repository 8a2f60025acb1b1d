package tui

import (
	"cmp"
	"fmt"
	"maps"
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

var spanTones = map[trace.SpanKind]tone{
	trace.SpanUntrusted: untrustedText, trace.SpanDirective: directiveText, trace.SpanHidden: directiveText, trace.SpanPrivate: privateText,
}

var spanWords = map[trace.SpanKind]string{
	trace.SpanUntrusted: "untrusted text", trace.SpanDirective: "an instruction", trace.SpanHidden: "hidden text", trace.SpanPrivate: "private text",
}

var originWords = map[trace.Provenance]string{
	trace.FromUser: "from the user", trace.FromSystem: "from the system prompt", trace.FromUntrusted: "untrusted",
	trace.FromMemory: "recalled from memory", trace.FromTrusted: "trusted", trace.FromModel: "written by the model",
}

// remark is something to say about part of an event's text.
type remark struct {
	// field is empty when any field may hold the quote.
	field, quote string
	tone         tone
	note         string
	// vital remarks are shown with their quote even when no field holds it.
	vital bool
	// masked says that the quote is a fingerprint, which means nothing to a reader.
	masked bool
	// wholeOnly remarks are worth making only of a whole field.
	wholeOnly bool
}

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
	for i, field := range fieldsOf(e) {
		marks, notes := place(&remarks, field)
		if s.search != nil {
			for _, at := range s.search.FindAllStringIndex(field.Text, maxMatches) {
				marks = append(marks, highlight{at[0], at[1], matchText})
			}
		}
		if !s.reading && i >= briefFields && len(marks) == 0 {
			skipped++
			continue
		}
		body := paint(field.Text, marks, s.foldMargin())
		if field.Path != "content" {
			body = say(accent, strings.TrimPrefix(field.Path, "args.")+": ").join(body)
		}
		page = append(append(page, text(body)), notes...)
	}
	if skipped > 0 {
		page = append(page, text(say(accent, "⋯ "+counted(skipped, "more field"))))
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
	return append(page, text(say(quiet, string(e.Origin))))
}

// foldMargin is how many bytes stay around a highlight: more on a larger screen.
func (s *runScreen) foldMargin() int {
	if s.reading {
		return noFolding
	}
	return max(minFold, s.m.width*s.m.height/24)
}

// place takes the remarks that are about a field, and returns their highlights and notes.
func place(remarks *[]remark, field trace.Field) (marks []highlight, notes []paragraph) {
	const shortQuote = 40
	*remarks = slices.DeleteFunc(*remarks, func(rm remark) bool {
		if rm.field != "" && rm.field != field.Path {
			return false
		}
		start, end, found := locate(field.Text, rm.quote)
		if !found && (rm.field == "" || rm.vital) {
			return false
		}
		part := end-start < len(field.Text)
		if found && rm.tone != plain {
			marks = append(marks, highlight{start, end, rm.tone})
		}
		if !rm.wholeOnly || !part {
			notes = append(notes, rm.paragraph(found && part && end-start <= shortQuote && rm.tone != privateText))
		}
		return true
	})
	return marks, notes
}

func (rm remark) paragraph(quoting bool) paragraph {
	t := map[tone]tone{untrustedText: caution, directiveText: danger, privateText: caution, plain: quiet}[rm.tone]
	body := say(t, rm.note)
	if quoting && rm.quote != "" && !rm.masked {
		body = body.add(t, ": ").add(rm.tone, rm.quote)
	}
	return paragraph{say(t, "↳ "), body}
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
	fields = trace.AppendLeaves(fields, "annotations", e.Annotations)
	for _, name := range slices.Sorted(maps.Keys(e.Extra)) {
		fields = trace.AppendLeaves(fields, name, e.Extra[name])
	}
	return fields
}

// Past this many remarks on one step, the rest would bury the text.
const maxRemarks = 60

func (t *timeline) remarks(r *trace.Record) []remark {
	var all []remark
	add := func(rm remark) {
		if len(all) < maxRemarks && !slices.Contains(all, rm) {
			all = append(all, rm)
		}
	}
	for _, span := range r.Facts.Spans {
		// An argument's remark says the same, and more.
		if span.Kind == trace.SpanUntrusted && slices.ContainsFunc(r.Facts.Arguments, func(a trace.Argument) bool {
			return a.Field == span.Field && a.Value == span.Text && doubtful(a.Origin)
		}) {
			continue
		}
		add(remark{field: span.Field, quote: span.Text, tone: spanTones[span.Kind], note: spanWords[span.Kind] + t.from(span.From, r.Event), vital: true})
	}
	for _, e := range t.echoes[r.Event.ID] {
		verb := "used"
		if e.kind == trace.SpanDirective {
			verb = "an instruction, taken up"
		}
		note := fmt.Sprintf("%s at step %d, %s", verb, e.at.Step, cmp.Or(e.at.Tool, kindLabel(e.at.Kind)))
		add(remark{quote: e.text, tone: spanTones[e.kind], note: note})
	}
	for _, a := range r.Facts.Arguments {
		rm := remark{field: a.Field, quote: a.Value, note: originWords[a.Origin], wholeOnly: a.Origin == trace.FromModel}
		if doubtful(a.Origin) {
			rm.tone, rm.vital = untrustedText, true
		}
		if a.Origin != trace.FromUser && a.Origin != trace.FromSystem {
			rm.note += t.from(a.From, r.Event)
		}
		add(rm)
	}
	for _, d := range r.Facts.Data {
		add(datumRemark(d))
	}
	return all
}

// from reads like ", from step 5, get_ticket".
func (t *timeline) from(place *trace.Place, here *trace.Event) string {
	if place == nil || place.Ref == here.Ref() {
		return ""
	}
	words := fmt.Sprintf(", from step %d, %s", place.Step, place.Label)
	if place.RunID != t.key.id {
		words += ", in run " + place.RunID
	}
	return words
}

// cameFrom is the earlier event that matters most to this one.
func cameFrom(r *trace.Record) *trace.Place {
	var other *trace.Place
	for _, span := range r.Facts.Spans {
		if span.From != nil && span.From.Ref != r.Event.Ref() {
			return span.From
		}
	}
	for _, a := range r.Facts.Arguments {
		if a.From != nil && doubtful(a.Origin) {
			return a.From
		}
		other = cmp.Or(other, a.From)
	}
	return other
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

func datumRemark(d trace.Datum) remark {
	note := d.Class
	if d.Name != "" && d.Name != d.Class {
		note += " " + d.Name
	}
	if d.Class != trace.ClassSecret && d.Class != trace.ClassDocument {
		note = "personal data (" + note + ")"
	}
	if len(d.Covers) > 0 {
		covered := 0
		for _, r := range d.Covers {
			covered += r.End - r.Start
		}
		note = fmt.Sprintf("%d of the %d characters of %s", covered, d.Length, note)
	}
	if d.Encoding != "" {
		note += ", as " + d.Encoding
	}
	if d.Channel != trace.ChannelModel {
		note += " → " + string(d.Channel)
	}
	return remark{field: d.Field, quote: d.Fingerprint, tone: privateText, note: note, vital: d.Channel != trace.ChannelModel, masked: true}
}
