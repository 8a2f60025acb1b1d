package jq

import (
	"bytes"
	"encoding/json"
	"maps"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"

	"tracewatch/trace"
)

// Input is what filters see of one event: its native fields, with "facts"
// beside them. Each part is built when a filter first needs it.
type Input struct {
	// MaxSteps, if set, replaces the usual allowance of instructions.
	MaxSteps int

	event             *trace.Event
	facts             *trace.Facts
	value, factValues map[string]any
	whole, known      bool
	budget            budget
}

// NewInput makes the input for an event.
func NewInput(event *trace.Event, facts *trace.Facts) *Input {
	in := spare.Get().(*Input)
	in.event, in.facts = event, facts
	return in
}

var spare = sync.Pool{New: func() any { return &Input{value: map[string]any{}, factValues: map[string]any{}} }}

// Release lets the input's memory be used again. It ends the life of any outputs too.
func (in *Input) Release() {
	clear(in.value)
	clear(in.factValues)
	*in = Input{value: in.value, factValues: in.factValues}
	spare.Put(in)
}

func (in *Input) steps() int {
	if in.MaxSteps > 0 {
		return in.MaxSteps
	}
	e := in.event
	size := len(e.Content) + len(e.Error) + len(e.Args) + len(e.Description) + len(e.Schema) + len(e.URL) + len(e.Body) + len(e.Response)
	return baseSteps + stepsPerByte*size
}

func (in *Input) with(n needs) map[string]any {
	if n.all {
		in.addEvent()
		in.addFacts()
	}
	for _, key := range n.keys {
		if _, built := in.value[key]; !built || key == "facts" {
			in.add(key)
		}
	}
	return in.value
}

// add builds the usual keys directly, and any other by way of JSON.
func (in *Input) add(key string) {
	switch e := in.event; key {
	case "kind":
		in.addText(key, string(e.Kind))
	case "tool":
		in.addText(key, e.Tool)
	case "agent":
		in.addText(key, e.Agent)
	case "user":
		in.addText(key, e.User)
	case "run_id":
		in.addText(key, e.RunID)
	case "content":
		in.addText(key, e.Content)
	case "error":
		in.addText(key, e.Error)
	case "args":
		if len(e.Args) > 0 {
			in.value[key] = decode(e.Args)
		}
	case "usage":
		if e.Usage != (trace.Usage{}) {
			usage := map[string]any{"input_tokens": e.Usage.InputTokens, "output_tokens": e.Usage.OutputTokens}
			maps.DeleteFunc(usage, func(_ string, n any) bool { return n == 0 })
			in.value[key] = usage
		}
	case "facts.roles":
		if facts := in.factsValue(); facts["roles"] == nil && len(in.facts.Roles) > 0 {
			roles := make([]any, len(in.facts.Roles))
			for i, role := range in.facts.Roles {
				roles[i] = string(role)
			}
			facts["roles"] = roles
		}
	case "facts.signature":
		in.addSignature()
	case "facts":
		in.addFacts()
	default:
		in.addEvent()
	}
}

func (in *Input) addText(key, text string) {
	if text != "" {
		in.value[key] = text
	}
}

// addSignature gives identical calls one short name. Its only use is to be compared.
func (in *Input) addSignature() {
	if e := in.event; e.Kind == trace.KindToolCall {
		in.factsValue()["signature"] = strconv.FormatUint(xxhash.Sum64(e.Args)^xxhash.Sum64String(e.Tool), 16)
	}
}

func (in *Input) factsValue() map[string]any {
	in.value["facts"] = in.factValues
	return in.factValues
}

func (in *Input) addFacts() {
	if !in.known {
		in.known = true
		maps.Copy(in.factsValue(), asObject(in.facts))
		in.addSignature()
	}
}

func (in *Input) addEvent() {
	if !in.whole {
		in.whole = true
		event := asObject(in.event)
		// A producer's own field must not pass for our facts.
		delete(event, "facts")
		maps.Copy(in.value, event)
	}
}

func asObject(value any) map[string]any {
	// Events and facts are read from JSON, so they can be written as JSON.
	text, _ := json.Marshal(value)
	object, _ := decode(text).(map[string]any)
	return object
}

func decode(text []byte) any {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	var value any
	if d.Decode(&value) != nil {
		return string(text)
	}
	return value
}
