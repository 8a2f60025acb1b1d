package sensitive

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
)

//go:embed words.txt
var wordsFile string

var vocabulary = sync.OnceValue(func() wordlist.Lists { return wordlist.Parse(wordsFile) })

// The scan folds each byte to five bits, and looks the last four up in one
// bitset. All other work starts from a hit.
const (
	gramBits   = 20
	foldedZero = 27
	fourDigits = foldedZero<<15 | foldedZero<<10 | foldedZero<<5 | foldedZero
)

// A trigger is text that a secret starts with, or that a telling name holds.
type trigger struct {
	text string
	// brand is nil for a name.
	brand *brand
}

type triggerTable struct {
	fold   [256]uint8
	filter [1 << gramBits / 64]uint64
	byGram map[uint32][]trigger
}

var triggers = sync.OnceValue(func() *triggerTable {
	t := &triggerTable{byGram: map[uint32][]trigger{}}
	for c := range t.fold {
		switch {
		case isLetter[c] || c >= 0x80:
			t.fold[c] = uint8(c & 31)
		case isDigit[c]:
			t.fold[c] = foldedZero
		default:
			t.fold[c] = uint8((strings.IndexByte("_-.", byte(c)) + 29) % 32)
		}
	}
	t.filter[fourDigits/64] |= 1 << (fourDigits % 64)
	for _, b := range brands().all {
		for _, prefix := range b.prefixes {
			t.add(trigger{prefix, b})
		}
	}
	for _, line := range vocabulary().Lines("stem") {
		for stem := range strings.FieldsSeq(line) {
			t.add(trigger{text: stem})
		}
	}
	return t
})

// add files a trigger under its last four bytes, longest first. One of three may follow anything.
func (t *triggerTable) add(tr trigger) {
	var gram uint32
	for i := range len(tr.text) {
		gram = (gram<<5 | uint32(t.fold[tr.text[i]])) % (1 << gramBits)
	}
	step := uint32(1 << gramBits)
	if len(tr.text) == 3 {
		step >>= 5
	}
	for ; gram < 1<<gramBits; gram += step {
		t.filter[gram/64] |= 1 << (gram % 64)
		t.byGram[gram] = append(t.byGram[gram], tr)
		slices.SortStableFunc(t.byGram[gram], func(a, b trigger) int { return len(b.text) - len(a.text) })
	}
}

// next returns the end of the first hit after i, or -1.
func (t *triggerTable) next(text string, i int, gram uint32) (int, uint32) {
	for ; i < len(text); i++ {
		gram = gram<<5 | uint32(t.fold[text[i]])
		if t.filter[gram%(1<<gramBits)/64]&(1<<(gram%64)) != 0 {
			return i + 1, gram % (1 << gramBits)
		}
	}
	return -1, 0
}

func (s *scanner) scan() {
	table := triggers()
	// Each kind of search resumes where it stopped, which keeps the scan linear.
	var numbers, branded, named int
	for end, gram := table.next(s.text, 0, 0); end >= 0; end, gram = table.next(s.text, end, gram) {
		if gram == fourDigits {
			if end > numbers && isDigit[s.text[end-4]] {
				numbers = s.number(end)
			}
			continue
		}
		for _, tr := range table.byGram[gram] {
			switch start := end - len(tr.text); {
			case tr.brand != nil:
				if start >= branded && s.text[start:end] == tr.text {
					branded = max(branded, s.branded(tr.brand, start, end))
				}
			case start >= named && strings.EqualFold(s.text[start:end], tr.text):
				named = s.named(start, end)
			}
		}
	}
}
