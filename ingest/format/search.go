package format

// Wrappers differ endlessly, so a known shape is looked for this far down.
const maxWrappers = 10

// A larger object is a table of records, and says nothing about them.
const maxWrapperMembers, maxWrapperText = 512, 8 << 10

func (r *reader) search(n *node, depth int) bool {
	if n.First() == nil || depth > maxWrappers {
		return false
	}
	events, spans := len(r.parsed.Events), len(r.parsed.Spans)
	for _, f := range r.formats {
		if f.read(r, n) {
			r.identify(n, r.parsed.Events[events:], r.parsed.Spans[spans:])
			return true
		}
	}
	if n.IsObject() && small(n) != nil {
		r.around = append(r.around, n)
		defer func() { r.around = r.around[:len(r.around)-1] }()
	}
	found, unknown, lastHash := false, 0, uint64(0)
	for child := range n.All() {
		child = child.Decoded()
		// A recorder may keep a message twice, as text and parsed.
		if lastHash != 0 && child.First() != nil && child.Hash() == lastHash {
			continue
		}
		if r.search(child, depth+1) {
			if found = true; n.IsObject() && child.Get("jsonrpc") != nil {
				lastHash = child.Hash()
			}
		} else if n.IsArray() && depth == 0 {
			unknown++
		}
	}
	if found {
		r.count(UnknownRecords, unknown)
	}
	return found
}

// near returns a member of the value, or else of the closest wrapper that has it.
func (r *reader) near(n *node, keys ...string) *node {
	found := n.Get(keys...)
	for i := len(r.around) - 1; i >= 0 && found == nil; i-- {
		found = small(r.around[i].Get(keys...))
	}
	return found
}

// small returns a value unless it is too large to be looked at for each of many records.
func small(n *node) *node {
	members := 0
	for range n.All() {
		if members++; members > maxWrapperMembers {
			return nil
		}
	}
	if len(n.Peek()) > maxWrapperText {
		return nil
	}
	return n
}
