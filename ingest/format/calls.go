package format

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

func (r *reader) call(at *node, tool, id string, args *node) *trace.Event {
	e := r.event(trace.KindToolCall, at)
	e.Tool, e.CallID = tool, id
	setArguments(e, args)
	return e
}

func (r *reader) result(at *node, tool, id, text string, failed bool) *trace.Event {
	e := r.event(trace.KindToolResult, at)
	if e.Tool, e.CallID, e.Content = tool, id, text; failed {
		e.Content, e.Error = "", cmp.Or(text, "error")
	}
	return e
}

func (r *reader) text(kind trace.Kind, at *node, text string) *trace.Event {
	e := r.event(kind, at)
	e.Content = text
	return e
}

func (r *reader) guard(at *node, layer trace.Layer, decision trace.Decision, callID, reason string) *trace.Event {
	e := r.event(trace.KindGuard, at)
	e.Layer, e.Decision, e.CallID, e.Reason = layer, decision, callID, reason
	return e
}

// definitions reads a list of tools in the shape of any provider, or of MCP.
func (r *reader) definitions(list *node) (events []*trace.Event) {
	for tool := range list.Decoded().Items() {
		tool = cmp.Or(tool.At("tool", "json_schema"), tool).Decoded()
		if inner := tool.Get("function_declarations", "functionDeclarations", "tools"); inner.IsArray() {
			events = append(events, r.definitions(inner)...)
			continue
		}
		tool = cmp.Or(tool.Get("function", "toolSpec", "custom"), tool)
		schema := tool.Get("parameters", "input_schema", "inputSchema", "parameters_json_schema").Decoded()
		if tool.Get("name") == nil || schema == nil && tool.Get("description") == nil {
			continue
		}
		e := r.event(trace.KindToolDef, tool)
		e.Tool, e.Description = tool.Get("name").Str(), tool.Get("description").Str()
		e.Schema, e.Annotations = schema.JSON(), tool.Get("annotations").JSON()
		events = append(events, e)
	}
	return events
}

// setArguments gives a call an object, or a string of free text. A call through a
// dispatcher becomes a call of the tool that it names.
func setArguments(e *trace.Event, args *node) {
	if object := args.Decoded(); object.IsObject() {
		args = unwrapDispatcher(e, object)
	} else if args.Empty() {
		args = nil
	} else if !args.IsString() {
		args = jsontree.String(args.Text(), args)
	}
	e.Args = args.JSON()
}

// Dispatches reports whether a name is like execute-tool or use_mcp_tool.
func Dispatches(tool string) bool {
	if !strings.EqualFold(tool[max(0, len(tool)-4):], "tool") {
		return false
	}
	name := strings.ToLower(tool)
	return slices.ContainsFunc([]string{"exec", "call", "invoke", "run", "use", "dispatch"}, func(verb string) bool {
		return strings.Contains(name, verb)
	})
}

func unwrapDispatcher(e *trace.Event, args *node) *node {
	if !Dispatches(e.Tool) {
		return args
	}
	name := args.Get("tool_name", "toolName", "tool", "tool_slug", "name")
	inner := args.Get("params", "arguments", "args", "parameters", "tool_args", "tool_input", "input")
	server := args.Get("server_name", "serverName", "server")
	if !name.IsString() || name.Empty() || inner == nil && name.Key() == "name" {
		return args
	}
	if e.Extra == nil {
		e.Extra = map[string]json.RawMessage{}
	}
	e.Extra["dispatcher"] = jsontree.String(e.Tool, nil).JSON()
	e.Tool, e.Server = name.Str(), cmp.Or(server.Text(), e.Server)

	// Whatever stands beside the real arguments is kept, so that nothing can hide there.
	var members []jsontree.Member
	for member := range args.All() {
		if object := member.Decoded(); member == inner && object.IsObject() {
			for real := range object.All() {
				members = append(members, jsontree.Member{Key: real.Key(), Value: real})
			}
		} else if member != name && member != server && !member.Empty() {
			members = append(members, jsontree.Member{Key: member.Key(), Value: member})
		}
	}
	return jsontree.Object(members...)
}
