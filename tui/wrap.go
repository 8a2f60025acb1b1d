package tui

import (
	"math"
	"strings"
	"unicode/utf8"
)

// paragraph is text to wrap. Its later rows hang under the end of lead.
type paragraph struct{ lead, body line }

func text(body line) paragraph { return paragraph{body: body} }

// wrap breaks paragraphs into rows, and stops once it has limit of them.
func wrap(paragraphs []paragraph, width, limit int) []line {
	var rows []line
	for _, p := range paragraphs {
		if len(rows) >= limit {
			break
		}
		lead := p.lead.clip(width / 2)
		w := wrapper{rows: rows, row: lead, indent: lead.width(), room: max(2, width-lead.width())}
		for _, part := range p.body {
			for rest := part.text; rest != "" && len(w.rows) < limit; {
				rest = w.take(part.tone, rest)
			}
		}
		rows = append(w.rows, w.row)
	}
	return rows[:min(len(rows), limit)]
}

func wrapAll(paragraphs []paragraph, width int) []line { return wrap(paragraphs, width, math.MaxInt) }

type wrapper struct {
	rows               []line
	row                line
	indent, room, used int
}

// take puts as much of text on the row as belongs there, and returns the rest.
func (w *wrapper) take(t tone, text string) string {
	head, width := prefix(text, w.room-w.used)
	rest := text[len(head):]
	switch end := strings.IndexByte(head, '\n'); {
	case end >= 0:
		head, rest = head[:end], text[end+1:]
	case rest == "":
		w.row, w.used = append(w.row, piece{t, head}), w.used+width
		return ""
	case rest[0] == ' ' || rest[0] == '\n':
		rest = rest[1:]
	case w.keepsWhole(head, rest):
		head = head[:strings.LastIndexByte(head, ' ')+1]
		rest = text[len(head):]
	}
	w.rows = append(w.rows, append(w.row, piece{t, head}))
	w.row, w.used = spaces(w.indent), 0
	return rest
}

// keepsWhole reports whether the word across the edge should move to the next
// row. One too long for any row does not, nor Chinese, which breaks anywhere.
func (w *wrapper) keepsWhole(head, rest string) bool {
	if next, _ := utf8.DecodeRuneInString(rest); runeWidth(next) > 1 {
		return false
	}
	start := strings.LastIndexByte(head, ' ') + 1
	end := strings.IndexAny(rest[:min(len(rest), w.room)], " \n")
	if end < 0 {
		end = len(rest)
	}
	return (start > 0 || w.used > 0) && len(head)-start+end <= w.room
}

// pager scrolls through paragraphs, wrapping only as far as it has been read.
type pager struct {
	paragraphs []paragraph
	rows       []line
	whole      bool
	width, top int
}

// view returns the rows in sight, and whether there are more below.
func (p *pager) view(width, height int) (rows []line, more bool) {
	if width != p.width {
		p.rows, p.whole, p.width = nil, false, width
	}
	p.top = max(0, p.top)
	if need := p.top + height + 1; !p.whole && len(p.rows) < need {
		p.rows = wrap(p.paragraphs, width, 2*need)
		p.whole = len(p.rows) < 2*need
	}
	p.top = max(0, min(p.top, len(p.rows)-height))
	end := min(len(p.rows), p.top+height)
	return p.rows[p.top:end], end < len(p.rows)
}

// boxed draws the pager in a frame. The note says how to read on.
func (p *pager) boxed(title line, readOn string, width, height int) []line {
	rows, more := p.view(width-4, height-2)
	var note line
	if more {
		note = say(accent, "more: "+readOn)
	}
	return box(title, note, indented(rows), width, height)
}

func indented(rows []line) []line {
	shifted := make([]line, len(rows))
	for i, row := range rows {
		shifted[i] = spaces(1).join(row)
	}
	return shifted
}
