// Package decode finds text that hides inside other text: behind percent and
// backslash escapes, hex, base32, base64, decimal codes, gzip and zlib, each of
// them perhaps reversed, in ROT13 or broken up by separators, and nested.
//
// The input may be cut anywhere and have other text around it, as every
// alignment is tried.
package decode

import (
	"strings"
	"unique"

	"tracewatch/reassembly/sift"
)

const (
	// Three encodings, and the escapes of the URL that carries them.
	maxDepth = 4
	// Nested views may add up to this many times the input, and no more.
	maxGrowth = 80
	// A shorter reading amid other text is mostly chance, and has no room for another layer.
	shortestNest = 8
)

// View is one reading of part of a text.
type View struct {
	// Text is what was hidden. It may not be valid UTF-8.
	Text string
	// Encoding names the layers, outermost first: "base64+hex".
	Encoding string
	// Layers counts them, leaving out turns.
	Layers int
	// Start and End say where in the input it was.
	Start, End int
	// Whole says that all of the input is exactly this text, encoded.
	Whole bool
	// Backward says that the input's start holds the text's end.
	Backward bool
	// Packed says that the text was compressed, and Intact that its checksum
	// held. Unfinished says that the stream goes on past the input; Text may
	// then be empty.
	Packed, Intact, Unfinished bool
}

// Source estimates the part of the input that holds Text[start:end].
func (v View) Source(start, end int) (from, to int) {
	n, width := len(v.Text), v.End-v.Start
	if v.Packed || n == 0 {
		return v.Start, v.End
	}
	if v.Backward {
		start, end = n-end, n-start
	}
	return v.Start + start*width/n, v.Start + (end*width+n-1)/n
}

// around returns inner, a view of v's text, as a view of v's input.
func (v View) around(inner View) View {
	inner.Start, inner.End = v.Source(inner.Start, inner.End)
	inner.Encoding = Join(v.Encoding, inner.Encoding)
	inner.Layers += v.Layers
	inner.Whole = inner.Whole && v.Whole
	inner.Backward = inner.Backward != v.Backward
	if v.Packed {
		inner.Packed, inner.Intact, inner.Unfinished = true, v.Intact, v.Unfinished
	}
	return inner
}

// Join names one encoding inside another. Either may be empty.
func Join(outer, inner string) string {
	if outer == "" || inner == "" {
		return outer + inner
	}
	// The few names that there are would otherwise be made anew for each reading.
	var name [64]byte
	return unique.Make(string(append(append(append(name[:0], outer...), '+'), inner...))).Value()
}

// Views returns every reading of text that is printable, outer layers first.
// Some are chance, above all the short ones. It makes many passes, so give
// long prose or code to Embedded.
func Views(text string) []View { return AppendViews(nil, text) }

// AppendViews appends what Views returns.
func AppendViews(views []View, text string) []View {
	d, done := decoders.Get().(*decoder), len(views)
	defer decoders.Put(d)
	d.room = maxGrowth*len(text) + 4096
	views = d.peel(views, text)
	for depth := 1; depth < maxDepth; depth++ {
		outer := views[done:]
		done = len(views)
		for _, v := range outer {
			if len(v.Text) < shortestNest && !v.Whole && !v.Packed && v.End-v.Start < len(text)/2 {
				continue
			}
			first := len(views)
			views = d.peel(views, v.Text)
			for i := first; i < len(views); i++ {
				views[i] = v.around(views[i])
			}
		}
	}
	return views
}

// peel appends the readings that take one layer off.
func (d *decoder) peel(views []View, text string) []View {
	if len(text) < 2 || d.room <= 0 {
		return views
	}
	first := len(views)
	// What escapes stand among is read from the unescaped text, a layer later.
	if views = unescape(views, text); len(views) == first {
		views = d.inflateRaw(views, text)
		if strings.HasPrefix(text, "0x") {
			views = unescape(views, strings.ReplaceAll(text, "0x", `\x`))
		}
		views = d.peelTurns(views, text)
	}
	for i := first; i < len(views); i++ {
		views[i].Layers = 1
		d.room -= len(views[i].Text)
	}
	return views
}

func (d *decoder) peelTurns(views []View, text string) []View {
	straight, rotated := survey(text)
	for _, turn := range Turns {
		possible := straight
		if turn.Rot13 {
			possible = rotated
		}
		if possible == 0 {
			continue
		}
		d.turned = turn.appendBytes(d.turned[:0], text)
		first := len(views)
		for i := range radixes {
			if possible&(1<<i) != 0 {
				views = d.radix(views, d.turned, &radixes[i])
			}
		}
		if possible&decimalCodes != 0 {
			views = d.decimal(views, d.turned)
		}
		for i := first; i < len(views); i++ {
			v := &views[i]
			v.Encoding, v.Backward = Join(turn.Name, v.Encoding), turn.Backward
			if turn.Backward {
				v.Start, v.End = len(text)-v.End, len(text)-v.Start
			}
		}
	}
	return views
}

var inEncodedWord = sift.ClassOf(func(c byte) bool { return base64.values[c] < separator })

// Embedded returns the readings of the long hex, base32 and base64 words in
// text. It is one quick pass, and misses what is cut, turned or broken up.
func Embedded(text string) []View {
	const shortest = 16
	var views []View
	for start, end := range inEncodedWord.Runs(text, shortest) {
		if !opens(text[start : start+shortest]) {
			continue
		}
		for _, v := range Views(text[start:end]) {
			if v.Start, v.End = v.Start+start, v.End+start; len(v.Text) >= shortest/2 {
				v.Whole = v.Whole && end-start == len(text)
				views = append(views, v)
			}
		}
	}
	return views
}

// opens reports whether a word's first symbols decode to text or to the start
// of a compressed stream.
func opens(word string) bool {
	var symbols, bytes [16]byte
	for i := range radixes {
		r, n := &radixes[i], 0
		for ; n < len(symbols) && r.values[word[n]] < separator; n++ {
			symbols[n] = r.values[word[n]]
		}
		if n < len(symbols) {
			continue
		}
		head := r.pack(bytes[:0], symbols[:])
		if packing(head) != "" || printableRun(head) >= len(head)-2 {
			return true
		}
	}
	return false
}
