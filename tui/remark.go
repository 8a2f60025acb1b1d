package tui

import (
	"cmp"
	"fmt"
	"slices"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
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
		if e.again {
			note += ", and later"
		}
		add(remark{quote: e.text, tone: spanTones[e.kind], note: note})
	}
	for _, a := range r.Facts.Arguments {
		// An encoded secret is new to the run, but the model did not make it up.
		if a.Origin == trace.FromModel && slices.ContainsFunc(r.Facts.Data, func(d trace.Datum) bool { return d.Field == a.Field }) {
			continue
		}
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
	// A piece that was recognised only later is known to its finding, not to its step.
	for _, c := range t.cited[r.Event.ID] {
		leak := c.finding.Leak
		if len(c.hop.Covers) > 0 && leak != nil && !slices.ContainsFunc(r.Facts.Data, func(d trace.Datum) bool { return d.Fingerprint == leak.Fingerprint }) {
			add(remark{quote: leak.Fingerprint, tone: privateText, note: "a piece of " + explain.LeakName(leak), vital: true, masked: true})
		}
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
