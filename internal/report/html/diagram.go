package html

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"tracewatch/trace"
)

// The diagram has a lane for each run, and a column for each node. Sizes are in pixels.
const (
	diagramWidth, laneHeight = 900, 84
	laneLabelWidth           = 130
	nodeRadius               = 13
	// The last node is often a host name, which needs this much more room.
	lastExtra = 70
	// A character of a label is about this wide.
	characterWidth = 7
)

type diagram struct {
	Width, Height int
	Lanes         []lane
	Nodes         []node
	Arrows        []arrow
}

type lane struct {
	Y, Height int
	Label     string
}

type node struct {
	X, Y int
	// Class is the hop's role, "outside" for the destination or "more" for hops left out.
	Class, Sign  string
	Label, Below string
	run          string
	stopped      bool
}

type arrow struct {
	Path    string
	Stopped bool
}

func newDiagram(f *trace.Finding) diagram {
	d := diagram{Width: diagramWidth, Nodes: nodesOf(f)}
	column := (diagramWidth - laneLabelWidth - lastExtra) / max(1, len(d.Nodes))
	var runs []string
	for i := range d.Nodes {
		n := &d.Nodes[i]
		if !slices.Contains(runs, n.run) {
			d.Lanes = append(d.Lanes, lane{d.Height, laneHeight - 4, clip(n.run, laneLabelWidth-16)})
			runs, d.Height = append(runs, n.run), d.Height+laneHeight
		}
		n.X, n.Y = laneLabelWidth+i*column+column/2, slices.Index(runs, n.run)*laneHeight+24
		room := column
		if i == len(d.Nodes)-1 {
			n.X, room = n.X+lastExtra/2, column+lastExtra
		}
		n.Label, n.Below = clip(n.Label, room), clip(n.Below, room)
		if i > 0 {
			d.Arrows = append(d.Arrows, between(d.Nodes[i-1], *n))
		}
	}
	return d
}

func nodesOf(f *trace.Finding) []node {
	var nodes []node
	left := folded(f)
	for i, hop := range f.Path {
		switch {
		case i < firstHops || i >= firstHops+left:
			below := fmt.Sprintf("%s, step %d", hop.Role, hop.Step)
			if hop.Outcome != "" {
				below = string(hop.Outcome)
			}
			nodes = append(nodes, node{Class: string(hop.Role), Sign: fmt.Sprint(i + 1), Label: hop.Label(), Below: below, run: hop.RunID})
		case i == firstHops:
			nodes = append(nodes, node{Class: "more", Sign: "⋯", Label: fmt.Sprintf("%d hops", left), run: f.Path[i-1].RunID})
		}
	}
	if last := len(nodes) - 1; last >= 0 && f.Destination != "" && f.Path[len(f.Path)-1].Role == trace.Sink {
		end := node{Class: "outside", Sign: "↗", Label: f.Destination, Below: "destination", run: nodes[last].run}
		if end.stopped = f.Outcome != trace.Completed; end.stopped {
			end.Class, end.Sign, end.Below = "more", "✕", string(f.Outcome)
		}
		nodes = append(nodes, end)
	}
	return nodes
}

func between(from, to node) arrow {
	start, end := from.X+nodeRadius+3, to.X-nodeRadius-5
	bend := end - 24
	return arrow{fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %d", start, from.Y, bend-24, bend, from.Y, bend-12, to.Y, end, to.Y), to.stopped}
}

func clip(label string, pixels int) string {
	return ansi.Truncate(trace.Printable(label), pixels/characterWidth, "…")
}
