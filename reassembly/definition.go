package reassembly

import (
	"encoding/json"
	"maps"
	"slices"

	"tracewatch/trace"
)

// Definition is a tool as its server described it.
type Definition struct {
	Hop                 trace.Hop
	Server, Description string
	Schema, Annotations []byte

	parameters *parameters
}

type parameters struct {
	Properties map[string]json.RawMessage
	Required   []string
	Open       json.RawMessage `json:"additionalProperties"`
}

// Mismatch lists the arguments that the schema does not declare, and the
// required ones that are missing. It checks only names, since a server's schema
// may be written to exhaust a validator. A nil definition accepts anything.
func (d *Definition) Mismatch(arguments []byte) (undeclared, missing []string) {
	if d == nil {
		return nil, nil
	}
	if d.parameters == nil {
		if d.parameters = new(parameters); json.Unmarshal(d.Schema, d.parameters) != nil {
			d.parameters = new(parameters)
		}
	}
	var args map[string]json.RawMessage
	if json.Unmarshal(arguments, &args) != nil {
		return nil, nil
	}
	schema := d.parameters
	if schema.Properties != nil && (schema.Open == nil || string(schema.Open) == "false") {
		undeclared = slices.DeleteFunc(slices.Sorted(maps.Keys(args)), func(name string) bool { return schema.Properties[name] != nil })
	}
	return undeclared, slices.DeleteFunc(slices.Clone(schema.Required), func(name string) bool { return args[name] != nil })
}
