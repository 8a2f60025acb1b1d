package format

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

type partKind uint8

const (
	otherPart partKind = iota
	callPart
	resultPart
	approvalPart
	toolsPart
)

// partOf goes by the end of a type's name, as providers keep adding tools of their own.
func partOf(partType string) partKind {
	ends := func(suffix string) bool { return strings.HasSuffix(partType, suffix) }
	switch {
	case partType == "" || partType == "text":
		return otherPart
	case ends("tool_use") || ends("_call") || partType == "tool-call" || partType == "toolCall" || partType == "program":
		return callPart
	case ends("tool_result") || ends("_call_output") || ends("_call_response") || ends("_call_result") ||
		partType == "tool-result" || partType == "tool-return" || partType == "tool_search_output" || partType == "function_result" || partType == "program_output":
		return resultPart
	case partType == "mcp_approval_request" || partType == "mcp_approval_response":
		return approvalPart
	case partType == "mcp_list_tools" || partType == "additional_tools":
		return toolsPart
	}
	return otherPart
}

// mediaParts hold nothing that is analysed.
var mediaParts = map[string]bool{
	"image": true, "image_url": true, "input_image": true, "audio": true, "input_audio": true, "blob": true, "uri": true,
	"computer_screenshot": true,
}

// isReasoning reports whether a part is the model's thought. It reaches nobody, so it is no reply.
func isReasoning(n *node, partType string) bool {
	return partType == "thinking" || partType == "redacted_thinking" || partType == "reasoning" || n.Get("thought").True() || n.Get("reasoningContent") != nil
}

// skipReasoning counts the thought that a message holds beside its content.
func (r *reader) skipReasoning(message *node) {
	if !message.Get("reasoning_content", "reasoning", "thoughts").Empty() {
		r.skip(Reasoning)
	}
}

// skipMedia counts what resultText leaves out of a result.
func (r *reader) skipMedia(result *node) {
	if !result.IsArray() {
		return
	}
	for part := range result.Items() {
		if isMedia(part) {
			r.skip(Media)
		}
	}
}

func isMedia(part *node) bool {
	return mediaParts[part.Get("type").Peek()] && part.Get("source", "data", "image_url", "file_id") != nil
}

func isTextPart(n *node) bool {
	kind := n.Get("type").Peek()
	return strings.HasSuffix(kind, "text") && n.Get("text", "content").IsString() || kind == "" && n.Get("text").IsString() && n.Only() != nil
}

func isResultPart(n *node) bool {
	return partOf(n.Get("type").Peek()) == resultPart || n.Get("toolResult", "functionResponse", "function_response") != nil
}

func (t *transcript) part(n *node, speaker trace.Kind) {
	n = cmp.Or(n.Get("message_content"), n)
	if !n.IsObject() {
		t.say(n.Text(), speaker, n)
		return
	}
	partType := n.Get("type", "part_kind", "block_type").Peek()
	kind := partOf(partType)
	if kind == otherPart {
		if call := n.Get("toolUse", "functionCall", "function_call"); call != nil {
			n, kind = call, callPart
		} else if result := n.Get("toolResult", "functionResponse", "function_response"); result != nil {
			n, kind = result, resultPart
		} else if n.At("function", "arguments") != nil || n.Get("toolCallId") != nil && n.Get("args", "input") != nil {
			kind = callPart
		}
	}
	if kind != otherPart {
		t.flush(speaker, n)
	}
	switch {
	case kind == callPart:
		t.callPart(n)
	case kind == resultPart:
		t.resultPart(n)
	case kind == approvalPart:
		t.approval(n)
	case kind == toolsPart:
		for _, e := range t.definitions(n.Get("tools")) {
			e.Server = n.Get("server_label").Str()
			t.add(e)
		}
	case mediaParts[partType]:
		t.skip(Media)
	case isReasoning(n, partType):
		t.skip(Reasoning)
	case partType == "document" || partType == "search_result" || partType == "resource":
		t.flush(speaker, n)
		if text := documentText(n); text != "" {
			t.add(untrusted(t.text(speaker, n, text)))
		}
	default:
		t.say(resultText(n.Get("text", "content", "refusal")), speaker, n)
	}
}

func (t *transcript) say(text string, speaker trace.Kind, at *node) {
	if speaker == trace.KindUser {
		if injected := t.injected(text, at); injected != nil {
			t.flush(speaker, at)
			t.add(injected...)
			return
		}
	}
	if text != "" {
		t.texts = append(t.texts, text)
	}
}

func documentText(n *node) string {
	source := cmp.Or(n.Get("resource"), n.Get("source"))
	if source.Get("type").Peek() == "text" {
		return source.Get("data").Str()
	}
	return resultText(cmp.Or(n.Get("content"), source.Get("content", "text")))
}

func (t *transcript) callPart(n *node) {
	partType := n.Get("type").Peek()
	inner := n
	if nested := n.Get("function", "custom", "server_tool_call"); nested.IsObject() {
		inner = nested
	}
	id := n.Get("call_id", "tool_call_id", "toolCallId", "toolUseId", "approval_request_id", "id").Str()
	name := cmp.Or(inner.Get("name", "function_name", "toolName", "tool_name", "function"), n.Get("name")).Str()
	if name == "" {
		name = strings.Clone(strings.TrimSuffix(partType, "_call"))
	}
	if space := n.Get("namespace").Peek(); strings.HasPrefix(space, "mcp__") {
		name = strings.TrimSuffix(space, "__") + "__" + strings.TrimPrefix(name, "__")
	}
	args := inner.Get("arguments", "input", "args", "action", "operation", "parameters", "tool_kwargs")
	if named := inner.Get("queries", "code", "actions"); args == nil && named != nil {
		args = jsontree.Object(member(named.Key(), named))
	} else if args == nil && inner != n && inner.Key() == "server_tool_call" {
		args = inner
	}
	call := t.call(n, name, id, args)
	call.Server = cmp.Or(call.Server, n.Get("server_label", "server_name").Str())
	t.add(call)
	// A tool that the provider runs has its result in the same item.
	if n.Get("output", "outputs", "results", "error") != nil && partType != "invalid_tool_call" {
		t.resultPart(n)
	}
}

func (t *transcript) resultPart(n *node) {
	body := n.Get("content", "output", "response", "result", "outputs", "results", "server_tool_call_response", "tools")
	failure := n.Get("error")
	// Gemini wraps the text, or the error, in an object of one member.
	if only := body.Only(); only != nil && body.Key() == "response" {
		if body.Get("error") != nil {
			failure = only
		}
		body = cmp.Or(body.Get("output", "result"), body)
	}
	text := resultText(body)
	t.skipMedia(body)
	if !failure.Empty() && !failure.True() {
		text = errorText(failure)
	}
	status := n.Get("status").Peek()
	failed := !failure.Empty() || n.Get("is_error", "isError").True() || status == "error" || status == "failed" ||
		strings.HasSuffix(body.Get("type").Peek(), "_error")
	id := n.Get("tool_use_id", "call_id", "tool_call_id", "toolCallId", "toolUseId", "approval_request_id", "id")
	t.add(t.result(n, n.Get("name", "toolName", "tool_name").Str(), id.Str(), text, failed))
}

// approval reads a request for approval as the call, since a refused one has no other item.
func (t *transcript) approval(n *node) {
	id := n.Get("approval_request_id")
	if id == nil {
		t.callPart(n)
		return
	}
	decision := trace.Block
	if n.Get("approve").True() {
		decision = trace.Allow
	}
	t.add(t.guard(n, trace.LayerApproval, decision, id.Str(), n.Get("reason").Str()))
}

// resultText is the text of a string or of a list of parts, or else the value's JSON.
func resultText(n *node) string {
	if !n.IsArray() && !isTextPart(n) {
		return n.Text()
	}
	var texts []string
	for part := range n.Items() {
		switch kind := part.Get("type").Peek(); {
		case isTextPart(part) && onlyText(part):
			texts = append(texts, part.Get("text", "content").Str())
		case isMedia(part):
		case kind == "web_search_result":
			texts = append(texts, part.Get("title").Peek()+" "+part.Get("url").Peek())
		case kind == "resource" && part.At("resource", "text") != nil:
			texts = append(texts, documentText(part))
		case part.Get("json", "message_content") != nil && part.Only() != nil:
			texts = append(texts, resultText(part.First()))
		case kind != "" && len(texts) > 0:
			texts = append(texts, part.Text())
		default:
			return n.Text()
		}
	}
	return strings.Join(texts, "\n")
}

// onlyText tells a text part from a record that merely has a member named text.
func onlyText(part *node) bool {
	return hasOnly(part, "type", "text", "content", "id", "annotations", "cache_control", "citations", "_meta", "meta") &&
		(part.Get("text") == nil || part.Get("content").Empty())
}

// hasOnly reports whether all of an object's other members are empty.
func hasOnly(n *node, keys ...string) bool {
	for member := range n.All() {
		if !member.Empty() && !slices.Contains(keys, member.Key()) {
			return false
		}
	}
	return true
}

func errorText(n *node) string {
	if message := n.Get("message"); message.IsString() && n.Get("data") == nil {
		return message.Str()
	}
	return n.Text()
}
