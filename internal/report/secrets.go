package report

import (
	"fmt"
	"strings"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

var urgency = map[trace.Exposure]trace.Severity{trace.Leaked: trace.High, trace.Copied: trace.Medium}

// secrets lists each secret that the agents saw, those to rotate first.
func (p page) secrets(secrets []trace.Secret) {
	if len(secrets) == 0 {
		return
	}
	fmt.Fprintf(p, "\n%s\n", p.paint(bold, "Secrets that the agents saw"))
	rows := [][]string{p.headings("ROTATE", "NAME", "FINGERPRINT", "WENT TO", "FIRST SEEN")}
	for _, s := range explain.MostExposedFirst(secrets) {
		places := make([]string, len(s.Channels))
		for i, channel := range s.Channels {
			places[i] = string(channel)
		}
		advice := p.paint(severity[urgency[s.Exposure()]], explain.Rotate(s))
		rows = append(rows, []string{
			advice, p.paint(nil, clip(s.Name, 40)), p.paint(nil, s.Fingerprint), p.paint(nil, strings.Join(places, ", ")), p.paint(faint, string(s.Origin)),
		})
	}
	p.table("  ", rows)
}
