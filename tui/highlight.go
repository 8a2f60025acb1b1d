package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const (
	// Fewer bytes than this are not worth folding.
	minFold = 80
	// A folded field keeps this many bytes of a highlight, or of its start if it has none.
	foldPlain = 4000
	noFolding = 0
	// A quote that is not in the text as it stands is found by this many bytes of each end.
	anchorBytes = 16
	// The label that masks a value is never longer than this.
	maskBytes = 80
)

// highlight is a range of bytes to draw in a tone. A later one lies over an earlier.
type highlight struct {
	start, end int
	tone       tone
}

// locate finds a quote in text. The quote may be clipped, or have had its escapes resolved.
func locate(text, quote string) (start, end int, found bool) {
	if quote = strings.Trim(quote, "… \n"); quote == "" {
		return 0, 0, false
	}
	if start = strings.Index(text, quote); start >= 0 {
		start, end = wholeMask(text, start, start+len(quote))
		return start, end, true
	}
	if len(quote) < 2*anchorBytes {
		return 0, 0, false
	}
	head, tail := quote[:runeStart(quote, anchorBytes)], quote[runeStart(quote, len(quote)-anchorBytes):]
	if start = strings.Index(text, head); start < 0 {
		return 0, 0, false
	}
	length := strings.Index(text[start:min(len(text), start+3*len(quote))], tail)
	return start, start + length + len(tail), length >= 0
}

// wholeMask widens a range that lies inside a mask, such as ‹secret 9c1e02ab›, to all of it.
func wholeMask(text string, start, end int) (int, int) {
	before, after := text[max(0, start-maskBytes):start], text[end:min(len(text), end+maskBytes)]
	opens, closes := strings.LastIndex(before, "‹"), strings.Index(after, "›")
	if opens < 0 || closes < 0 || strings.Contains(before[opens:], "›") || strings.Contains(after[:closes], "‹") {
		return start, end
	}
	return start - len(before) + opens, end + closes + len("›")
}

// runeStart moves an offset back to the start of its character, within the text.
func runeStart(text string, at int) int {
	at = max(0, min(at, len(text)))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// paint draws text with its highlights. It folds away what is more than margin
// bytes from any of them, so that they are in sight at once.
func paint(text string, marks []highlight, margin int) line {
	text = strings.TrimRight(text, "\r\n")
	edges := []int{0, len(text)}
	for _, mark := range marks {
		edges = append(edges, min(mark.start, len(text)), min(mark.end, len(text)))
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	var parts []line
	for i := 1; i < len(edges); i++ {
		start, end, t := edges[i-1], edges[i], plain
		for _, mark := range marks {
			if mark.start <= start && end <= mark.end {
				t = mark.tone
			}
		}
		head, tail := margin, margin
		switch {
		case len(marks) == 0 || t != plain:
			head, tail = foldPlain, 0
		case start == 0:
			head = 0
		case end == len(text):
			tail = 0
		}
		if part := text[start:end]; margin != noFolding {
			parts = append(parts, folded(part, head, tail, t))
		} else {
			parts = append(parts, say(t, part))
		}
	}
	return slices.Concat(parts...)
}

// folded keeps about so many bytes of each end of text, and says how much lay between.
func folded(text string, head, tail int, t tone) line {
	// A line break takes up as much of the pane as this many bytes do.
	const breakBytes = 30
	cost := func(b byte) int {
		if b == '\n' {
			return breakBytes
		}
		return 1
	}
	from, to := 0, len(text)
	for ; from < to && head > 0; from++ {
		head -= cost(text[from])
	}
	for ; to > from && tail > 0; to-- {
		tail -= cost(text[to-1])
	}
	if from, to = runeStart(text, from), runeStart(text, to); to-from < minFold && strings.Count(text[from:to], "\n") < 3 {
		return say(t, text)
	}
	return say(t, text[:from]).add(accent, "⋯"+strings.ReplaceAll(humanize.Bytes(uint64(to-from)), " ", "")+"⋯").add(t, text[to:])
}
