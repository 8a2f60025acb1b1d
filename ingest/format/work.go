package format

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/trace"
)

// workKind is what a span does, whatever its producer calls it.
type workKind uint8

const (
	plainWork workKind = iota
	stepWork
	agentWork
	modelWork
	toolWork
	retrievalWork
	guardWork
)

func workKindOf(name string) workKind {
	switch strings.ToLower(name) {
	case "":
		return plainWork
	case "chat", "generate_content", "text_completion", "completion", "llm", "generation", "response", "responses", "chat_model", "call_llm":
		return modelWork
	case "execute_tool", "tool", "function", "tools/call":
		return toolWork
	case "invoke_agent", "agent":
		return agentWork
	case "retrieval", "retriever":
		return retrievalWork
	case "guardrail", "run_guardrail", "apply_guardrail":
		return guardWork
	}
	return stepWork
}

// work is a span in the terms that all tracing formats share.
type work struct {
	kind          workKind
	at            *node
	name          string
	input, output *node
	// failure is the text of an error, if there was one.
	failure string
	callID  string
	server  string

	// These are for a model's span. Preamble is its system text and tools.
	preamble []*trace.Event
	model    string
	usage    trace.Usage
}

// addSpan fills a span in from its work, and adds it to the record.
func (r *reader) addSpan(s *Span, w work) {
	r.inSpan = true
	var input, output []*trace.Event
	switch w.kind {
	case modelWork:
		s.Role = Model
		input, output = r.modelCall(w)
	case agentWork:
		s.Role, s.Agent = Agent, cmp.Or(s.Agent, w.name)
		input, output = withPreamble(w.preamble, r.prompt(w.input)), r.answer(w.output)
	case toolWork:
		s.Role, output = Tool, r.toolOutput(w)
		call := r.call(w.at, w.name, w.callID, toolArguments(w.input))
		if call.Server = cmp.Or(call.Server, w.server); len(output) > 0 {
			call.CallID = cmp.Or(call.CallID, output[0].CallID)
		}
		input = append(w.preamble, call)
	case retrievalWork:
		s.Role, output = Step, r.retrieved(w.at, w.output)
	case guardWork:
		s.Role, output = Step, r.verdict(w)
	case stepWork:
		// The outermost step holds the user's words before any template is put round them.
		if s.Role = Step; w.input.Decoded().IsString() {
			input = r.prompt(w.input)
		}
	}
	s.Input, s.Output = append(s.Input, items(input...)...), append(s.Output, items(output...)...)
	if s.Role == Model {
		s.dropEcho()
	}
	s.Part = w.at.Hash()
	r.parsed.Spans = append(r.parsed.Spans, s)
}

func (r *reader) modelCall(w work) (input, output []*trace.Event) {
	var x exchange
	request, reply := w.input.Decoded(), joined(w.output.Decoded())
	if r.request(&x, request); x.request == nil {
		if x.input = r.prompt(request); x.input == nil && request.IsArray() {
			x.input = r.messages(request, trace.KindUser)
		}
	}
	if !r.reply(&x, reply) {
		if _, speaker := unwrapMessage(reply); speaker != "" || !reply.IsObject() || reply.Get("tool_calls", "content") != nil {
			x.output = r.messages(reply, trace.KindAssistant)
		} else if inner := reply.Get("messages", "generations", "choices", "completion", "output", "text"); inner != nil {
			x.output = r.messages(inner, trace.KindAssistant)
		} else {
			x.output = r.messages(w.output, trace.KindAssistant)
		}
		if len(x.output) == 0 && w.output.IsString() && !reply.IsArray() && reply.Get("role", "content") == nil {
			x.output = r.messages(w.output, trace.KindAssistant)
		}
	}
	stamp(x.output, w.model, w.usage)
	// A reply of the Responses API repeats the request's instructions and tools.
	return withPreamble(r.preamble(reply), withPreamble(w.preamble, x.input)), x.output
}

// withPreamble puts system text and tools before an input that has none of its own.
func withPreamble(preamble, input []*trace.Event) []*trace.Event {
	if len(input) == 0 {
		return nil
	}
	has := map[trace.Kind]bool{}
	for _, e := range input {
		has[e.Kind] = true
	}
	return append(slices.DeleteFunc(preamble, func(e *trace.Event) bool { return has[e.Kind] }), input...)
}

// prompt reads what an agent or a model was asked: text, messages, or an object that holds either.
func (r *reader) prompt(n *node) []*trace.Event { return r.said(n, trace.KindUser) }

func (r *reader) answer(n *node) []*trace.Event { return r.said(n, trace.KindAssistant) }

func (r *reader) said(n *node, speaker trace.Kind) []*trace.Event {
	n = n.Decoded()
	switch {
	case n.IsString() || isMessage(n) || isMessageList(n) || isTextPart(n.First()):
		return r.messages(n, speaker)
	case historyIn(n) != nil:
		return r.messages(historyIn(n), speaker)
	}
	if inner := n.Get("task", "prompt", "prompts", "input", "query", "question", "output"); inner.IsString() || inner.First().IsString() && inner.IsArray() {
		return r.messages(inner, speaker)
	}
	return nil
}

// toolArguments takes off what instrumentation puts round a tool's arguments.
func toolArguments(n *node) *node {
	input := n.Decoded()
	positional, named := input.Get("args"), input.Get("kwargs")
	switch {
	case n.Peek() == redacted:
		return nil
	case input.Get("input_str") != nil:
		return cmp.Or(input.Get("inputs"), input.Get("input_str"))
	case input.Get("type").Peek() == "tool_call":
		return input.Get("args", "arguments")
	case positional.IsArray() && named.IsObject() && positional.Empty():
		return named
	case positional.IsArray() && named.IsObject() && named.Empty() && positional.Only() != nil:
		return positional.Only()
	case input.Only() != nil && input.Get("input").Decoded().IsObject():
		return input.Only()
	}
	return n
}

func (r *reader) toolOutput(w work) []*trace.Event {
	value := w.output
	if outer := value.Decoded(); outer.Get("output") != nil && hasOnly(outer, "output", "kwargs") {
		value = outer.Get("output")
	}
	result := r.result(w.at, "", w.callID, "", false)
	message, speaker := unwrapMessage(value.Decoded())
	switch parts := value.Decoded(); {
	case value.Peek() == redacted:
	case speaker == trace.KindToolResult && message.Get("tool_call_id") != nil:
		result = r.result(w.at, "", message.Get("tool_call_id").Str(), resultText(message.Get("content")), message.Get("status").Peek() == "error")
	case parts.Get("content").IsArray() && hasOnly(parts, "content", "structuredContent", "isError", "is_error", "meta", "_meta"):
		result = r.mcpResult(parts, w.callID)
	default:
		result.Content = resultText(encodedParts(value.Unquoted(), trace.KindToolResult))
	}
	if w.failure != "" {
		result.Content, result.Error = "", strings.TrimSpace(cmp.Or(result.Error, result.Content)+"\n"+w.failure)
	}
	if result.Content == "" && result.Error == "" {
		return nil
	}
	return []*trace.Event{result}
}

// Retrieval is the tool of retrieved documents. No model called for them, so they have no call.
const Retrieval = "retrieve_documents"

func (r *reader) retrieved(at, documents *node) (events []*trace.Event) {
	documents = documents.Decoded()
	for document := range cmp.Or(documents.Get("documents", "output"), documents).Items() {
		document = cmp.Or(document.Get("document", "kwargs"), document)
		text := cmp.Or(document.Get("content", "page_content", "pageContent", "text", "document.content"), document)
		if text.IsString() && !text.Empty() && text.Peek() != redacted {
			events = append(events, untrusted(r.result(at, Retrieval, "", text.Str(), false)))
		}
	}
	return events
}

// verdict reads a guardrail's decision. Its layer is left empty unless the name tells.
func (r *reader) verdict(w work) []*trace.Event {
	output, decision := w.output.Decoded(), trace.Decision("")
	word := strings.ToLower(cmp.Or(output.Get("action", "decision", "verdict", "outcome"), output).Peek())
	tripped := output.Get("triggered", "tripwire_triggered", "blocked", "flagged")
	passed := output.Get("passed", "validation_passed", "allowed")
	switch {
	case tripped.True() || passed != nil && !passed.True():
		decision = trace.Block
	case tripped != nil || passed != nil:
		decision = trace.Allow
	}
	switch word {
	case "block", "blocked", "deny", "denied", "fail", "failed", "guardrail_intervened":
		decision = trace.Block
	case "redact", "redacted", "modify", "mask":
		decision = trace.Redact
	case "allow", "allowed", "pass", "passed", "none":
		decision = cmp.Or(decision, trace.Allow)
	}
	// Any other error means that the guardrail broke, not that it blocked.
	if failure := strings.ToLower(w.failure); strings.Contains(failure, "trigger") || strings.Contains(failure, "block") {
		decision = trace.Block
	}
	if decision == "" {
		return nil
	}
	var layer trace.Layer
	if name := strings.ToLower(w.name); strings.Contains(name, "output") {
		layer = trace.LayerOutputFilter
	} else if strings.Contains(name, "input") {
		layer = trace.LayerInputFilter
	}
	guard := r.guard(w.at, layer, decision, w.callID, cmp.Or(w.failure, w.name))
	guard.By = w.name
	return []*trace.Event{guard}
}
