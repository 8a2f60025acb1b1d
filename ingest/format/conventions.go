package format

import (
	"cmp"
	"strings"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// readAttributes fills a span and its work in from the attributes of OpenTelemetry
// GenAI, OpenLLMetry, OpenInference and the frameworks that add their own. Events
// are the span's, each an object with a name and attributes.
func (r *reader) readAttributes(s *Span, w *work, attrs *node, events []jsontree.Member) {
	s.Session = cmp.Or(s.Session, attrs.Get(sessionAttributes...).Str())
	s.User = cmp.Or(s.User, attrs.Get("user.id", "enduser.id", "langfuse.user.id", "traceloop.association.properties.user_id").Str())
	s.Agent = cmp.Or(s.Agent, attrs.Get("gen_ai.agent.name", "agent.name", "agent_name", "gen_ai.agent.id").Str())
	if w.kind <= stepWork {
		w.kind = max(w.kind, kindOfAttributes(attrs))
	}
	input, output := attrs.Get(inputAttributes...), attrs.Get(outputAttributes...)
	switch w.kind {
	case toolWork:
		r.toolAttributes(w, attrs, events)
	case modelWork, agentWork:
		r.modelAttributes(w, attrs, events)
	case retrievalWork:
		w.output = cmp.Or(w.output, attrs.Get("gen_ai.retrieval.documents"), attrs.Unflatten("retrieval.documents."))
	case guardWork:
		w.output = cmp.Or(attrs.Get("gen_ai.security.action.type", "gen_ai.security.verdict.type", "gen_ai.security.decision.type"), w.output)
		w.callID = attrs.Get("gen_ai.tool.call.id").Str()
	case stepWork:
		r.memoryOperation(s, w.at, attrs)
	}
	w.input, w.output = cmp.Or(w.input, input), cmp.Or(w.output, output)
	if w.kind == agentWork {
		w.name = cmp.Or(attrs.Get("traceloop.entity.name", "graph.node.id").Str(), w.name)
	}
}

var (
	sessionAttributes = []string{
		"gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "langfuse.session.id",
		"traceloop.association.properties.session_id", "traceloop.association.properties.conversation_id",
		"traceloop.association.properties.thread_id", "traceloop.association.properties.chat_id",
	}
	inputAttributes  = []string{"input.value", "traceloop.entity.input", "langfuse.observation.input", "mlflow.spanInputs"}
	outputAttributes = []string{"output.value", "traceloop.entity.output", "langfuse.observation.output", "mlflow.spanOutputs"}
	toolAttributes   = []string{"gen_ai.tool.name", "tool.name", "ai.toolCall.name"}
)

func kindOfAttributes(attrs *node) (kind workKind) {
	for _, key := range []string{
		"gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type",
		"langfuse.observation.type", "mlflow.spanType", "mcp.method.name",
	} {
		if kind = max(kind, workKindOf(strings.Trim(attrs.Get(key).Peek(), `"`))); kind > stepWork {
			return kind
		}
	}
	if name := attrs.Get(toolAttributes...); name != nil && attrs.Get("openinference.span.kind") == nil {
		return toolWork
	}
	operation := attrs.Get("gen_ai.operation.name", "llm.request.type", "openinference.span.kind").Peek()
	switch {
	case strings.HasPrefix(strings.ToLower(operation), "embed") || operation == "create_agent" || operation == "invoke_workflow":
		return kind
	case attrs.Get("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt.0.content", "llm.input_messages.0.message.role",
		"gcp.vertex.agent.llm_request", "ai.prompt.messages") != nil,
		operation == "" && attrs.Get("gen_ai.request.model") != nil:
		return modelWork
	case attrs.Get("pydantic_ai.all_messages", "all_messages_events") != nil:
		return agentWork
	}
	return kind
}

func (r *reader) toolAttributes(w *work, attrs *node, events []jsontree.Member) {
	w.name = cmp.Or(attrs.Get(toolAttributes...).Str(), attrs.Get("traceloop.entity.name").Str(), toolName(w.name))
	if strings.HasPrefix(w.name, "(merged") {
		w.kind = stepWork // Google ADK's summary of parallel calls.
		return
	}
	w.callID = cmp.Or(w.callID, attrs.Get("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id").Str())
	w.input = cmp.Or(w.input, attrs.Get("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args",
		"ai.toolCall.args", "ai.toolCall.input", "gen_ai.tool.arguments", "gen_ai.tool.input"))
	w.output = cmp.Or(w.output, attrs.Get("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response",
		"ai.toolCall.result", "ai.toolCall.output", "gen_ai.tool.output"))
	// Strands puts the arguments and the result in events that were meant for messages.
	for _, event := range events {
		switch event.Key {
		case "gen_ai.tool.message":
			w.input = cmp.Or(w.input, event.Value.Get("content"))
		case "gen_ai.choice":
			w.output = cmp.Or(w.output, event.Value.Get("message"))
		case detailsEvent:
			part := func(key string) *node { return event.Value.Get(key).Decoded().First().Get("parts").First() }
			w.input = cmp.Or(w.input, part("gen_ai.input.messages").Get("arguments"))
			w.output = cmp.Or(w.output, part("gen_ai.output.messages").Get("response", "result"))
		}
	}
	if attrs.Get("gen_ai.tool.status").Peek() == "error" {
		w.failure = cmp.Or(w.failure, "error")
	}
	if description := attrs.Get("gen_ai.tool.description", "tool.description"); !description.Empty() {
		w.preamble = r.definitions(jsontree.Object(member("name", jsontree.String(w.name, w.at)), member("description", description),
			member("parameters", attrs.Get("gen_ai.tool.json_schema", "tool.parameters"))))
	}
}

// toolName takes the decoration off a span's name.
func toolName(name string) string {
	for _, prefix := range []string{"execute_tool ", "running tool: ", "tools/call ", "Tool: ", "tool: ", "Function: "} {
		name = strings.TrimPrefix(name, prefix)
	}
	return strings.TrimSuffix(name, ".tool")
}

const detailsEvent = "gen_ai.client.inference.operation.details"

func (r *reader) modelAttributes(w *work, attrs *node, events []jsontree.Member) {
	// Older versions of Pydantic AI keep the events in an attribute.
	for event := range attrs.Get("events").Decoded().All() {
		events = append(events, member(event.Get("event.name").Str(), event))
	}
	holders := []*node{attrs}
	var input, output []jsontree.Member
	for _, event := range events {
		if message, isReply := eventMessage(event.Key, event.Value); isReply {
			output = append(output, member("", message))
		} else if message != nil {
			input = append(input, member("", message))
		} else {
			holders = append(holders, event.Value)
		}
	}
	var system *node
	for _, holder := range holders {
		w.input = cmp.Or(w.input, holder.Get("gen_ai.input.messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request", "ai.prompt.messages"))
		w.output = cmp.Or(w.output, holder.Get("gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response", "pydantic_ai.all_messages"))
		system = cmp.Or(system, holder.Get("gen_ai.system_instructions", "system_prompt"))
	}
	if w.input.Decoded().Empty() {
		w.input = flattened(attrs, attrs.Get(inputAttributes...), input, "gen_ai.prompt.", "llm.input_messages.")
	}
	if w.output.Decoded().Empty() {
		w.output = flattened(attrs, attrs.Get(outputAttributes...), output, "gen_ai.completion.", "llm.output_messages.")
	}
	if text, calls := attrs.Get("ai.response.text"), attrs.Get("ai.response.toolCalls"); w.output == nil && (text != nil || calls != nil) {
		w.output = jsontree.Object(member("content", text), member("tool_calls", calls))
	}
	tools := cmp.Or(attrs.Get("gen_ai.tool.definitions", "ai.prompt.tools"), attrs.Unflatten("llm.tools."), attrs.Unflatten("llm.request.functions."))
	w.preamble = append(w.preamble, r.messages(encodedParts(system, trace.KindSystem), trace.KindSystem)...)
	w.preamble = append(w.preamble, r.definitions(tools)...)
	w.model = cmp.Or(w.model, attrs.Get("gen_ai.response.model", "gen_ai.request.model", "llm.model_name").Str())
	w.usage = cmp.Or(w.usage, trace.Usage{
		InputTokens:  attrs.Get("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt").Int(),
		OutputTokens: attrs.Get("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion").Int(),
	})
}

// flattened returns the messages that numbered attributes or events spell. SDKs drop
// attributes past a limit, so the raw value is taken where it has more messages.
func flattened(attrs, raw *node, events []jsontree.Member, prefixes ...string) *node {
	for _, prefix := range prefixes {
		if list := attrs.Unflatten(prefix); list.IsArray() {
			if whole := historyIn(raw.Decoded()); whole.Len() > list.Len() {
				return raw
			}
			return list
		}
	}
	if len(events) > 0 {
		return jsontree.Array(events...)
	}
	return nil
}

// eventMessage reads the body of an event such as gen_ai.user.message or gen_ai.choice.
func eventMessage(name string, body *node) (message *node, isReply bool) {
	role, isMessage := strings.CutSuffix(strings.TrimPrefix(name, "gen_ai."), ".message")
	if isReply = name == "gen_ai.choice"; isReply {
		role = "assistant"
	} else if !isMessage || speakerOf(role) == "" {
		return nil, false
	}
	inner, content := body, body.Get("content", "message")
	if nested := content.Decoded(); nested.Get("role", "parts", "tool_calls") != nil || nested.IsObject() && (isReply || nested.Get("content") != nil) {
		inner, content = nested, nested.Get("content", "parts")
	} else if isReply && body.Get("message") != nil {
		content = body.Get("message")
	}
	var id *node
	if role == "tool" {
		id = body.Get("id", "tool_call_id")
	}
	return jsontree.Object(member("role", jsontree.String(role, body)), member("content", content), member("tool_call_id", id),
		member("tool_calls", cmp.Or(inner.Get("tool_calls"), body.Get("tool_calls"))), member("finish_reason", body.Get("finish_reason"))), isReply
}

func (r *reader) memoryOperation(s *Span, at, attrs *node) {
	var kind trace.Kind
	switch attrs.Get("gen_ai.operation.name").Peek() {
	case "create_memory", "update_memory", "upsert_memory":
		kind = trace.KindMemoryWrite
	case "search_memory":
		kind = trace.KindMemoryRead
	case "delete_memory":
		kind = trace.KindMemoryDelete
	default:
		return
	}
	records := attrs.Get("gen_ai.memory.records").Decoded()
	if records.Empty() {
		records = jsontree.Object()
	}
	for record := range records.Items() {
		e := r.text(kind, at, record.Get("content").Text())
		if e.Key = cmp.Or(record.Get("id"), attrs.Get("gen_ai.memory.record.id")).Str(); e.Key != "" || e.Content != "" {
			s.Output = append(s.Output, items(e)...)
		}
	}
}
