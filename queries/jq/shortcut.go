package jq

import (
	"slices"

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
	tests, _ := leadingTests(q)
	if tests == nil {
		return nil
	}
	return func(in *Input) (any, bool) {
		return false, slices.ContainsFunc(tests, func(holds test) bool { return !holds(in) })
	}
}

type test func(*Input) bool

// leadingTests returns the simple tests at the start of "A and B and …", which
// most events fail, and whether that is all of the query.
func leadingTests(q *gojq.Query) (tests []test, whole bool) {
	if q.Op != gojq.OpAnd || q.FuncDefs != nil {
		if t := testOf(q); t != nil {
			return []test{t}, true
		}
		return nil, false
	}
	if tests, whole = leadingTests(q.Left); !whole {
		return tests, false
	}
	more, whole := leadingTests(q.Right)
	return append(tests, more...), whole
}

// testOf knows .tool == "name", has_role("role") and their negation by not.
func testOf(q *gojq.Query) test {
	switch t := q.Term; {
	case q.FuncDefs != nil || q.Patterns != nil || t != nil && t.SuffixList != nil:
	case q.Op == gojq.OpEq && slices.Equal(pathOf(q.Left), []string{"tool"}):
		if tool := literalOf(q.Right); tool != "" {
			return func(in *Input) bool { return in.event.Tool == tool }
		}
	case q.Op == gojq.OpPipe && q.Right.String() == "not":
		if holds := testOf(q.Left); holds != nil {
			return func(in *Input) bool { return !holds(in) }
		}
	case t != nil && t.Type == gojq.TermTypeQuery:
		return testOf(t.Query)
	case t != nil && t.Func != nil && t.Func.Name == "has_role" && len(t.Func.Args) == 1:
		if role := trace.Role(literalOf(t.Func.Args[0])); trace.AllRoles.Has(role) {
			return func(in *Input) bool { return in.facts.Roles.Has(role) }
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
