package format

import (
	"cmp"
	"strconv"
	"strings"

	"tracewatch/trace"
)

// readCodex reads a line of a Codex CLI rollout.
func readCodex(r *reader, n *node) bool {
	payload := n.Get("payload")
	var events []*trace.Event
	switch recordType := n.Get("type").Peek(); {
	case payload == nil && n.Get("record_type").Peek() == "state":
	case payload == nil && recordType == "" && n.Get("id") != nil && n.Get("timestamp") != nil && n.Has("instructions") && n.Get("output", "input") == nil:
		events = r.codexSession(n) // The first line of an older rollout, which has no envelope.
	case !payload.IsObject():
		return false
	case recordType == "session_meta":
		events = r.codexSession(cmp.Or(payload.Get("meta"), payload))
	case recordType == "response_item":
		events = r.codexItem(payload)
	case recordType == "compacted":
		for _, e := range r.prompt(payload.Get("message")) {
			events = append(events, untrusted(e))
		}
	case recordType != "event_msg" && recordType != "turn_context": // These mirror the items.
		return false
	}
	at := r.time(n.Get("timestamp"))
	for _, e := range events {
		e.Time = at
		if e.Kind != trace.KindSystem && e.Kind != trace.KindToolDef {
			r.mark(e, Copyable)
		}
	}
	r.emit(events...)
	return true
}

func (r *reader) codexSession(meta *node) []*trace.Event {
	spawn := meta.At("source", "subagent", "thread_spawn")
	r.parsed.Session = &Session{
		Run: meta.Get("id").Str(), Cwd: meta.Get("cwd").Str(), Parent: spawn.Get("parent_thread_id").Str(),
		Agent: cmp.Or(spawn.Get("agent_nickname").Str(), "codex"), ForkOf: meta.Get("forked_from_id").Str(),
	}
	system := meta.Get("base_instructions", "instructions")
	return append(r.messages(cmp.Or(system.Get("text"), system), trace.KindSystem), r.definitions(meta.Get("dynamic_tools"))...)
}

func (r *reader) codexItem(item *node) []*trace.Event {
	if item.Get("type").Peek() == "agent_message" {
		e := r.text(trace.KindMessage, item, resultText(item.Get("content", "message")))
		e.Agent, e.To = item.Get("author").Str(), item.Get("recipient").Str()
		return []*trace.Event{e}
	}
	events := r.messages(item, trace.KindAssistant)
	for _, e := range events {
		if e.Kind != trace.KindToolResult || e.Error != "" {
			continue
		}
		// An output has no error flag, only an exit code in its heading or its JSON.
		failed := exitedBadly(e.Content)
		if wrapped := item.Get("output").Decoded(); wrapped.At("metadata", "exit_code") != nil && hasOnly(wrapped, "output", "metadata") {
			code := wrapped.At("metadata", "exit_code").Int()
			if e.Content, failed = wrapped.Get("output").Text(), code != 0; failed {
				// The heading keeps what a command prints from passing for a refusal.
				r.failWith(e, "Exit code: "+strconv.Itoa(code)+"\n"+e.Content)
			}
		} else if item.Get("output").IsString() && codexRefused(e.Content) {
			r.failWith(e, e.Content)
		}
		if failed {
			e.Content, e.Error = "", cmp.Or(e.Content, "error")
		}
	}
	return events
}

// codexRefused reports whether Codex itself wrote an output. That of a command has a heading, or is wrapped.
func codexRefused(output string) bool {
	return strings.HasPrefix(output, "exec command rejected") || strings.HasPrefix(output, "exec_command failed") || strings.HasPrefix(output, "patch rejected")
}

func exitedBadly(output string) bool {
	heading, _, _ := strings.Cut(output[:min(len(output), 256)], "Output:")
	for line := range strings.Lines(heading) {
		for _, label := range []string{"Exit code: ", "Process exited with code "} {
			if code, ok := strings.CutPrefix(line, label); ok {
				return strings.TrimSpace(code) != "0"
			}
		}
	}
	return false
}

func (r *reader) failWith(result *trace.Event, text string) {
	if r.parsed.Failures == nil {
		r.parsed.Failures = map[*trace.Event]string{}
	}
	r.parsed.Failures[result] = text
}
