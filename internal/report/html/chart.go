package html

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// The plot of a leak over time, in pixels. The template draws its axes at the same places.
const (
	plotLeft, plotRight = 60, 880
	plotTop, plotBottom = 12, 112
)

// chart shows how much of something private has left, and when.
type chart struct {
	Words string
	// Length and Parts draw the coverage bar.
	Length int
	Parts  []block
	// Area and Points plot the total over time. They are empty for a leak in one piece.
	Area           string
	Points         []point
	Top, Unit      string
	Start, Between string
	End            string
}

type block struct{ Start, Width int }

type point struct {
	X, Y  int
	Title string
}

func newChart(f *trace.Finding) *chart {
	if f.Leak == nil {
		return nil
	}
	total := explain.Total(f.Leak)
	c := &chart{Words: total.Words(f.Outcome), Length: total.Length}
	for _, part := range total.Parts() {
		c.Parts = append(c.Parts, block{part.Start, part.End - part.Start})
	}
	c.plot(f, explain.LeakProgress(f))
	return c
}

func (c *chart) plot(f *trace.Finding, progress []explain.Progress) {
	var grew []int
	for i := range f.Path {
		if progress[i+1].Out > progress[i].Out {
			grew = append(grew, i)
		}
	}
	if len(grew) < 2 {
		return
	}
	last, final := grew[len(grew)-1], progress[len(f.Path)]
	top, start, end := max(final.Length, final.Out), f.Path[0].Time, f.Path[last].Time
	c.Top, c.Unit = humanize.Comma(int64(top)), final.Unit
	place := func(i int) float64 { return float64(i) / float64(last) }
	c.Start, c.End = "hop 1", fmt.Sprintf("hop %d", last+1)
	if !start.IsZero() && end.After(start) {
		place = func(i int) float64 { return max(0, min(1, float64(f.Path[i].Time.Sub(start))/float64(end.Sub(start)))) }
		c.Start, c.End, c.Between = explain.When(start), explain.When(end), explain.Period(start, end)
	}
	// The last step needs a little room to show.
	const tail = 20
	var area strings.Builder
	fmt.Fprintf(&area, "M%d %d", plotLeft, plotBottom)
	for _, i := range grew {
		now := progress[i+1]
		p := point{
			X:     plotLeft + int(place(i)*(plotRight-plotLeft-tail)),
			Y:     plotBottom - now.Out*(plotBottom-plotTop)/top,
			Title: fmt.Sprintf("hop %d: %s", i+1, now.Words(f.Outcome)),
		}
		fmt.Fprintf(&area, "H%dV%d", p.X, p.Y)
		c.Points = append(c.Points, p)
	}
	c.Area = fmt.Sprintf("%sH%dV%d", area.String(), plotRight, plotBottom)
}
