package jq

import (
	"slices"

	"github.com/itchyny/gojq"
)

// needs are the parts of the input that a filter can look at. Whatever is not
// understood here needs all of it.
type needs struct {
	all  bool
	keys []string
}

func needsOf(q *gojq.Query) needs {
	var n needs
	n.consume(q)
	return n
}

func (n *needs) add(key string) {
	if !slices.Contains(n.keys, key) {
		n.keys = append(n.keys, key)
	}
}

// consume notes a query whose outputs may be used in any way.
func (n *needs) consume(q *gojq.Query) {
	if n.query(q) {
		n.all = true
	}
}

// query notes what q reads, and reports whether it may output the input itself.
func (n *needs) query(q *gojq.Query) (passes bool) {
	switch {
	case q == nil:
		return false
	case len(q.FuncDefs) > 0 || len(q.Patterns) > 0:
		n.all = true
		return false
	case q.Term != nil:
		return n.term(q.Term)
	}
	switch q.Op {
	case gojq.OpPipe:
		return n.query(q.Left) && n.query(q.Right)
	case gojq.OpAnd, gojq.OpOr, gojq.OpAlt, gojq.OpComma, gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod,
		gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe:
		n.consume(q.Left)
		n.consume(q.Right)
	default:
		n.all = true
	}
	return false
}

func (n *needs) term(t *gojq.Term) (passes bool) {
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeString:
		n.text(t.Str)
	case gojq.TermTypeIndex:
		n.index(t)
	case gojq.TermTypeQuery:
		passes = n.query(t.Query)
	case gojq.TermTypeArray:
		n.consume(t.Array.Query)
	case gojq.TermTypeFunc:
		passes = n.function(t.Func)
	default:
		n.all = true
	}
	for _, suffix := range t.SuffixList {
		n.all = n.all || passes
		if index := suffix.Index; index != nil {
			n.text(index.Str)
			n.consume(index.Start)
			n.consume(index.End)
		}
	}
	return passes
}

func (n *needs) text(s *gojq.String) {
	if s != nil {
		for _, part := range s.Queries {
			n.consume(part)
		}
	}
}

func (n *needs) index(t *gojq.Term) {
	key := t.Index.Name
	if key == "facts" && len(t.SuffixList) > 0 && t.SuffixList[0].Index != nil {
		if below := t.SuffixList[0].Index.Name; below == "roles" || below == "signature" {
			key += "." + below
		}
	}
	n.all = n.all || key == ""
	n.add(key)
}

func (n *needs) function(f *gojq.Func) (passes bool) {
	for _, arg := range f.Args {
		n.consume(arg)
	}
	if key, ours := functionNeeds[f.Name]; ours {
		n.add(key)
	} else if f.Name != "select" && f.Name != "empty" && f.Name[0] != '$' {
		n.all = true
	}
	return f.Name == "select"
}
