package jq

import (
	"encoding/json"
	"math/big"
	"slices"

	"github.com/itchyny/gojq"

	"tracewatch/trace"
)

// functionNeeds names the fact that each of our functions reads.
var functionNeeds = map[string]string{"has_role": "facts.roles", "origin": "facts", "carries": "facts"}

func functions() []gojq.CompilerOption {
	return []gojq.CompilerOption{
		gojq.WithFunction("has_role", 1, 1, hasRole),
		gojq.WithIterFunction("origin", 1, 1, origin),
		gojq.WithFunction("carries", 1, 1, carries),
		gojq.WithFunction("_operands", 2, 2, checkRepeat),
	}
}

func hasRole(event any, args []any) any {
	name, _ := args[0].(string)
	var role trace.Role
	if !trace.AllRoles.Has(trace.Role(name)) {
		return role.UnmarshalText([]byte(name))
	}
	return slices.Contains(fact(event, "roles"), args[0])
}

// origin yields where each value of the named argument came from.
func origin(event any, args []any) gojq.Iter {
	var origins []any
	name, _ := args[0].(string)
	for _, argument := range fact(event, "arguments") {
		path, _ := member(argument, "field").(string)
		if (trace.Field{Path: path}).Is(name) {
			origins = append(origins, member(argument, "origin"))
		}
	}
	if origins == nil {
		return gojq.NewIter[any](nil)
	}
	return gojq.NewIter(origins...)
}

func carries(event any, args []any) any {
	class, _ := args[0].(string)
	return slices.ContainsFunc(fact(event, "data"), func(datum any) bool { return member(datum, "class") == class })
}

func fact(event any, name string) []any {
	list, _ := member(member(event, "facts"), name).([]any)
	return list
}

func member(value any, key string) any {
	object, _ := value.(map[string]any)
	return object[key]
}

// Number reads any of the types that jq has for a number.
func Number(value any) (float64, bool) {
	switch n := value.(type) {
	case int:
		return float64(n), true
	case float64:
		return n, true
	case json.Number:
		f, err := n.Float64()
		return f, err == nil
	case *big.Int:
		f, _ := n.Float64()
		return f, true
	}
	return 0, false
}
