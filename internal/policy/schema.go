package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a JSON Schema for a tool's arguments.
type Schema struct{ resolved *jsonschema.Resolved }

// UnmarshalJSON compiles the schema.
func (s *Schema) UnmarshalJSON(text []byte) error {
	// A reference can loop, which the validator does not survive.
	if strings.Contains(string(text), `"$ref":`) || strings.Contains(string(text), `"$dynamicRef":`) {
		return errors.New("references are not supported: repeat a part with a YAML anchor instead")
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(text, &schema)
	if err == nil {
		err = checkWords(&schema)
	}
	if err == nil {
		s.resolved, err = schema.Resolve(nil)
	}
	return err
}

var schemaTypes = []string{"", "null", "boolean", "object", "array", "number", "integer", "string"}

// checkWords finds the typing mistakes that JSON Schema itself would ignore.
func checkWords(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	if len(s.Extra) > 0 {
		return fmt.Errorf("unknown JSON Schema keyword %q", slices.Min(slices.Collect(maps.Keys(s.Extra))))
	}
	if !slices.Contains(schemaTypes, s.Type) {
		return fmt.Errorf("unknown JSON Schema type %q", s.Type)
	}
	parts := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Items, s.Not, s.AdditionalProperties})
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		parts = append(parts, s.Properties[name])
	}
	for _, part := range parts {
		if err := checkWords(part); err != nil {
			return err
		}
	}
	return nil
}

// Fits reports whether a call's arguments meet the schema.
func (s *Schema) Fits(args []byte) bool {
	var value any = map[string]any{}
	if len(args) > 0 && json.Unmarshal(args, &value) != nil {
		return false
	}
	return s.resolved.Validate(value) == nil
}
