package jq

import (
	"github.com/itchyny/gojq"

	"tracewatch/trace"
)

// shortcut answers the commonest filters without starting jq, which costs more
// than they do. It reports false when jq has to be asked after all.
type shortcut func(*Input) (output any, known bool)

func shortcutOf(q *gojq.Query) shortcut {
	if keys := pathOf(q); keys != nil {
		n := needsOf(q)
		return func(in *Input) (any, bool) { return follow(in.with(n), keys) }
	}
	// Most events fail the first test of "A and B and …".
	for q.Op == gojq.OpAnd && q.FuncDefs == nil {
		q = q.Left
	}
	if q.FuncDefs != nil {
		return nil
	}
	if keys := pathOf(q.Left); q.Op == gojq.OpEq && len(keys) == 1 && keys[0] == "tool" && literalOf(q.Right) != "" {
		tool := literalOf(q.Right)
		return func(in *Input) (any, bool) { return false, in.event.Tool != tool }
	}
	if t := q.Term; t != nil && t.Func != nil && t.Func.Name == "has_role" && len(t.Func.Args) == 1 && t.SuffixList == nil {
		if role := trace.Role(literalOf(t.Func.Args[0])); trace.AllRoles.Has(role) {
			return func(in *Input) (any, bool) { return false, !in.facts.Roles.Has(role) }
		}
	}
	return nil
}

// pathOf returns the keys of a query such as .a.b, or nil.
func pathOf(q *gojq.Query) []string {
	if q == nil || q.FuncDefs != nil || q.Term == nil || q.Term.Index == nil || q.Term.Index.Name == "" {
		return nil
	}
	keys := []string{q.Term.Index.Name}
	for _, suffix := range q.Term.SuffixList {
		if suffix.Index == nil || suffix.Index.Name == "" {
			return nil
		}
		keys = append(keys, suffix.Index.Name)
	}
	return keys
}

func literalOf(q *gojq.Query) string {
	if t := q.Term; t != nil && t.Type == gojq.TermTypeString && t.Str.Queries == nil && t.SuffixList == nil {
		return t.Str.Str
	}
	return ""
}

func follow(value any, keys []string) (any, bool) {
	for _, key := range keys {
		object, ok := value.(map[string]any)
		if !ok {
			return nil, value == nil
		}
		value = object[key]
	}
	return value, true
}
