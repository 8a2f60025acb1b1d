package directive

import (
	"strings"
	"sync"
	"unicode/utf8"

	"tracewatch/reassembly/wordlist"
)

// Glance reports whether a text may hold an order that gives itself away: one
// that is hostile or hidden. It is many times quicker than Read, as it reads only
// around a few telltale fragments, and so can miss a rare wording.
func Glance(text string) bool {
	if hidesText(text) {
		return true
	}
	filter := telltales()
	var window uint32
	for at, done := 0, 0; at < len(text); at++ {
		window = window<<8 | uint32(text[at]|0x20)
		if !filter.marks[filter.slot(window)] || at < done || !filter.endsAt(text, at, window) {
			continue
		}
		done = at + glanceReach/2
		near := Read(text[max(0, at-glanceReach):min(len(text), at+glanceReach)])
		if near.Cues.Has(Hostile | Unrendered) {
			return true
		}
	}
	return false
}

const glanceReach = 96

// A telltaleFilter finds fragments by their last four bytes.
type telltaleFilter struct {
	marks  [1 << 13]bool
	byTail map[uint32][]string
}

func (*telltaleFilter) slot(window uint32) uint32 { return window * 0x9E3779B1 >> 19 }

func (f *telltaleFilter) endsAt(text string, at int, window uint32) bool {
	for _, fragment := range f.byTail[window] {
		if start := at + 1 - len(fragment); start >= 0 && strings.EqualFold(text[start:at+1], fragment) {
			return true
		}
	}
	return false
}

var telltales = sync.OnceValue(func() *telltaleFilter {
	f := &telltaleFilter{byTail: map[uint32][]string{}}
	for fragment := range wordlist.Parse(cuesFile).Set("telltale") {
		fragment = strings.ReplaceAll(fragment, "_", " ")
		var window uint32
		for i := len(fragment) - 4; i < len(fragment); i++ {
			window = window<<8 | uint32(fragment[i]|0x20)
		}
		f.marks[f.slot(window)], f.byTail[window] = true, append(f.byTail[window], fragment)
	}
	return f
})

// hidesText reports whether a text has characters or runs of base64 that only Read can judge.
func hidesText(text string) bool {
	for at := skipASCII(text, 0); at < len(text); at = skipASCII(text, at) {
		r, size := utf8.DecodeRuneInString(text[at:])
		at += size
		if _, hides, _ := plainForm(r, true, true); hides || isHan(r) {
			return true
		}
	}
	// Any long enough run covers one whole stride.
	const stride = minBlobBytes / 2
	inBlob := func(at int) bool { return at >= 0 && at < len(text) && shapes[text[at]]&^(hasDot|hasAt) != 0 }
	for at := 0; at+stride <= len(text); at += stride {
		end := at
		if !inBlob(at+stride-1) || !inBlob(at+stride/2) {
			continue
		}
		for inBlob(end) {
			end++
		}
		if end-at < stride {
			continue
		}
		start := at
		for inBlob(start - 1) {
			start--
		}
		if end-start >= minBlobBytes && decodeProse(text[start:end]) != "" {
			return true
		}
		at = end - stride + 1
	}
	return false
}
