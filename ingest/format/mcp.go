package format

import (
	"cmp"
	"strings"
	"time"

	"tracewatch/trace"
)

// readMCP reads one JSON-RPC message. Time, session and server come from whatever
// the recorder put round it.
func readMCP(r *reader, n *node) bool {
	if n.Get("jsonrpc") == nil && (n.Get("method").Peek() != "tools/call" || n.Get("params") == nil) {
		return false
	}
	server := cmp.Or(r.near(n, "server", "server_name", "serverName", "server_info"), r.near(n, "metadata").Get("server_info"))
	serverName := cmp.Or(server.Get("name"), server).Str()
	// Ids count within a connection.
	id := strings.TrimPrefix(r.near(n, "server", "server_name", "serverName").Str()+"/"+n.Get("id").Str(), "/")
	at, run := r.recordedAt(n), r.near(n, "run_id", "session_id", "sessionId", "mcp_session_id", "Mcp-Session-Id").Str()
	for _, e := range r.mcpEvents(n, id) {
		if e.Time, e.RunID = at, run; e.Kind == trace.KindToolCall || e.Kind == trace.KindToolDef {
			e.Server = cmp.Or(e.Server, serverName)
		}
		r.emit(e)
	}
	return true
}

func (r *reader) recordedAt(n *node) time.Time {
	if at, ok := r.near(n, "timestamp", "ts", "time").Time(); ok && at.Year() > 1971 {
		return at
	}
	start, _ := r.near(n, "recorded_at").Time()
	if offset := r.near(n, "t_offset_ms"); offset != nil && !start.IsZero() {
		return start.Add(time.Duration(offset.Int()) * time.Millisecond)
	}
	return time.Time{}
}

func (r *reader) mcpEvents(n *node, id string) (events []*trace.Event) {
	params, result := n.Get("params"), n.Get("result")
	switch method := n.Get("method").Peek(); {
	case method == "tools/call":
		call := r.call(n, params.Get("name").Str(), id, params.Get("arguments"))
		if params.Get("inputResponses", "requestState") == nil {
			return []*trace.Event{call}
		}
		events = append(events, r.mark(call, Again))
		for response := range params.Get("inputResponses").All() {
			events = append(events, r.elicited(response)...)
		}
	case method == "sampling/createMessage":
		for _, e := range r.messages(params.Get("messages"), trace.KindUser) {
			events = append(events, untrusted(r.text(trace.KindUser, n, e.Content)))
		}
	case method == "notifications/message":
		return []*trace.Event{r.text(trace.KindLog, n, params.Get("data").Text())}
	case method != "" || result.Get("resultType").Peek() == "input_required" || result.Get("role") != nil:
	case n.Get("error") != nil:
		return []*trace.Event{r.mark(r.result(n, "", id, errorText(n.Get("error")), true), IfCalled)}
	case result.Get("tools") != nil:
		return r.definitions(result.Get("tools"))
	case result.Get("action") != nil:
		return r.elicited(result)
	case result.Get("content", "structuredContent", "isError") != nil:
		return []*trace.Event{r.mcpResult(result, id)}
	case result.Get("serverInfo") != nil:
		if text := result.Get("instructions").Str(); text != "" {
			return []*trace.Event{untrusted(r.text(trace.KindSystem, n, text))}
		}
	default:
		return r.retrieved(n, result.Get("contents"))
	}
	return events
}

func (r *reader) elicited(n *node) []*trace.Event {
	switch action := n.Get("action").Str(); action {
	case "accept":
		return []*trace.Event{r.guard(n, trace.LayerApproval, trace.Allow, "", action)}
	case "decline", "cancel":
		return []*trace.Event{r.guard(n, trace.LayerApproval, trace.Block, "", action)}
	}
	return nil
}

func (r *reader) mcpResult(n *node, id string) *trace.Event {
	text, structured := resultText(n.Get("content")), n.Get("structuredContent")
	// The structured form is meant to repeat the text, but nothing makes it.
	repeats := structured.Hash() == n.Get("content").First().Get("text").Decoded().Hash() || structured.Only() != nil && structured.Only().Text() == text
	if structured != nil && !repeats {
		text = strings.TrimSpace(text + "\n" + structured.Text())
	}
	return r.result(n, "", id, text, n.Get("isError", "is_error").True())
}
