package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// column is one column of a table.
type column[T any] struct {
	title string
	// width is the most that it takes; 0 takes what is left. The column shows in
	// tables at least from wide.
	width, from int
	cell        func(row *T, width int) line
	// size, if set, is the room that a row needs. A column that no row needs is left out.
	size func(*T) int
}

// fixedColumn makes a column of one width.
func fixedColumn[T any](title string, width, from int, cell func(*T) line) column[T] {
	return column[T]{title: title, width: width, from: from, cell: func(row *T, _ int) line { return cell(row) }}
}

// textColumn makes a column that is no wider than its text.
func textColumn[T any](title string, width, from int, text func(*T) string) column[T] {
	return column[T]{title, width, from, func(row *T, width int) line { return say(plain, shorten(text(row), width)) }, func(row *T) int { return len(text(row)) }}
}

// order is one way to sort a table.
type order[T any] struct {
	name    string
	compare func(a, b *T) int
}

// table is a list that can be sorted and filtered.
type table[T any] struct {
	columns []column[T]
	orders  []order[T]
	// words is the text that a filter searches. same tells a row after a refresh.
	words func(*T) string
	same  func(a, b *T) bool

	all, shown []*T
	// sized is the columns, cut to what the rows need.
	sized    []column[T]
	searched map[*T]string
	filter   string
	order    int
	cursor
}

func (t *table[T]) current() *T {
	if len(t.shown) == 0 {
		return nil
	}
	return t.shown[t.at]
}

// fill replaces the rows. The cursor stays on its row, unless it was at the top,
// where a new worst row belongs.
func (t *table[T]) fill(rows []*T) {
	was, at := t.current(), t.at
	t.all, t.searched = slices.Clone(rows), map[*T]string{}
	t.sortBy(0)
	t.measure()
	if at > 0 {
		t.at = max(0, slices.IndexFunc(t.shown, func(row *T) bool { return t.same(row, was) }))
	}
}

func (t *table[T]) measure() {
	t.sized = nil
	for _, c := range t.columns {
		if c.size != nil {
			needed := 0
			for _, row := range t.all {
				needed = max(needed, c.size(row))
			}
			if needed == 0 {
				continue
			}
			c.width = min(c.width, max(needed, len(c.title)))
		}
		t.sized = append(t.sized, c)
	}
}

// sortBy moves on through the orders.
func (t *table[T]) sortBy(direction int) {
	t.order = (t.order + direction + len(t.orders)) % len(t.orders)
	slices.SortFunc(t.all, t.orders[t.order].compare)
	t.narrow(t.filter)
}

// narrow keeps the rows that hold every word of the filter.
func (t *table[T]) narrow(filter string) {
	t.filter, t.at, t.shown = filter, 0, t.all
	wanted := strings.Fields(strings.ToLower(filter))
	if len(wanted) == 0 {
		return
	}
	t.shown = slices.DeleteFunc(slices.Clone(t.all), func(row *T) bool {
		words, known := t.searched[row]
		if !known {
			words = strings.ToLower(t.words(row))
			t.searched[row] = words
		}
		return slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(words, word) })
	})
}

func (t *table[T]) filtered() string { return t.filter }
func (t *table[T]) step(by int)      { t.move(by, len(t.shown)) }
func (t *table[T]) page() int        { return t.height }

// point selects the item on a row of the view, and reports whether it already was.
func (t *table[T]) point(row int) bool {
	i, ok := t.pointed(row-2, len(t.shown))
	again := ok && i == t.at
	if ok {
		t.at = i
	}
	return again
}

func (t *table[T]) view(title line, width, height int) []line {
	inner := width - 2
	columns := slices.DeleteFunc(slices.Clone(t.sized), func(c column[T]) bool { return c.from > width })
	spare := inner - 1
	for i := range columns {
		columns[i].width = min(columns[i].width, max(15, width/5))
		spare -= columns[i].width + 1
	}
	row := func(cell func(column[T]) line) (l line) {
		for _, c := range columns {
			if c.width == 0 {
				c.width = spare
			}
			l = l.join(cell(c).fit(c.width), spaces(1))
		}
		l, _ = l.cut(inner - 1)
		return l
	}
	rows := []line{row(func(c column[T]) line { return say(quiet, c.title) }).chosen(false, inner)}
	from, to := t.window(len(t.shown), height-3)
	for i := from; i < to; i++ {
		rows = append(rows, row(func(c column[T]) line { return c.cell(t.shown[i], c.width) }).chosen(i == t.at, inner))
	}
	note := say(quiet, fmt.Sprintf("%s of %s, %s", count(min(t.at+1, len(t.shown))), count(len(t.shown)), t.orders[t.order].name))
	if t.filter != "" {
		note = say(accent, "filter: "+t.filter).clip(width/3).add(quiet, ", ").join(note)
		if len(t.shown) == 0 {
			rows = append(rows, say(plain, " Nothing matches the filter; esc clears it."))
		}
	}
	return box(title, note, rows, width, height)
}

func count(n int) string { return humanize.Comma(int64(n)) }

func counted(n int, noun string) string { return english.Plural(n, noun, "") }
