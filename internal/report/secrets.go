package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tracewatch/trace"
)

// secrets lists each secret that the agents saw, those to rotate first.
func (p page) secrets(secrets []trace.Secret) {
	if len(secrets) == 0 {
		return
	}
	secrets = slices.Clone(secrets)
	slices.SortStableFunc(secrets, func(a, b trace.Secret) int { return cmp.Compare(b.Exposure(), a.Exposure()) })
	fmt.Fprintf(p, "\n%s\n", p.paint(bold, "Secrets that the agents saw"))
	rows := [][]string{p.headings("ROTATE", "NAME", "FINGERPRINT", "WENT TO", "FIRST SEEN")}
	for _, s := range secrets {
		places := make([]string, len(s.Channels))
		for i, channel := range s.Channels {
			places[i] = string(channel)
		}
		advice := map[trace.Exposure]string{
			trace.Leaked: p.paint(severity[trace.High], "now"), trace.Copied: p.paint(severity[trace.Medium], "soon"), trace.Read: "no",
		}[s.Exposure()]
		rows = append(rows, []string{
			advice, p.paint(nil, clip(s.Name, 40)), p.paint(nil, s.Fingerprint), p.paint(nil, strings.Join(places, ", ")), p.paint(faint, string(s.Origin)),
		})
	}
	p.table("  ", rows)
}
