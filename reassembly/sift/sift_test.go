package sift

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// FuzzShortcuts compares each with the plain way to do it.
func FuzzShortcuts(f *testing.F) {
	long := strings.Repeat("ab", 20)
	for _, text := range []string{"", "123", "Zebra 12 3456789", "0000001234é", "az{`@[", strings.Repeat(".", 31) + "é" + long, long + long + "c", "x " + long[:15] + " " + long[:16] + " " + long} {
		f.Add(text, long+"c", 0)
		f.Add(text, "a", 3)
	}
	letters := ClassOf(func(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' })
	fourDigits, words := regexp.MustCompile(`[0-9]{4}`), regexp.MustCompile(`[A-Za-z]{16,}`)
	f.Fuzz(func(t *testing.T, text, part string, at int) {
		at = int(uint(at) % uint(len(text)+1))
		leading := func(test func(byte) bool) int {
			return slices.IndexFunc(append([]byte(text[at:]), 0xff), func(c byte) bool { return !test(c) })
		}
		digits := -1
		if found := fourDigits.FindStringIndex(text[at:]); found != nil {
			digits = at + found[1]
		}
		for name, pair := range map[string][2]int{
			"Letters":    {Letters(Load(text, at)), min(8, leading(func(c byte) bool { return letters[c] == 1 }))},
			"SkipASCII":  {SkipASCII(text, at), at + leading(func(c byte) bool { return c < 0x80 })},
			"FourDigits": {FourDigits(text, at), digits},
			"Index":      {Index(text, part), strings.Index(text, part)},
		} {
			if pair[0] != pair[1] {
				t.Errorf("%s gives %d, want %d", name, pair[0], pair[1])
			}
		}
		var runs [][]int
		for start, end := range letters.Runs(text, 16) {
			runs = append(runs, []int{start, end})
		}
		if want := words.FindAllStringIndex(text, -1); !slices.EqualFunc(runs, want, slices.Equal) {
			t.Errorf("Runs gives %v, want %v", runs, want)
		}
	})
}
