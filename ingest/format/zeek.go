package format

import (
	"cmp"

	"tracewatch/trace"
)

// readZeek reads a line of Zeek's dns.log. The lookups of one client are one run.
func readZeek(r *reader, n *node) bool {
	client := cmp.Or(n.Get("id.orig_h", "id_orig_h"), n.At("id", "orig_h"))
	if client == nil || n.Get("query", "trans_id") == nil {
		return false
	}
	e := r.event(trace.KindDNS, n)
	e.Time, e.RunID, e.Query, e.ID = r.time(n.Get("ts")), "dns/"+client.Str(), n.Get("query").Str(), Name(n.Hash())
	for answer := range n.Get("answers").Items() {
		e.Answers = append(e.Answers, answer.Str())
	}
	if e.Query != "" {
		r.emit(e)
	}
	return true
}
