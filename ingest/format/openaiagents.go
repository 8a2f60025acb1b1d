package format

import "cmp"

// readOpenAIAgents reads a trace or a span that the OpenAI Agents SDK exported.
func readOpenAIAgents(r *reader, n *node) bool {
	data := n.Get("span_data", "spanData")
	switch {
	case n.Get("object").Peek() == "trace" && n.Get("id") != nil:
		r.addSpan(&Span{Trace: n.Get("id").Str(), ID: "trace", Session: n.Get("group_id").Str(), Role: Step}, work{at: n})
		return true
	case data.Get("type") == nil || n.Get("trace_id", "traceId") == nil:
		return false
	}
	s := &Span{
		Trace: n.Get("trace_id", "traceId").Str(), ID: n.Get("id", "span_id", "spanId").Str(), Parent: n.Get("parent_id", "parentId").Str(),
		Start: r.time(n.Get("started_at", "startedAt")), End: r.time(n.Get("ended_at", "endedAt")),
	}
	w := work{
		kind: workKindOf(data.Get("type").Peek()), at: n, name: data.Get("name").Str(),
		input: data.Get("input", "_input"), output: data.Get("output", "response", "_response"),
		model: data.Get("model").Str(), usage: usage(data), server: data.At("mcp_data", "server").Str(),
	}
	if failure := n.Get("error"); failure != nil {
		w.failure = cmp.Or(failure.At("data", "error"), failure.Get("message"), failure).Text()
	}
	if w.kind == guardWork {
		w.output = data
	}
	r.addSpan(s, w)
	return true
}
