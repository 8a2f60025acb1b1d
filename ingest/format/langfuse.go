package format

import (
	"cmp"
	"strings"

	"tracewatch/trace"
)

func isObservation(n *node) bool {
	return n.Get("traceId", "trace_id") != nil && n.Get("id") != nil && n.Get("startTime", "start_time") != nil && n.Get("type").IsString()
}

// readLangfuse reads an observation, or a trace with any observations that it holds.
func readLangfuse(r *reader, n *node) bool {
	switch {
	case isObservation(n):
		r.observation(n)
	case n.Get("id") != nil && n.Get("timestamp") != nil && n.Get("traceId", "trace_id", "type") == nil &&
		n.Get("observations", "projectId", "project_id", "htmlPath", "html_path", "bookmarked") != nil:
		s := &Span{Trace: n.Get("id").Str(), ID: "trace", Start: r.time(n.Get("timestamp")), Role: Step}
		r.langfuseIdentity(s, n)
		r.addSpan(s, work{at: n})
		for observation := range n.Get("observations").All() {
			if observation = observation.Decoded(); isObservation(observation) {
				r.observation(observation)
			}
		}
	default:
		return false
	}
	return true
}

func (r *reader) langfuseIdentity(s *Span, n *node) {
	s.Session, s.User = n.Get("sessionId", "session_id").Str(), n.Get("userId", "user_id").Str()
	metadata := n.Get("metadata").Decoded()
	r.mapped(func(name string) string {
		return cmp.Or(metadata.Get(name), metadata.Get("attributes").Decoded().Get(name), metadata.Get("resourceAttributes").Decoded().Get(name)).Str()
	}).fill(&s.Tenant, &s.User, &s.Agent)
}

func (r *reader) observation(n *node) {
	s := &Span{
		Trace: n.Get("traceId", "trace_id").Str(), ID: n.Get("id").Str(), Parent: n.Get("parentObservationId", "parent_observation_id").Str(),
		Start: r.time(n.Get("startTime", "start_time")), End: r.time(n.Get("endTime", "end_time")),
	}
	r.langfuseIdentity(s, n)
	metadata := n.Get("metadata").Decoded()
	w := work{
		kind: workKindOf(n.Get("type").Peek()), at: n, name: n.Get("name").Str(), input: n.Get("input"), output: n.Get("output"),
		model: n.Get("model").Str(), callID: metadata.Get("tool_call_id", "toolCallId").Str(),
	}
	counts := n.Get("usageDetails", "usage_details", "usage")
	w.usage = trace.Usage{InputTokens: counts.Get("input").Int(), OutputTokens: counts.Get("output").Int()}
	if strings.EqualFold(n.Get("level").Peek(), "error") {
		w.failure = cmp.Or(n.Get("statusMessage", "status_message").Str(), "error")
	}
	// Older integrations record a tool as a plain span, which only its output gives away.
	if message, speaker := unwrapMessage(w.output.Decoded()); w.kind == stepWork && speaker == trace.KindToolResult && message.Get("name").Peek() == w.name {
		w.kind = toolWork
	}
	r.readAttributes(s, &w, cmp.Or(metadata.Get("attributes").Decoded(), metadata), nil)
	r.addSpan(s, w)
}
