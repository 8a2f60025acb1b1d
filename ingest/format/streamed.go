package format

import (
	"cmp"
	"strings"

	"tracewatch/ingest/jsontree"
)

// Fragments counts pieces of a streamed reply that came one a record.
const Fragments = "fragments of streamed replies (log each whole reply instead)"

// isFragment reports whether a value is one piece of a streamed reply.
func isFragment(n *node) bool {
	kind := n.Get("type").Peek()
	return n.Get("choices").First().Get("delta") != nil || n.Get("object").Peek() == "chat.completion.chunk" ||
		strings.HasPrefix(kind, "response.") || strings.HasPrefix(kind, "content_block_") ||
		kind == "message_start" || kind == "message_delta" || kind == "message_stop"
}

// streamedCall is a call whose arguments come in pieces.
type streamedCall struct {
	id, name, whole *node
	arguments       []byte
}

// joined makes one reply of a list of fragments. Any other value is returned as it is.
func joined(list *node) *node {
	if !list.IsArray() || !isFragment(list.First()) {
		return list
	}
	var text []byte
	var calls []*streamedCall
	byIndex := map[string]*streamedCall{}
	add := func(index, id, name, arguments *node) *streamedCall {
		call := byIndex[index.Peek()]
		if call == nil || !id.Empty() && call.id != nil && id.Peek() != call.id.Peek() {
			call = &streamedCall{}
			calls, byIndex[index.Peek()] = append(calls, call), call
		}
		call.id, call.name, call.arguments = cmp.Or(call.id, id), cmp.Or(call.name, name), append(call.arguments, arguments.Peek()...)
		return call
	}
	for fragment := range list.All() {
		if reply := fragment.Get("response"); !reply.Get("output").Empty() {
			return reply // The Responses API ends with the whole.
		}
		delta := cmp.Or(fragment.Get("delta"), fragment.Get("choices").First().Get("delta"))
		text = append(text, delta.Get("content", "text").Peek()...)
		for call := range delta.Get("tool_calls").All() {
			add(call.Get("index"), call.Get("id"), call.At("function", "name"), call.At("function", "arguments"))
		}
		if block := fragment.Get("content_block"); block.Get("name") != nil {
			add(fragment.Get("index"), block.Get("id"), block.Get("name"), nil).whole = block.Get("input")
		} else if piece := delta.Get("partial_json"); piece != nil {
			add(fragment.Get("index"), nil, nil, piece)
		}
	}
	var members []jsontree.Member
	for _, call := range calls {
		if len(call.arguments) > 0 {
			call.whole = jsontree.String(string(call.arguments), list)
		}
		members = append(members, member("", jsontree.Object(member("id", call.id), member("name", call.name), member("arguments", call.whole))))
	}
	return jsontree.Object(member("role", jsontree.String("assistant", list)), member("stop_reason", jsontree.String("", list)),
		member("content", jsontree.String(string(text), list)), member("tool_calls", jsontree.Array(members...)))
}
