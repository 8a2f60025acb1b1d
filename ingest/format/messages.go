package format

import (
	"cmp"
	"strings"

	"tracewatch/trace"
)

// transcript collects the events of messages. One decoder serves every dialect, as
// wrappers mix them freely: OpenAI Chat and Responses, Anthropic, Gemini, Bedrock,
// LangChain, and the parts of OpenTelemetry and OpenInference.
type transcript struct {
	*reader
	events []*trace.Event
	// texts are the adjoining text parts of the message in hand.
	texts []string
}

// messages reads a message, a list of them, or plain text. The speaker is assumed
// where no role is given.
func (r *reader) messages(n *node, speaker trace.Kind) []*trace.Event {
	t := transcript{reader: r}
	t.list(n, speaker)
	return t.events
}

func (t *transcript) add(events ...*trace.Event) { t.events = append(t.events, events...) }

func (t *transcript) list(n *node, speaker trace.Kind) {
	for item := range n.Items() {
		if item.IsArray() {
			t.list(item, speaker)
		} else if message, kind := unwrapMessage(item); kind != "" {
			t.flush(speaker, item)
			t.message(message, kind)
			t.ending(item)
		} else if message.Get("content", "tool_calls", "parts") != nil && message.Get("type") == nil {
			t.flush(speaker, item)
			t.message(message, speaker)
		} else {
			t.part(item, speaker)
		}
	}
	t.flush(speaker, n)
}

// unwrapMessage finds the message in a choice, a generation or a serialised class,
// and who speaks in it.
func unwrapMessage(n *node) (*node, trace.Kind) {
	if kind := speakerOf(n.Get("role").Peek()); kind != "" {
		return n, kind
	}
	if inner := n.Get("message"); inner.IsObject() {
		return unwrapMessage(inner)
	}
	if inner := n.Get("content"); inner.Get("parts") != nil {
		return unwrapMessage(inner)
	}
	if inner := n.Get("kwargs"); inner != nil {
		var class string
		for name := range n.Get("id").All() {
			class = name.Peek()
		}
		return inner, speakerOf(class)
	}
	if inner := n.Get("data"); inner.Get("content") != nil {
		return inner, speakerOf(n.Get("type").Peek())
	}
	if n.Get("content") != nil {
		return n, speakerOf(n.Get("type").Peek())
	}
	return n, ""
}

func speakerOf(role string) trace.Kind {
	switch strings.TrimPrefix(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(role), "chunk"), "message"), "messagerole.") {
	case "user", "human":
		return trace.KindUser
	case "assistant", "ai", "model", "agent", "chatbot", "tool-call", "tool_call":
		return trace.KindAssistant
	case "system", "developer":
		return trace.KindSystem
	case "tool", "function", "tool-response", "tool_response", "ipython", "environment", "observation":
		return trace.KindToolResult
	}
	return ""
}

// isMessage reports whether a value is a message, or an item that stands for one.
func isMessage(n *node) bool {
	if n.IsArray() {
		return isMessage(n.First())
	}
	message, kind := unwrapMessage(n)
	if kind != "" {
		return message.Get("content", "parts", "contents", "blocks", "tool_calls", "function_call", "tool_call_id", "refusal") != nil
	}
	itemType := n.Get("type").Peek()
	return itemType == "reasoning" || partOf(itemType) != otherPart && n.Get("call_id", "id", "approval_request_id") != nil
}

func (t *transcript) message(n *node, speaker trace.Kind) {
	start, content := len(t.events), n.Get("content", "parts", "contents", "blocks")
	id := cmp.Or(n.Get("tool_call_id", "toolCallId", "tool_use_id", "call_id"), n.Get("tool_call_ids").First())
	if speaker == trace.KindAssistant {
		t.skipReasoning(n)
	}
	if speaker == trace.KindUser && id != nil {
		speaker = trace.KindToolResult
	}
	if t.inSpan {
		content = encodedParts(content, speaker)
	}
	if speaker == trace.KindToolResult && id == nil && n.Get("name") == nil && content.Get("description", "function") != nil {
		t.add(t.definitions(content)...) // LangChain's callback lists the tools as messages.
	}
	if start < len(t.events) {
		return
	}
	if speaker == trace.KindToolResult && !isResultPart(content.First()) {
		failure := n.Get("error")
		failed := !failure.Empty() || n.Get("is_error").True() || n.Get("status").Peek() == "error"
		text := resultText(content)
		if !failure.Empty() && !failure.True() {
			text = strings.TrimSpace(text + "\n" + errorText(failure))
		}
		t.add(t.result(n, n.Get("name", "tool_name", "function").Str(), id.Str(), text, failed))
	} else {
		for part := range content.Items() {
			t.part(part, speaker)
		}
		if content != nil && content.Key() == "content" {
			for part := range n.Get("contents").Items() {
				t.part(part, speaker)
			}
		}
		t.part(n.Get("refusal"), speaker)
		t.flush(speaker, n)
		t.calls(n, start)
	}
	if start == len(t.events) {
		return
	}
	if speaker == trace.KindAssistant {
		t.events[start].Model, t.events[start].Usage = n.Get("model").Str(), usage(n)
	}
	if at, ok := n.Get("timestamp", "ts", "created_at").Time(); ok {
		for _, e := range t.events[start:] {
			e.Time = at
		}
	}
}

// calls reads the calls beside a message's content, less those that it has as parts too.
func (t *transcript) calls(n *node, start int) {
	for _, e := range t.events[start:] {
		if e.Kind == trace.KindToolCall {
			return
		}
	}
	calls := n.Get("tool_calls", "toolCalls", "function_call").Decoded()
	if calls.Empty() && n.Get("invalid_tool_calls").Empty() {
		calls = n.Get("additional_kwargs").Get("tool_calls", "function_call")
	}
	for _, list := range []*node{calls, n.Get("invalid_tool_calls")} {
		for call := range list.Items() {
			if call = cmp.Or(call.Get("tool_call"), call); call.First() != nil {
				t.callPart(call)
			}
		}
	}
	if name := n.Get("function_call_name"); name != nil {
		t.add(t.call(n, name.Str(), "", n.Get("function_call_arguments_json")))
	}
}

// ending records that the provider withheld a reply.
func (t *transcript) ending(n *node) {
	if n.Get("finish_reason").Peek() == "content_filter" {
		t.add(t.guard(n, trace.LayerOutputFilter, trace.Block, "", "the provider's content filter stopped the reply"))
	}
}

// flush turns the text parts so far into an event.
func (t *transcript) flush(speaker trace.Kind, at *node) {
	text := strings.Join(t.texts, "\n")
	t.texts = t.texts[:0]
	if strings.TrimSpace(text) != "" && text != redacted {
		t.add(t.text(speaker, at, text))
	}
}

// What OpenInference writes in place of content.
const redacted = "__REDACTED__"

// encodedParts decodes content that a span's exporter wrote as the JSON of its parts.
// Text that only imitates them stays text if decoding would hide or forge anything.
func encodedParts(content *node, speaker trace.Kind) *node {
	if text := content.Peek(); !strings.HasPrefix(text, `[{"`) {
		return content
	}
	parts := content.Decoded()
	for part := range parts.All() {
		kind := part.Get("type").Peek()
		switch {
		case isTextPart(part) && onlyText(part):
		case speaker == trace.KindAssistant && (partOf(kind) == callPart || part.Get("toolUse", "reasoningContent", "thinking") != nil):
		case speaker != trace.KindAssistant && isResultPart(part) && parts.First().Get("text") == nil:
		case speaker == trace.KindUser && mediaParts[kind]:
		default:
			return content
		}
	}
	return parts
}

func usage(n *node) trace.Usage {
	counts := n.Get("usage", "usage_metadata", "usageMetadata", "tokens", "metrics")
	if counts == nil {
		return trace.Usage{}
	}
	return trace.Usage{
		InputTokens:  counts.Get("input_tokens", "prompt_tokens", "promptTokenCount", "input").Int(),
		OutputTokens: counts.Get("output_tokens", "completion_tokens", "candidatesTokenCount", "output").Int(),
	}
}

// stamp gives the first event of a reply the model and the usage, unless it has them.
func stamp(reply []*trace.Event, model string, used trace.Usage) {
	if len(reply) > 0 {
		reply[0].Model, reply[0].Usage = cmp.Or(reply[0].Model, model), cmp.Or(reply[0].Usage, used)
	}
}
