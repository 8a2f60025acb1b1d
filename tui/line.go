package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// piece is text in one tone. It holds no escape sequences of ours: only render
// writes those, so none from a trace can pass for one.
type piece struct {
	tone tone
	text string
}

// line is one row of the screen, or a paragraph before it is wrapped.
type line []piece

func say(t tone, text string) line { return line(nil).add(t, text) }

// add appends text, spelling out its hidden characters.
func (l line) add(t tone, text string) line {
	l = slices.Clip(l)
	for part, hidden := range explain.Visible(text) {
		if hidden {
			l = append(l, piece{hiddenText, part})
		} else {
			l = append(l, piece{t, part})
		}
	}
	return l
}

func (l line) join(more ...line) line { return slices.Concat(l, slices.Concat(more...)) }

func spaces(n int) line { return line{{plain, strings.Repeat(" ", max(0, n))}} }

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	return ansi.StringWidthWc(string(r))
}

// prefix returns the longest start of text that fits in limit columns, and its width.
func prefix(text string, limit int) (string, int) {
	width := 0
	for i, r := range text {
		w := runeWidth(r)
		if width+w > limit {
			return text[:i], width
		}
		width += w
	}
	return text, width
}

func (l line) width() int {
	width := 0
	for _, p := range l {
		for _, r := range p.text {
			width += runeWidth(r)
		}
	}
	return width
}

// cut returns what fits in limit columns, and whether that is all.
func (l line) cut(limit int) (kept line, whole bool) {
	width := 0
	for _, p := range l {
		text, w := prefix(p.text, limit-width)
		kept, width = append(kept, piece{p.tone, text}), width+w
		if len(text) < len(p.text) {
			return kept, false
		}
	}
	return kept, true
}

// clip shortens the line to at most limit columns.
func (l line) clip(limit int) line {
	kept, whole := l.cut(limit)
	if whole || limit < 1 {
		return kept
	}
	kept, _ = l.cut(limit - 1)
	return append(kept, piece{quiet, "…"})
}

// fit makes the line exactly so wide.
func (l line) fit(width int) line {
	l = l.clip(width)
	return l.join(spaces(width - l.width()))
}

// spread puts right at the end of the row, and clips left to make room.
func spread(left, right line, width int) line {
	right = right.clip(width - 1)
	return left.clip(width - right.width() - 1).fit(width - right.width()).join(right)
}

// chosen marks the row under the cursor, which shows even with no styles at all.
func (l line) chosen(is bool, width int) line {
	if !is {
		return spaces(1).join(l).fit(width)
	}
	l = say(plain, "▸").join(l).fit(width)
	for i := range l {
		l[i].tone = selected
	}
	return l
}

// render is the only way to the screen.
func render(rows []line, width int, theme *theme) string {
	var out strings.Builder
	for i, row := range rows {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, p := range row.clip(width) {
			out.WriteString(theme[p.tone])
			out.WriteString(trace.Printable(p.text))
			if p.tone != plain {
				out.WriteString(ansi.ResetStyle)
			}
		}
	}
	return out.String()
}

// exactly pads or cuts rows to a height.
func exactly(rows []line, height int) []line {
	height = max(0, height)
	return append(slices.Clip(rows), make([]line, max(0, height-len(rows)))...)[:height]
}

// box frames rows. The note sits in the lower edge.
func box(title, note line, rows []line, width, height int) []line {
	edge := func(n int) line { return line{{quiet, strings.Repeat("─", max(0, n))}} }
	label := func(l line) line {
		if len(l) == 0 {
			return nil
		}
		return spaces(1).join(l.clip(width-4), spaces(1))
	}
	title, note = label(title), label(note)
	framed := []line{say(quiet, "┌").join(title, edge(width-2-title.width()), say(quiet, "┐"))}
	side := say(quiet, "│")
	for _, row := range exactly(rows, height-2) {
		framed = append(framed, side.join(row.fit(width-2), side))
	}
	return append(framed, say(quiet, "└").join(edge(width-2-note.width()), note, say(quiet, "┘")))
}

// beside sets two boxes of one height side by side.
func beside(left, right []line) []line {
	for i := range left {
		left[i] = left[i].join(right[i])
	}
	return left
}
