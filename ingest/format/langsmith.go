package format

import (
	"cmp"
	"slices"
	"strings"
)

func isLangSmithRun(n *node) bool {
	return n.Get("run_type") != nil && n.Get("id", "inputs") != nil || n.Get("id") != nil && n.Get("dotted_order") != nil ||
		n.Get("id") != nil && n.Get("operation").Peek() == "patch"
}

// readLangSmith reads a run and its children, or an operation that starts or ends one.
func readLangSmith(r *reader, n *node) bool {
	if !isLangSmithRun(n) {
		return false
	}
	r.langSmithRun(n, &Span{})
	return true
}

func (r *reader) langSmithRun(n *node, parent *Span) {
	extra := n.Get("extra").Decoded()
	metadata := cmp.Or(extra.Get("metadata"), n.Get("metadata"))
	s := &Span{
		ID: cmp.Or(n.Get("id", "run_id").Str(), Name(n.Hash())), Parent: cmp.Or(n.Get("parent_run_id").Str(), parent.ID),
		Start: r.time(n.Get("start_time")), End: r.time(n.Get("end_time")),
		// The run's own session_id is the project.
		Session: metadata.Get("thread_id", "session_id", "conversation_id").Str(),
		User:    metadata.Get("user_id").Str(), Agent: metadata.Get("lc_agent_name", "agent_name").Str(),
	}
	r.mapped(func(name string) string { return metadata.Get(name).Str() }).fill(&s.Tenant, &s.User, &s.Agent)
	root, _, _ := strings.Cut(n.Get("dotted_order").Str(), ".")
	_, root, _ = strings.Cut(root, "Z")
	s.Trace = cmp.Or(n.Get("trace_id").Str(), parent.Trace, root, s.Parent, s.ID)

	w := work{
		kind: workKindOf(n.Get("run_type").Peek()), at: n, name: n.Get("name").Str(), input: n.Get("inputs"), output: n.Get("outputs"),
		failure: n.Get("error").Text(), callID: extra.Get("tool_call_id").Str(), model: metadata.Get("ls_model_name").Str(),
		preamble: r.definitions(extra.At("invocation_params", "tools")),
	}
	switch {
	case w.kind == stepWork && s.Parent == "":
		w.kind = agentWork
	case w.kind == toolWork && w.input.Only() != nil && w.input.Get("input").IsString():
		w.input = w.input.Only()
	case w.kind == plainWork && (w.output != nil || w.failure != ""):
		// An update does not say what it ends, so it offers each reading. The span's role picks one.
		r.inSpan = true
		_, reply := r.modelCall(w)
		s.Output = items(slices.Concat(reply, r.toolOutput(w), r.retrieved(n, w.output.Get("documents")))...)
	}
	r.addSpan(s, w)
	for child := range n.Get("child_runs").All() {
		r.langSmithRun(child, s)
	}
}
