package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"tracewatch/trace"
)

// Style says how text is laid out for a reader.
type Style struct {
	Colour bool
	// Width is that of the terminal. With 0, lines are not wrapped.
	Width int
}

var (
	bold     = ansi.Style{}.Bold()
	faint    = ansi.Style{}.Faint()
	red      = ansi.Style{}.ForegroundColor(ansi.Red)
	green    = ansi.Style{}.ForegroundColor(ansi.Green)
	severity = map[trace.Severity]ansi.Style{
		trace.Critical: ansi.Style{}.Bold().Reverse(true).ForegroundColor(ansi.Red),
		trace.High:     ansi.Style{}.Bold().ForegroundColor(ansi.Red),
		trace.Medium:   ansi.Style{}.Bold().ForegroundColor(ansi.Yellow),
		trace.Low:      ansi.Style{}.ForegroundColor(ansi.Cyan),
	}
)

// page writes text. Everything from a trace goes through paint, which makes it printable.
type page struct {
	*bufio.Writer
	Style
}

func newPage(w io.Writer, style Style) page { return page{bufio.NewWriter(w), style} }

func (p page) paint(style ansi.Style, text string) string {
	if text = trace.Printable(text); !p.Colour || len(style) == 0 || text == "" {
		return text
	}
	return style.Styled(text)
}

// The width of the labels in the margin.
const margin = 8

// entry writes painted text under a label, wrapped to hang beside it.
func (p page) entry(label, painted string) {
	if width := p.Width - margin - 2; width >= 20 {
		painted = ansi.Wrap(painted, width, "")
	}
	for line := range strings.SplitSeq(painted, "\n") {
		fmt.Fprintf(p, "  %s%s\n", p.paint(faint, fmt.Sprintf("%-*s", margin, label)), line)
		label = ""
	}
}

func columnWidths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	return widths
}

// table lines painted cells up by their width on screen.
func (p page) table(indent string, rows [][]string) {
	widths := columnWidths(rows)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		fmt.Fprintln(p, indent+strings.TrimRight(line.String(), " "))
	}
}

func (p page) headings(names ...string) []string {
	for i, name := range names {
		names[i] = p.paint(faint, name)
	}
	return names
}

func stamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("2006-01-02 15:04:05Z")
}
