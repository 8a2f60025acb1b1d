package format

import (
	"cmp"
	"slices"

	"tracewatch/trace"
)

// exchange is a request to a model and its reply, in any provider's shape.
type exchange struct {
	input, output []*trace.Event
	// request and reply are the objects that held them.
	request, reply *node
}

// readChat reads a whole run, a request, a reply, a request with its reply, or one
// message of a log that has one a line.
func readChat(r *reader, n *node) bool {
	if n = joined(n); isFragment(n) && n.At("response", "output").Empty() {
		r.skip(Fragments)
		return true
	}
	if n.IsObject() && isMessage(n) && n.Get("stop_reason") == nil {
		r.logged(n)
		return true
	}
	var x exchange
	if n.IsArray() {
		if !isMessageList(n) {
			return false
		}
		x.input, x.request = r.messages(n, trace.KindUser), n
	} else if holdsSpans(n) || !r.exchange(&x, n) {
		return false
	}
	field := func(keys ...string) *node {
		return cmp.Or(r.near(n, keys...), x.request.Get(keys...), x.reply.Get(keys...), r.near(n, "metadata").Get(keys...), x.request.Get("metadata").Get(keys...))
	}
	conversation := field(sessionKeys...)
	s := &Span{
		Role: Model, Input: items(x.input...), Output: items(x.output...), Part: n.Hash(), ID: x.reply.Get("id").Str(),
		Parent: x.request.Get("previous_response_id").Str(), Session: cmp.Or(conversation.Get("id"), conversation).Str(),
		Tenant: field("tenant").Str(), User: field("user", "user_id").Str(), Agent: field("agent", "agent_name").Str(),
	}
	s.dropEcho()
	s.Parent = cmp.Or(s.Parent, x.reply.Get("previous_response_id").Str())
	// These names are a guess, so a value that is no time is no error.
	if at, ok := field("ts", "timestamp", "time", "start_time", "startTime", "created_at", "created").Time(); ok {
		s.Start, s.End = at, at
	}
	if parent, cwd := field("parent_run_id").Str(), field("cwd").Str(); parent != "" || cwd != "" {
		for _, e := range slices.Concat(x.input, x.output) {
			e.ParentRunID, e.Cwd = parent, cwd
		}
	}
	r.parsed.Spans = append(r.parsed.Spans, s)
	return true
}

// dropEcho mends a request and a reply of which one was logged with the other in it.
func (s *Span) dropEcho() {
	same := func(a, b Item) bool { return a.Print == b.Print && a.Event.CallID == b.Event.CallID }
	in, out := len(s.Input), len(s.Output)
	switch {
	case out > 0 && out <= in && slices.EqualFunc(s.Input[in-out:], s.Output, same):
		s.Input = s.Input[:in-out]
	case slices.ContainsFunc(s.Output, func(item Item) bool { return item.Event.Kind == trace.KindUser }):
		repeats := func(item Item) bool {
			return item.Event.Kind != trace.KindSystem && item.Event.Kind != trace.KindToolDef
		}
		if first := slices.IndexFunc(s.Input, repeats); first >= 0 && same(s.Input[first], s.Output[slices.IndexFunc(s.Output, repeats)]) {
			s.Input = s.Input[:first]
		}
		s.Input, s.Output = append(s.Input, s.Output...), nil
	}
}

// holdsSpans reports whether an object has spans, of which its messages are only a summary.
func holdsSpans(n *node) bool {
	for member := range n.All() {
		if first := member.First(); first.IsObject() && !isMessage(first) && (isOTelSpan(first) || isObservation(first) || isLangSmithRun(first)) {
			return true
		}
	}
	return false
}

var sessionKeys = []string{"run_id", "session_id", "sessionId", "conversation_id", "thread_id", "conversation"}

// logged reads one message of a log.
func (r *reader) logged(n *node) {
	at, _ := r.near(n, "timestamp", "ts", "time", "created_at").Time()
	run, tenant := r.near(n, sessionKeys...).Str(), r.near(n, "tenant").Str()
	for _, e := range r.messages(n, trace.KindAssistant) {
		e.Time, e.RunID, e.Tenant = at, run, tenant
		r.emit(e)
	}
}

// isMessageList tells a conversation from a list of records that each wrap a message.
func isMessageList(n *node) bool {
	if !n.IsArray() {
		return false
	}
	looked := 0
	for item := range n.All() {
		if item.Get("sessionId", "session_id", "run_id") != nil && (n.Key() == "" || item.Get("role") == nil) || isFragment(item) {
			return false
		}
		if isMessage(item) {
			return true
		}
		if looked++; looked == 3 {
			break
		}
	}
	return false
}

// exchange looks for a request and a reply in an object and in its members.
func (r *reader) exchange(x *exchange, n *node) bool {
	r.reply(x, n)
	r.request(x, n)
	if x.request != nil && x.reply != nil {
		return true
	}
	requests := 0
	for member := range n.All() {
		if historyIn(member) != nil {
			requests++
		}
	}
	// Several conversations side by side are for the caller to find one by one.
	if requests > 1 && x.request == nil && x.reply == nil && n.Get("request", "response") == nil {
		return false
	}
	for member := range n.All() {
		if member = joined(member.Decoded()); member.IsObject() {
			member = cmp.Or(member.Get("body").Decoded(), member)
			if !r.reply(x, member) {
				r.request(x, member)
			}
		}
	}
	if x.request == nil && x.reply != nil {
		// Only beside a reply is a plain string known to be a prompt.
		for _, holder := range append(slices.Collect(n.All()), n) {
			if prompt := holder.Get("input", "prompt"); prompt.IsString() {
				x.input, x.request = append(r.preamble(holder), r.messages(prompt, trace.KindUser)...), holder
			}
		}
	}
	return x.request != nil || x.reply != nil
}

// historyIn returns the longest list of messages that an object holds, other than a reply.
func historyIn(n *node) (history *node) {
	if !n.IsObject() || n.Get("role") != nil && isMessage(n) {
		return nil
	}
	longest := 0
	for member := range n.All() {
		if isReplyKey(member.Key()) {
			continue
		}
		if list := member.Decoded(); isMessageList(list) {
			if length := list.Len(); length > longest {
				history, longest = list, length
			}
		}
	}
	return history
}

var replyKeys = []string{"choices", "output", "candidates", "generations", "completion", "response"}

func isReplyKey(key string) bool { return slices.Contains(replyKeys, key) }

func (r *reader) request(x *exchange, n *node) {
	if x.request != nil {
		return
	}
	if history := historyIn(n); history != nil {
		x.input, x.request = append(r.preamble(n), r.messages(history, trace.KindUser)...), n
	}
}

// preamble reads the system text and the tools that stand beside a request's messages.
func (r *reader) preamble(n *node) []*trace.Event {
	config := cmp.Or(n.Get("config"), n)
	system := cmp.Or(n.Get("system", "instructions", "system_prompt"), config.Get("system_instruction", "systemInstruction"))
	tools := cmp.Or(n.Get("tools", "functions"), config.Get("tools"), n.At("toolConfig", "tools"))
	return append(r.messages(cmp.Or(system.Get("parts"), system), trace.KindSystem), r.definitions(tools)...)
}

func (r *reader) reply(x *exchange, n *node) bool {
	if x.reply != nil {
		return false
	}
	var list *node
	if message, kind := unwrapMessage(n); kind == trace.KindAssistant && isMessage(message) {
		list = n
	}
	for _, key := range replyKeys {
		if member := n.Get(key).Decoded(); list == nil && isMessageList(member) {
			list = member
		}
	}
	if list == nil {
		return false
	}
	x.output, x.reply = r.messages(list, trace.KindAssistant), n
	stamp(x.output, n.Get("model").Str(), usage(n))
	return true
}
