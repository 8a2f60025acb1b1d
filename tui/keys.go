package tui

import (
	"slices"
	"strings"
)

// binding ties keys to what they do. The hints and the help are made from it.
type binding struct {
	// forth and back are the names of keys, with spaces between.
	forth, back string
	// label is how the keys are shown. Only bindings with a hint are named at
	// the foot of the screen.
	label, hint, help string
	// do is given 1 for forth and -1 for back.
	do func(direction int)
}

func press(bindings []binding, key string) {
	for _, b := range bindings {
		if slices.Contains(strings.Fields(b.forth), key) {
			b.do(1)
			return
		}
		if slices.Contains(strings.Fields(b.back), key) {
			b.do(-1)
			return
		}
	}
}

// moving returns the keys that every list shares.
func moving(what string, page int, move func(by int)) []binding {
	return []binding{
		{"down j", "up k", "↑↓ k j", "", "previous or next " + what, move},
		{"pgdown ctrl+d ctrl+f", "pgup ctrl+u ctrl+b", "pgup pgdn", "", "a page up or down (also ctrl+u, ctrl+d)", func(d int) { move(d * max(1, page-1)) }},
		{"end G", "home g", "g G", "", "first or last " + what + " (also home, end)", func(d int) { move(d * far) }},
	}
}

// hints names as many keys as fit, and always the last.
func hints(bindings []binding, width int) line {
	hint := func(b binding) line { return say(strong, b.label).add(quiet, " "+b.hint) }
	row, last := spaces(1), hint(bindings[len(bindings)-1])
	for _, b := range bindings[:len(bindings)-1] {
		if longer := row.join(hint(b), spaces(2)); b.hint != "" && longer.width()+last.width() <= width {
			row = longer
		}
	}
	return row.join(last)
}
