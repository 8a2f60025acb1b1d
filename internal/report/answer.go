package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"

	"tracewatch/trace"
)

// Answer writes the answer to a query, whose cells come as JSON. End it with Flush.
type Answer interface {
	Columns(names []string) error
	Row(cells []json.RawMessage) error
	Flush() error
}

// NewAnswer writes in the format "table", "csv" or "jsonl".
func NewAnswer(w io.Writer, format string, style Style) Answer {
	switch format {
	case "csv":
		return csvAnswer{csv.NewWriter(w)}
	case "jsonl":
		return &jsonAnswer{page: newPage(w, style)}
	}
	return &tableAnswer{page: newPage(w, style)}
}

// cellText is a cell for people: a string without quotes, and nothing for null.
func cellText(cell json.RawMessage) string {
	var text string
	if json.Unmarshal(cell, &text) != nil {
		return string(cell)
	}
	return text
}

type jsonAnswer struct {
	page
	keys [][]byte
}

func (a *jsonAnswer) Columns(names []string) error {
	for _, name := range names {
		a.keys = append(a.keys, append(marshal(&name), ':'))
	}
	return nil
}

func (a *jsonAnswer) Row(cells []json.RawMessage) error {
	line := bytes.NewBufferString("{")
	for i, cell := range cells {
		if i > 0 {
			line.WriteByte(',')
		}
		line.Write(a.keys[i])
		if err := json.Compact(line, cell); err != nil {
			return err
		}
	}
	return WriteJSONLine(a.Writer, append(line.Bytes(), '}'))
}

type csvAnswer struct{ out *csv.Writer }

func (a csvAnswer) Columns(names []string) error {
	fields := make([]string, len(names))
	for i, name := range names {
		fields[i] = inert(name)
	}
	return a.out.Write(fields)
}

func (a csvAnswer) Row(cells []json.RawMessage) error {
	fields := make([]string, len(cells))
	for i, cell := range cells {
		// A negative number is no formula.
		if fields[i] = cellText(cell); cell[0] != '-' {
			fields[i] = inert(fields[i])
		}
	}
	return a.out.Write(fields)
}

func (a csvAnswer) Flush() error {
	a.out.Flush()
	return a.out.Error()
}

// formulaStart also matches after a semicolon, where spreadsheets in many
// locales start a new cell, and the full-width signs that some of them accept.
var formulaStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|;)([\s\pZ"]*[-=+@－＝＋＠])`) })

// inert keeps text from becoming a formula in a spreadsheet, or a command to a terminal.
func inert(text string) string {
	return formulaStart().ReplaceAllString(trace.Printable(text), "$1'$2")
}

type tableAnswer struct {
	page
	rows [][]string
}

func (a *tableAnswer) Columns(names []string) error {
	a.rows = [][]string{a.headings(slices.Clone(names)...)}
	return nil
}

func (a *tableAnswer) Row(cells []json.RawMessage) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		var list []string
		if json.Unmarshal(cell, &list) == nil {
			row[i] = a.paint(nil, strings.Join(list, ", "))
		} else {
			row[i] = a.paint(nil, cellText(cell))
		}
	}
	a.rows = append(a.rows, row)
	return nil
}

// Every row is padded to a column's widest cell, so only the last column may be wider than this.
const widestCell = 100

// narrowestCell keeps a timestamp whole.
const narrowestCell = 24

func (a *tableAnswer) Flush() error {
	if len(a.rows) == 0 {
		return nil
	}
	limit, cut := a.cellLimit(), false
	for _, row := range a.rows {
		for i, cell := range row {
			if ansi.StringWidth(cell) > limit && (a.Width > 0 || i < len(row)-1) && len(row) > 1 {
				row[i], cut = ansi.Truncate(cell, limit, "…"), true
			}
		}
	}
	a.table("", a.rows)
	closing := english.Plural(len(a.rows)-1, "row", "")
	if cut {
		closing += "; --format jsonl shows the cells that were cut"
	}
	// A buffered writer repeats its first error.
	_, _ = a.WriteString(a.paint(faint, "("+closing+")") + "\n")
	return a.page.Flush()
}

// cellLimit is the widest that cells can be with the table still on the screen.
func (a *tableAnswer) cellLimit() int {
	widths, limit := columnWidths(a.rows), widestCell
	for ; a.Width > 0 && limit > narrowestCell; limit-- {
		total := -2
		for _, width := range widths {
			total += min(width, limit) + 2
		}
		if total <= a.Width {
			break
		}
	}
	return limit
}
