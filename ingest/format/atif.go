package format

import (
	"cmp"
	"strings"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// readATIF reads a Harbor trajectory. It follows no reference to another file.
func readATIF(r *reader, n *node) bool {
	if !strings.HasPrefix(n.Get("schema_version").Peek(), "ATIF") {
		return false
	}
	r.trajectory(n, &Session{Run: cmp.Or(n.Get("session_id", "trajectory_id").Str(), Name(n.Hash()))})
	return true
}

func (r *reader) trajectory(n *node, session *Session) {
	agent := n.Get("agent")
	session.Agent = agent.Get("name").Str()
	pending := r.definitions(agent.Get("tool_definitions"))
	for step := range n.Get("steps").All() {
		if step.Get("is_copied_context").True() {
			continue
		}
		at, hash := r.time(step.Get("timestamp")), step.Hash()
		for i, e := range append(pending, r.step(step, agent)...) {
			e.Time, e.ID = at, Name(jsontree.Mix(hash, uint64(i)))
			session.Place(e)
			r.emit(e)
		}
		pending = nil
	}
	for child := range n.Get("subagent_trajectories").All() {
		r.trajectory(child, &Session{Run: session.Run + "/" + cmp.Or(child.Get("trajectory_id", "session_id").Str(), Name(child.Hash())), Parent: session.Run})
	}
}

func (r *reader) step(n, agent *node) []*trace.Event {
	t := transcript{reader: r}
	speaker := cmp.Or(speakerOf(n.Get("source").Peek()), trace.KindSystem)
	t.list(n.Get("message"), speaker)
	t.calls(n, len(t.events))
	r.skipReasoning(n)
	if speaker == trace.KindAssistant {
		stamp(t.events, cmp.Or(n.Get("model_name").Str(), agent.Get("model_name").Str()), usage(n))
	}
	for result := range n.At("observation", "results").All() {
		t.add(r.result(result, "", result.Get("source_call_id").Str(), resultText(result.Get("content")), false))
	}
	return t.events
}
