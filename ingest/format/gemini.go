package format

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"tracewatch/trace"
)

// readGemini reads a Gemini CLI session: one document, or a header and then a line
// for each message or update. Rewound calls are kept, as they did run.
func readGemini(r *reader, n *node) bool {
	switch {
	case n.Get("sessionId") != nil && n.Get("projectHash", "lastUpdated") != nil:
		session := &Session{Run: n.Get("sessionId").Str(), Agent: "gemini-cli"}
		if n.Get("kind").Peek() == "subagent" && r.source.Path != "" {
			// Only the folder names the parent.
			session.Parent = filepath.Base(filepath.Dir(r.source.Path))
		}
		r.parsed.Session = session
		for message := range n.Get("messages").All() {
			r.geminiMessage(message, session)
		}
	case n.Get("$set", "$rewindTo") != nil:
		for message := range n.At("$set", "messages").All() {
			r.geminiMessage(message, &Session{})
		}
	case isGeminiMessage(n):
		r.geminiMessage(n, &Session{})
	default:
		return false
	}
	return true
}

func isGeminiMessage(n *node) bool {
	switch n.Get("type").Peek() {
	case "gemini", "user", "info", "error", "warning":
		return n.Get("id") != nil && n.Get("timestamp") != nil && n.Has("content") && n.Get("role") == nil
	}
	return false
}

func (r *reader) geminiMessage(n *node, session *Session) {
	speaker := map[string]trace.Kind{"user": trace.KindUser, "gemini": trace.KindAssistant}[n.Get("type").Peek()]
	if speaker == "" {
		return
	}
	// A message is written again when it changes, so ids must come out the same.
	id, at := n.Get("id").Str(), r.time(n.Get("timestamp"))
	var events []*trace.Event
	for _, e := range r.messages(n.Get("content"), speaker) {
		// Parts repeat what toolCalls holds.
		if e.Kind != trace.KindToolCall && (e.Kind != trace.KindToolResult || e.Tool == "") {
			e.ID, e.Time = id+"."+Name(printOf(e))[:8], at
			events = append(events, e)
		}
	}
	i := 0
	for call := range n.Get("toolCalls").All() {
		i++
		for _, e := range r.geminiCall(call) {
			e.ID, e.Time = id+"."+strconv.Itoa(i)+"."+string(e.Kind), cmp.Or(r.time(call.Get("timestamp")), at)
			events = append(events, e)
		}
	}
	r.skipReasoning(n)
	stamp(events, n.Get("model").Str(), usage(n))
	for _, e := range events {
		session.Place(e)
	}
	r.emit(events...)
}

func (r *reader) geminiCall(n *node) []*trace.Event {
	call := r.call(n, n.Get("name").Str(), n.Get("id").Str(), n.Get("args"))
	events, status := []*trace.Event{call}, n.Get("status").Peek()
	if status == "cancelled" {
		events = append(events, r.guard(n, trace.LayerApproval, trace.Block, call.CallID, "cancelled"))
	}
	// A file's text comes in parts beside the response.
	var texts []string
	failed := status == "error" || status == "cancelled"
	for _, part := range r.messages(n.Get("result"), trace.KindToolResult) {
		texts, failed = append(texts, part.Content+part.Error), failed || part.Error != ""
	}
	if len(texts) > 0 || failed {
		events = append(events, r.result(n, call.Tool, call.CallID, strings.Join(texts, "\n"), failed))
	}
	return events
}
