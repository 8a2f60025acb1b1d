package jsontree

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// Member is a value and its name. The name of an array's item is ignored.
type Member struct {
	Key   string
	Value *Node
}

// Object makes an object that shares the members' values, less the absent ones.
func Object(members ...Member) *Node { return container(jx.Object, members) }

// Array makes an array that shares the members' values, less the absent ones.
func Array(members ...Member) *Node { return container(jx.Array, members) }

func container(kind jx.Type, members []Member) *Node {
	n, children := &Node{kind: kind}, make([]Node, len(members))
	for i, m := range slices.Backward(members) {
		if m.Value != nil {
			children[i] = *m.Value
			children[i].key, children[i].next = []byte(m.Key), n.first
			n.keys |= keyBit(m.Key)
			n.first, n.line = &children[i], m.Value.line
		}
	}
	return n
}

// String makes a string that stands on the line of another value.
func String(text string, at *Node) *Node {
	return &Node{kind: jx.String, text: []byte(text), line: int32(at.Line())}
}

// Flattened keys are cut into this many parts at most.
const maxKeyParts = 12

// Unflatten gathers the members whose keys start with prefix, such as
// "prompt.0.role", into the value that they spell. It is nil if there are none.
func (n *Node) Unflatten(prefix string) *Node {
	var members []Member
	for member := range n.All() {
		if rest, ok := strings.CutPrefix(member.Key(), prefix); ok {
			members = append(members, Member{rest, member})
		}
	}
	if members == nil {
		return nil
	}
	return nest(members, 0)
}

func nest(flat []Member, depth int) *Node {
	if len(flat) == 1 && flat[0].Key == "" {
		return flat[0].Value
	}
	if depth == maxKeyParts {
		return Object(flat...)
	}
	var members []Member
	groups, numbered := map[string][]Member{}, true
	for _, m := range flat {
		head, rest, _ := strings.Cut(m.Key, ".")
		if groups[head] == nil {
			members = append(members, Member{Key: head})
			numbered = numbered && head != "" && strings.Trim(head, "0123456789") == ""
		}
		groups[head] = append(groups[head], Member{rest, m.Value})
	}
	for i, m := range members {
		members[i].Value = nest(groups[m.Key], depth+1)
	}
	if !numbered {
		return Object(members...)
	}
	slices.SortFunc(members, func(a, b Member) int {
		i, _ := strconv.Atoi(a.Key)
		j, _ := strconv.Atoi(b.Key)
		return cmp.Compare(i, j)
	})
	return Array(members...)
}
