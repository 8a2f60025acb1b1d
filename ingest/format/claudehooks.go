package format

import (
	"cmp"

	"tracewatch/trace"
)

// readClaudeHook reads what Claude Code gives a hook on its standard input.
func readClaudeHook(r *reader, n *node) bool {
	hook := n.Get("hook_event_name").Peek()
	if hook == "" {
		return false
	}
	id := n.Get("tool_use_id").Str()
	call := r.call(n, n.Get("tool_name").Str(), id, n.Get("tool_input"))
	var events []*trace.Event
	switch hook {
	case "UserPromptSubmit":
		events = r.messages(n.Get("prompt"), trace.KindUser)
	case "Stop", "SubagentStop":
		events = r.messages(n.Get("last_assistant_message"), trace.KindAssistant)
	case "PreToolUse":
		events = append(events, call)
		answer := r.near(n, "hookSpecificOutput")
		if decision := hookDecisions[answer.Get("permissionDecision").Peek()]; decision != "" {
			events = append(events, r.guard(n, trace.LayerArguments, decision, id, answer.Get("permissionDecisionReason").Str()))
		}
	case "PostToolUse":
		events = append(events, r.mark(call, Again), r.result(n, call.Tool, id, hookResponse(n.Get("tool_response")), false))
	case "PostToolUseFailure":
		events = append(events, r.mark(call, Again), r.result(n, call.Tool, id, n.Get("error").Text(), true))
	case "PermissionDenied":
		events = append(events, r.mark(call, Again), r.guard(n, trace.LayerApproval, trace.Block, id, n.Get("reason").Str()))
	}
	run := claudeSession(n.Get("session_id").Str(), n.Get("agent_id").Str(), n.Get("cwd").Str())
	at, _ := r.near(n, "timestamp", "ts", "time").Time()
	for _, e := range events {
		e.Time, e.Agent = at, n.Get("agent_type").Str()
		run.Place(e)
		nameByCall(e)
	}
	r.emit(events...)
	return true
}

var hookDecisions = map[string]trace.Decision{"allow": trace.Allow, "deny": trace.Block, "ask": trace.Ask}

// hookResponse is the text that the model was shown, where the built-in tools' shapes tell.
func hookResponse(n *node) string {
	if stdout := n.Get("stdout"); stdout != nil && n.Get("stderr").Empty() {
		return stdout.Text()
	}
	return resultText(cmp.Or(n.At("file", "content"), n))
}
