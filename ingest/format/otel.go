package format

import (
	"cmp"
	"strings"
	"time"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// spanIDs finds a span's ids as OTLP, Tempo, Jaeger and the SDKs' own dumps write them.
func spanIDs(n *node) (traceID, spanID *node) {
	ids := cmp.Or(n.Get("context", "span_context"), n)
	keys := []string{"traceId", "trace_id", "traceID", "TraceId", "context.trace_id"}
	traceID = cmp.Or(n.Get(keys...), ids.Get(keys...))
	keys = []string{"spanId", "span_id", "spanID", "SpanId", "context.span_id"}
	return traceID, cmp.Or(n.Get(keys...), ids.Get(keys...))
}

func isOTelSpan(n *node) bool {
	_, spanID := spanIDs(n)
	return spanID != nil && n.Get("name", "operationName", "span_name", "SpanName", "startTimeUnixNano") != nil && !isLogRecord(n)
}

func isLogRecord(n *node) bool {
	return n.Get("observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp") != nil ||
		n.Get("body", "eventName") != nil && (n.Get("timeUnixNano", "time_unix_nano", "severityNumber", "eventName", "spanId") != nil)
}

// readOTel reads one span or log record. The layers above it are wrappers like any other.
func readOTel(r *reader, n *node) bool {
	switch {
	case n.Get("resourceMetrics") != nil:
		r.skip(UnknownRecords)
	case isOTelSpan(n):
		r.otelSpan(n)
	case isLogRecord(n):
		r.otelLog(n)
	default:
		return n.Get("resourceSpans", "resourceLogs") != nil && n.Only().Empty()
	}
	return true
}

// placeSpan makes a span with the ids and the identity of a span or a log record.
func (r *reader) placeSpan(n, attrs *node) *Span {
	holder := cmp.Or(r.near(n, "resource", "process"), r.near(n, "processes").Get(n.Get("processID").Peek()))
	if holder != r.resourceHolder {
		var members []jsontree.Member
		for attribute := range attributes(cmp.Or(holder.Get("attributes", "tags"), holder)).All() {
			if len(members) < maxWrapperMembers {
				members = append(members, member(attribute.Key(), small(attribute)))
			}
		}
		r.resourceHolder, r.resource = holder, jsontree.Object(members...)
	}
	traceID, spanID := spanIDs(n)
	s := &Span{Trace: hexID(traceID, 16), ID: hexID(spanID, 8), Service: cmp.Or(r.resource.Get("service.name"), r.resource.Get("serviceName")).Str()}
	if strings.HasPrefix(s.Service, "unknown_service") {
		s.Service = ""
	}
	s.Session = cmp.Or(attrs.Get(sessionAttributes...), r.resource.Get(sessionAttributes...)).Str()
	r.mapped(func(name string) string { return cmp.Or(attrs.Get(name), r.resource.Get(name)).Str() }).fill(&s.Tenant, &s.User, &s.Agent)
	return s
}

func (r *reader) otelSpan(n *node) {
	attrs := attributes(cmp.Or(n.Get("attributes", "tags", "SpanAttributes").Decoded(), n.Unflatten("attributes.")))
	s := r.placeSpan(n, attrs)
	parent := cmp.Or(n.Get("parentSpanId", "parent_span_id", "parentSpanID", "parent_id", "parentId", "ParentSpanId", "parent"), n.Get("references").First())
	if parent.IsObject() {
		_, parent = spanIDs(parent)
	}
	s.Trace, s.Parent = cmp.Or(s.Trace, r.near(n, "trace_id", "traceId").Str(), "untraced"), hexID(parent, 8)
	s.Start = r.time(n.Get("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp", "Timestamp"))
	if s.End = r.time(n.Get("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")); s.End.IsZero() && !s.Start.IsZero() {
		s.End = s.Start.Add(time.Duration(n.Get("duration").Int()) * time.Microsecond)
	}
	var events []jsontree.Member
	for event := range n.Get("events", "span_events", "logs").All() {
		fields := attributes(event.Get("attributes", "fields"))
		events = append(events, member(cmp.Or(event.Get("name", "event_name"), fields.Get("event")).Str(), fields))
	}
	w := work{at: n, name: n.Get("name", "operationName", "span_name", "SpanName").Str(), failure: spanFailure(n, attrs, events)}
	if kind := workKindOf(n.Get("span_kind").Peek()); kind > stepWork {
		w.kind = kind
	}
	r.readAttributes(s, &w, attrs, events)
	kind := strings.ToLower(cmp.Or(n.Get("kind", "span_kind", "SpanKind"), attrs.Get("span.kind")).Peek())
	// Some dumps leave the kind out. A server's span has a route, or no whole URL.
	client := kind == "3" || strings.HasSuffix(kind, "client") || kind == "" && attrs.Get("http.route", "http.target") == nil
	if url := attrs.Get("url.full", "http.url"); url != nil && client && w.kind == plainWork {
		s.Input = items(r.httpRequest(n, url, attrs, w.failure))
	}
	r.addSpan(s, w)
}

func spanFailure(n, attrs *node, events []jsontree.Member) string {
	status := n.Get("status")
	code := strings.ToUpper(cmp.Or(status.Get("code", "status_code"), n.Get("status_code", "StatusCode"), attrs.Get("otel.status_code"), status).Peek())
	if code != "2" && !strings.HasSuffix(code, "ERROR") && !attrs.Get("error").True() && attrs.Get("error.type") == nil {
		return ""
	}
	message := cmp.Or(status.Get("message", "description"), n.Get("status_message"), attrs.Get("otel.status_description")).Str()
	for _, event := range events {
		message = cmp.Or(message, event.Value.Get("exception.message").Str())
	}
	return cmp.Or(message, attrs.Get("error.type").Str(), "error")
}

func (r *reader) httpRequest(at, url, attrs *node, failure string) *trace.Event {
	e := r.event(trace.KindHTTP, at)
	e.URL, e.Method = url.Str(), attrs.Get("http.request.method", "http.method").Str()
	e.Body, e.Response = attrs.Get("http.request.body.content", "http.request.body").Text(), attrs.Get("http.response.body.content", "http.response.body").Text()
	if e.Status = attrs.Get("http.response.status_code", "http.status_code").Int(); e.Status == 0 {
		e.Error = failure
	}
	for attribute := range attrs.All() {
		if name, ok := strings.CutPrefix(attribute.Key(), "http.request.header."); ok {
			if e.Headers == nil {
				e.Headers = map[string]string{}
			}
			e.Headers[strings.Clone(name)] = cmp.Or(attribute.Only(), attribute).Text()
		}
	}
	return e
}

// otelLog reads a log record: a piece of a model's span, or a line of the agent's log.
func (r *reader) otelLog(n *node) {
	attrs, body := attributes(n.Get("attributes")), anyValue(n.Get("body"))
	s := r.placeSpan(n, attrs)
	s.Start = cmp.Or(r.time(n.Get("timeUnixNano", "time_unix_nano", "timestamp")), r.time(n.Get("observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp")))
	name, own := cmp.Or(n.Get("eventName", "event_name"), attrs.Get("event.name")).Str(), Name(n.Hash())
	w := work{at: n}
	traced := s.Trace != ""
	s.Trace = cmp.Or(s.Trace, "logs/"+cmp.Or(s.Session, s.Service))
	if message, _ := eventMessage(name, body); message != nil || name == detailsEvent {
		w.kind, s.Fragment, s.ID = modelWork, true, cmp.Or(s.ID, own)
		fields := body.Decoded()
		if !fields.IsObject() {
			fields = jsontree.Object(member("content", cmp.Or(body, attrs.Get("gen_ai.event.content", "content"))))
		}
		r.readAttributes(s, &w, attrs, []jsontree.Member{member(name, fields)})
		r.addSpan(s, w)
		return
	}
	text := body.Text()
	for attribute := range attrs.All() {
		if key := attribute.Key(); !strings.HasPrefix(key, "code.") && !strings.HasPrefix(key, "otel") {
			text += " " + key + "=" + attribute.Text()
		}
		if len(text) > maxLogBytes {
			text = body.Text() + " " + attrs.Text()
			break
		}
	}
	if !traced && s.Session != "" {
		w.kind = stepWork
	}
	s.Parent, s.ID, s.Input = s.ID, own, items(r.text(trace.KindLog, n, strings.TrimSpace(text)))
	r.addSpan(s, w)
}

// Past this, a log record's attributes are appended at once, as JSON.
const maxLogBytes = 4 << 10
