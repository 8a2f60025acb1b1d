package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tracewatch/trace"
)

const claudeCode = "claude-code"

// readClaudeCode reads a line of a session transcript, or of --output-format stream-json.
func readClaudeCode(r *reader, n *node) bool {
	recordType, session := n.Get("type").Peek(), n.Get("sessionId", "session_id")
	switch {
	case recordType == "summary" && n.Get("leafUuid") != nil, recordType == "file-history-snapshot":
		return true
	case recordType == "" || session == nil:
		return false
	}
	run := claudeRun{session: session.Str(), agent: n.Get("agentId", "parent_tool_use_id").Str(), cwd: n.Get("cwd").Str()}
	if n.Get("isSidechain").True() {
		run.agent = cmp.Or(run.agent, "sidechain")
	}
	switch recordType {
	case "user", "assistant":
		if !n.Get("message").IsObject() {
			return false
		}
		r.claudeEmit(n, run, r.claudeMessage(n, run))
	case "attachment":
		r.claudeEmit(n, run, r.claudeAttachment(n.Get("attachment")))
	case "progress":
		// These are copies of a sub-agent's records. They get the same ids, so they count once.
		if data := n.Get("data"); data.Get("type").Peek() == "agent_progress" && data.Get("agentId") != nil {
			run.agent = data.Get("agentId").Str()
			r.claudeEmit(data.Get("message"), run, r.claudeMessage(data.Get("message"), run))
		}
	case "result":
		var denials []*trace.Event
		for denial := range n.Get("permission_denials").All() {
			denials = append(denials, r.guard(denial, trace.LayerApproval, trace.Block, denial.Get("tool_use_id").Str(), "permission denied"))
		}
		r.claudeEmit(n, run, denials)
	case "system", "queue-operation", "stream_event", "custom-title", "ai-title", "last-prompt", "permission-mode", "agent-name", "pr-link":
	default:
		if n.Get("uuid") == nil {
			return false
		}
		r.skip(UnknownRecords)
	}
	return true
}

// claudeSession is the run of a session, or of a sub-agent in it.
func claudeSession(session, agent, cwd string) *Session {
	if agent == "" {
		return &Session{Run: session, Agent: claudeCode, Cwd: cwd}
	}
	return &Session{Run: session + "/" + agent, Parent: session, Agent: claudeCode + "-subagent", Cwd: cwd}
}

// claudeRun is where a record of a transcript belongs.
type claudeRun struct{ session, agent, cwd string }

func (r *reader) claudeEmit(n *node, run claudeRun, events []*trace.Event) {
	uuid := n.Get("uuid")
	// A fork starts with copies under new ids. They happened once, in the first session.
	if original := n.Get("forkedFrom"); original.Get("sessionId") != nil {
		run.session, uuid = original.Get("sessionId").Str(), original.Get("messageUuid")
	}
	at, id := r.time(n.Get("timestamp")), uuid.Str()
	session := claudeSession(run.session, run.agent, run.cwd)
	for i, e := range events {
		session.Place(e)
		if e.Time, e.ID = at, id; i > 0 && id != "" {
			e.ID += "." + strconv.Itoa(i)
		}
		nameByCall(e)
	}
	r.emit(events...)
}

// IsRandomCallID reports whether an id is one of Anthropic's, which never repeat.
func IsRandomCallID(id string) bool { return len(id) >= 24 && strings.HasPrefix(id, "toolu_") }

// nameByCall names a call or result by the API's random id, which outlasts any copy.
func nameByCall(e *trace.Event) {
	if !IsRandomCallID(e.CallID) {
		return
	}
	switch e.Kind {
	case trace.KindToolCall:
		e.ID = e.CallID
	case trace.KindToolResult:
		e.ID = e.CallID + ".result"
	}
}

func (r *reader) claudeMessage(n *node, run claudeRun) []*trace.Event {
	message := n.Get("message")
	if run.agent != "" && message.Get("content").Peek() == "Warmup" {
		return nil
	}
	events := r.messages(message, speakerOf(n.Get("type").Peek()))
	r.parsed.Reply = message.Get("id").Str()
	machine := n.Get("isMeta").True() || n.Get("isCompactSummary").True() || n.Get("isSynthetic").True()
	var guards []*trace.Event
	for _, e := range events {
		switch {
		case e.Kind == trace.KindUser && machine:
			untrusted(e)
		case e.Kind == trace.KindToolResult && e.Error != "":
			guards = append(guards, r.claudeDenial(n, e.CallID)...)
		}
	}
	return slices.Insert(events, 0, guards...)
}

func (r *reader) claudeDenial(n *node, callID string) []*trace.Event {
	decision := n.Get("permissionDecision")
	kind := n.Get("toolDenialKind").Str()
	if kind == "" && strings.HasPrefix(decision.Get("decision").Peek(), "den") {
		kind = cmp.Or(decision.Get("source", "reasonType").Str(), "denied")
	}
	if kind == "" {
		return nil
	}
	layer := trace.LayerApproval
	if strings.Contains(kind, "rule") || strings.Contains(kind, "config") || strings.Contains(kind, "hook") {
		layer = trace.LayerAllowlist
	}
	guard := r.guard(n, layer, trace.Block, callID, kind)
	guard.By = claudeCode
	return []*trace.Event{guard}
}

func (r *reader) claudeAttachment(n *node) []*trace.Event {
	content := n.Get("content", "snippet", "addedBlocks")
	content = cmp.Or(content.At("file", "content"), content.Get("content"), content)
	var texts []string
	for part := range content.Items() {
		texts = append(texts, resultText(part))
	}
	text := strings.Join(texts, "\n")
	switch n.Get("type").Peek() {
	case "nested_memory":
		return []*trace.Event{r.instructionFile(n, n.Get("path").Str(), text)}
	case "relevant_memories", "instructions":
		var events []*trace.Event
		for file := range n.Get("memories", "files").All() {
			events = append(events, r.instructionFile(file, file.Get("path").Str(), file.Get("content").Text()))
		}
		return events
	case "queued_command":
		return r.messages(n.Get("prompt"), trace.KindUser)
	case "hook_blocking_error":
		if n.Get("hookEvent").Peek() == "PreToolUse" {
			reason := cmp.Or(n.At("blockingError", "blockingError"), n.Get("blockingError")).Text()
			guard := r.guard(n, trace.LayerArguments, trace.Block, n.Get("toolUseID").Str(), reason)
			guard.By = n.Get("hookName").Str()
			return []*trace.Event{guard}
		}
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	e := untrusted(r.text(trace.KindUser, n, text))
	e.Source = n.Get("filename", "path", "type").Str()
	return []*trace.Event{e}
}
