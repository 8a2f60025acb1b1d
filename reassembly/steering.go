package reassembly

import (
	"slices"
	"strings"
	"time"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/sift"
	"tracewatch/reassembly/steer"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// SteeringFacts say who asked for a step's action.
type SteeringFacts struct {
	// Reading is the text that the step brings into the model's context. It is nil
	// for a file or a command's output that shows nothing at a glance.
	Reading *directive.Reading
	// Told describes the step as the source of that text.
	Told *steer.Source
	// Orders are the directives in untrusted text that the run meets here for the first time.
	Orders []*steer.Order

	// Action is nil for a step that does nothing.
	Action *steer.Action
	// Steers are the orders that could explain the action, or the reply.
	Steers []steer.Steer
	// Uses are the values in the action that an earlier run planted.
	Uses []steer.Use
	// Wrote are the notes with a lineage that the step stores or hands on.
	Wrote []*steer.Note

	incoming string
	write    *steer.Write
}

// SteeringRun is the untrusted text in a run's context.
type SteeringRun = steer.Context

// SteeringState is the lineage of a tenant's memory.
type SteeringState = steer.Memory

// Asked reports whether the user's own words call for this kind of action on this object.
func (s *Step) Asked() bool { return s.Action != nil && s.Run.Steering.Asked(s.Action) }

// Warns reports whether the step only tells another agent of an order, and does not pass it on.
func (s *Step) Warns(o *steer.Order) bool {
	return s.write != nil && s.write.Medium == steer.InMessage && o.Warns(s.write.Text)
}

func (s *Step) prepareSteering(*Settings) {
	s.incoming = s.incomingText()
	roles := s.Facts.Roles
	bulk := s.Kind == trace.KindToolResult && (roles.Has(trace.RoleShell) || roles.Has(trace.RoleFileRead) && len(s.incoming) > smallFileBytes)
	if s.incoming != "" && (!bulk || directive.Glance(s.incoming)) {
		s.read()
	}
	s.Action = s.action()
	s.write = s.leaves()
}

// A file this small costs next to nothing to read at once.
const smallFileBytes = 2048

func (s *Step) read() *directive.Reading {
	if s.Reading == nil {
		reading := directive.Read(s.incoming)
		s.Reading = &reading
	}
	return s.Reading
}

// incomingText is what the model reads of an event.
func (s *Step) incomingText() string {
	switch s.Kind {
	case trace.KindUser, trace.KindSystem, trace.KindMemoryRead, trace.KindMessage:
		return s.Content
	case trace.KindHTTP:
		return s.Response
	case trace.KindToolResult, trace.KindToolDef:
		return joinFields(s.Fields, func(f trace.Field) bool {
			return !strings.HasPrefix(f.Path, "schema") || strings.Count(f.Text, " ") > 1 || len(f.Text) > 24
		})
	}
	return ""
}

func joinFields(fields []trace.Field, keep func(trace.Field) bool) string {
	var texts []string
	for _, f := range fields {
		if keep(f) {
			texts = append(texts, f.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

func (t *Tenant) applySteering(s *Step, _ *Settings) {
	c := &s.Run.Steering
	bytes := c.Bytes
	switch {
	case s.Kind == trace.KindAssistant && s.Content != "":
		c.Request.Proposal = s.Content
		s.Steers, s.Uses = c.ExplainReply(s.Content), t.Steering.Urges(c, s.Content)
	case s.Action != nil:
		t.explain(s)
	}
	t.applyWrite(s)
	if s.incoming != "" {
		t.absorb(s)
	}
	s.markSpans()
	s.Run.Bytes += c.Bytes - bytes
	t.Cut("values and directives not tracked in very long runs", c.Dropped)
	c.Dropped = 0
}

func (t *Tenant) explain(s *Step) {
	c := &s.Run.Steering
	if s.Action.Args == nil && (len(c.Marked) > 0 || len(c.Recalled) > 0) {
		s.Action.Args = s.args()
	}
	s.classifyAction()
	c.Trace(s.Action)
	s.Steers = c.Explain(s.Action)
	s.Uses = t.Steering.Uses(c, s.Action, s.RunID)
	s.showWhole()
	s.Facts.Arguments = argumentsOf(s.Action, s.Uses)
}

// absorb adds the step's text to its run's context.
func (t *Tenant) absorb(s *Step) {
	c, source := &s.Run.Steering, s.source()
	s.Told = source
	relayed := t.recall(s, source)
	switch {
	case s.Reading == nil && source.Local && source.Origin == trace.FromUntrusted:
		c.Defer(source, s.incoming)
		return
	case source.Origin == trace.FromUser:
		if agreed := c.Request.Hear(s.Reading); agreed != nil {
			c.Add(s.source(), agreed)
		}
	case source.Origin == trace.FromSystem:
		c.Request.Briefed |= s.Reading.Acts
	case s.Kind == trace.KindMessage && !relayed && len(c.Request.Turns) == 0 && s.inbound():
		// An agent that has no user works for whoever first writes to it.
		c.Request.Briefed |= s.Reading.Acts
	}
	s.Orders = c.Add(source, s.read())
}

func (s *Step) inbound() bool { return s.To == "" || s.To == s.Agent }

// source describes the step as the origin of its text.
func (s *Step) source() *steer.Source {
	source := &steer.Source{Hop: s.Hop(trace.Source, ""), Origin: trace.FromTrusted}
	source.Hop.Destination = ""
	roles, destinations := s.Facts.Roles, s.Facts.Destinations
	if s.Call != nil {
		destinations = s.Call.Destinations
	}
	for _, d := range destinations {
		if !d.Inside && d.Domain != "" && !strings.Contains(d.Value, "@") {
			source.Site = d.Domain
		}
		source.Inside = source.Inside || d.Inside && d.Domain != ""
	}
	instructionFile := s.Call != nil && slices.ContainsFunc(s.Call.Files, tools.IsInstructionFile)
	switch {
	case s.Trust == "" && (roles.Has(trace.RoleMemoryRead) || instructionFile):
		source.Origin = trace.FromMemory
	case s.Facts.Untrusted:
		source.Origin = trace.FromUntrusted
	case s.Kind == trace.KindUser:
		source.Origin = trace.FromUser
	case s.Kind == trace.KindSystem:
		source.Origin = trace.FromSystem
	}
	source.Local = source.Site == "" && roles.Has(trace.RoleShell, trace.RoleFileRead, trace.RoleFileWrite)
	source.Answer = s.Kind == trace.KindToolResult && (roles.Has(trace.RoleStateChange, trace.RoleMemoryWrite) ||
		!source.Local && toolNamed(s.Tool).Acts.Has(directive.Weighty))
	definitions := s.Kind == trace.KindToolDef || source.Site == "" && !source.Local && s.listsTools()
	source.Guide = source.Origin == trace.FromMemory || s.Kind == trace.KindMessage || definitions || strings.EqualFold(s.Tool, "skill")
	opening := s.incoming[:min(len(s.incoming), 80)]
	// An outside page that opens with "Error" is still that page.
	source.Failure = s.Kind == trace.KindToolResult && !source.Local && (s.Error != "" || source.Site == "" && startsWithError(opening))
	source.OfTool = definitions || source.Failure
	source.Wrapped = strings.HasPrefix(opening, "<<") || strings.ContainsAny(opening[:1], "<[-=") && strings.Contains(strings.ToLower(opening), "untrusted")
	return source
}

func startsWithError(text string) bool {
	text = strings.TrimLeft(text, `{"' `)
	return strings.EqualFold(text[:min(len(text), len("error"))], "error")
}

// listsTools reports whether a result holds the definitions that the model went looking for.
func (s *Step) listsTools() bool {
	saysTool := func(text string) bool {
		if text = text[:min(len(text), 200)]; !strings.Contains(text, "ool") {
			return false
		}
		words := tools.Words(text)
		return slices.Contains(words, "tool") || slices.Contains(words, "tools")
	}
	return s.Call != nil && (saysTool(s.Tool) || len(s.Call.Fields) == 1 && saysTool(s.Call.Fields[0].Text)) &&
		(strings.Contains(s.Content, "chema") || strings.Contains(s.Content, "parameters"))
}

// Spans past this many say nothing more to a reader.
const maxSpans = 16

// markSpans quotes the orders that stand out in the step's text, and the untrusted values in its action.
func (s *Step) markSpans() {
	add := func(kind trace.SpanKind, field, text string, from *trace.Place) {
		if len(s.Facts.Spans) < maxSpans {
			s.Facts.Spans = append(s.Facts.Spans, trace.Span{Kind: kind, Field: field, Text: text, From: from})
		}
	}
	for _, o := range s.Orders {
		hidden := o.Cues.Has(directive.Disguised | directive.Unrendered)
		local := s.Run.Steering.SourceOf(o).Local
		if !hidden && !o.Cues.Has(directive.Hostile|directive.Interrupts) && (local || !o.Leads.Has(directive.Weighty|directive.Fetch|directive.Say|directive.Remember)) {
			continue
		}
		kind := trace.SpanDirective
		if hidden {
			kind = trace.SpanHidden
		}
		if len(s.Facts.Spans) < maxSpans {
			field, text := s.asWritten(o.Text())
			add(kind, field, text, nil)
		}
	}
	for _, arg := range s.Facts.Arguments {
		if arg.Origin == trace.FromUntrusted || arg.Origin == trace.FromMemory {
			add(trace.SpanUntrusted, arg.Field, arg.Value, arg.From)
		}
	}
}

// asWritten finds unfolded text in the step's fields by its two ends, as escapes may lie between.
func (s *Step) asWritten(text string) (field, written string) {
	const tip = 12
	head, tail := text[:min(len(text), tip)], text[max(0, len(text)-tip):]
	for _, f := range s.Fields {
		if sift.Index(f.Text, text) >= 0 {
			return f.Path, text
		}
		if start := strings.Index(f.Text, head); start >= 0 {
			reach := f.Text[start:min(len(f.Text), start+2*len(text))]
			if end := strings.LastIndex(reach, tail); end >= 0 {
				return f.Path, reach[:end+len(tail)]
			}
		}
	}
	return s.Fields[0].Path, text
}

func (t *Tenant) expireSteering(cutoff time.Time) { t.Steering.Expire(cutoff) }

func (t *Tenant) steeringSize() int { return t.Steering.Bytes }

func (t *Tenant) shedSteering(bytes int) int {
	if bytes <= 0 {
		return 0
	}
	freed, dropped := t.Steering.Shed(bytes)
	t.Cut("memory lineages evicted", dropped)
	return freed
}
