package report

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"tracewatch/internal/store"
)

// Verdicts writes what checking a store found, shard by shard.
func Verdicts(w io.Writer, verdicts []store.Verdict, style Style) error {
	p := newPage(w, style)
	for _, v := range verdicts {
		state := p.paint(green, "intact")
		if len(v.Problems) > 0 {
			state = p.paint(red, "NOT INTACT")
		}
		fmt.Fprintf(p, "shard %s: %s\n", p.paint(bold, v.Shard), state)
		for _, problem := range v.Problems {
			fmt.Fprintf(p, "  %s %s\n", p.paint(red, "problem"), p.paint(nil, problem.Error()))
		}
		if v.Entry == 0 {
			continue
		}
		p.entry("holds", fmt.Sprintf("%s in %s (%s)", english.Plural(int(v.Events), "event", ""),
			english.Plural(int(v.Segments), "segment", ""), humanize.Bytes(uint64(v.Bytes))))
		fmt.Fprintf(p, "  %s entry %d, %s\n", p.paint(faint, "ends at"), v.Entry, v.MAC)
		if v.Leftovers > 0 {
			p.entry("unused", english.Plural(v.Leftovers, "replaced or unfinished file", "")+", which the writer will delete")
		}
	}
	return p.Flush()
}
