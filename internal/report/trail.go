package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"tracewatch/trace"
)

// Trail writes the verdict on a value, then a tree of the runs and steps that held it.
func Trail(w io.Writer, trail trace.Trail, style Style) error {
	p := newPage(w, style)
	colour := green
	if trail.Fate == trace.Sent {
		colour = severity[trace.High]
	}
	fmt.Fprintf(p, "%s: %s%s\n", p.paint(bold, cmp.Or(trail.Label, "The value")), p.paint(colour, string(trail.Fate)), p.paint(nil, sentTo(trail)))
	searched := "Searched " + english.Plural(trail.Events, "event", "")
	if !trail.From.IsZero() {
		searched += " from " + stamp(trail.From) + " to " + stamp(trail.To)
	}
	fmt.Fprintln(p, searched+".")
	if n := len(trail.Unseen); n > 0 && trail.Label != "" {
		fmt.Fprintf(p, "It could also be in what %s sent, which the trace does not show: see %s.\n",
			english.Plural(n, "shell command", ""), p.paint(nil, strings.Join(trail.Unseen[:min(n, 5)], ", ")))
	}

	var runs [][]trace.Sighting
	places := map[[2]string]int{}
	for _, s := range trail.Sightings {
		key := [2]string{s.Tenant, s.RunID}
		if _, ok := places[key]; !ok {
			places[key], runs = len(runs), append(runs, nil)
		}
		runs[places[key]] = append(runs[places[key]], s)
	}
	for i, run := range runs {
		fmt.Fprintf(p, "\n%s  %s\n", p.paint(bold, "run "+run[0].RunID), p.paint(faint, strings.TrimSpace("tenant "+run[0].Tenant+"  "+stamp(run[0].Time))))
		for j, s := range run {
			p.sighting(s, i+j == 0, j == len(run)-1)
		}
	}
	return p.Flush()
}

func sentTo(trail trace.Trail) string {
	const most = 3
	var places []string
	for _, s := range trail.Sightings {
		if place := cmp.Or(s.Destination, string(s.Channel)); s.Left() && !slices.Contains(places, place) {
			if len(places) == most {
				return " (" + strings.Join(places, ", ") + " and more)"
			}
			places = append(places, place)
		}
	}
	if places == nil {
		return ""
	}
	return " (" + strings.Join(places, ", ") + ")"
}

var went = map[trace.Channel]string{
	"": "passed to a tool", trace.ChannelModel: "read", trace.ChannelReply: "in a reply", trace.ChannelMemory: "saved to memory",
	trace.ChannelLog: "logged", trace.ChannelAgent: "passed to an agent", trace.ChannelDNS: "looked up",
	trace.ChannelLink: "in a link", trace.ChannelOutside: "sent", trace.ChannelIssuer: "used to sign in",
}

func (p page) sighting(s trace.Sighting, first, last bool) {
	branch, stem := "├─ ", "│  "
	if last {
		branch, stem = "└─ ", "   "
	}
	what, colour := went[s.Channel], bold
	if first && s.Role == trace.Source {
		what = "first read"
	}
	if s.Left() {
		colour = severity[trace.High]
	}
	notes := []string{s.Label(), s.Destination, s.Encoding, string(s.Outcome)}
	if s.Part {
		notes = append(notes, "a piece")
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	fmt.Fprintf(p, "%s%s  %s  %s\n", branch, p.paint(colour, what), p.paint(nil, strings.Join(notes, ", ")), p.paint(faint, fmt.Sprintf("%s  step %d", s.Origin, s.Step)))
	if s.Excerpt != "" {
		fmt.Fprintf(p, "%s  %s\n", stem, p.paint(nil, s.Excerpt))
	}
}
