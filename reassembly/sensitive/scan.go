package sensitive

import (
	_ "embed"
	"sync"

	"tracewatch/reassembly/sift"
	"tracewatch/reassembly/wordlist"
)

//go:embed words.txt
var wordsFile string

var vocabulary = sync.OnceValue(func() wordlist.Lists { return wordlist.Parse(wordsFile) })

// Triggers are the texts that a secret starts with, or that a telling name holds.
// All other work starts from a hit.
type triggerTable struct {
	*wordlist.Finder
	texts []string
	// brands are those of the first texts, and the rest are parts of names.
	brands []*brand
}

var triggers = sync.OnceValue(func() *triggerTable {
	t := &triggerTable{}
	for _, b := range brands().all {
		for _, prefix := range b.prefixes {
			t.texts, t.brands = append(t.texts, prefix), append(t.brands, b)
		}
	}
	t.texts = append(t.texts, vocabulary().Words("stem")...)
	t.Finder = wordlist.NewFinder(t.texts)
	return t
})

func (s *scanner) scan() {
	table := triggers()
	// Each kind of search resumes where it stopped, which keeps the scan linear.
	var branded, named int
	for i, start := range table.Indexes(s.text) {
		switch end := start + len(table.texts[i]); {
		case i >= len(table.brands):
			if start >= named {
				named = s.named(start, end)
			}
		case start >= branded && s.text[start:end] == table.texts[i]:
			branded = max(branded, s.branded(table.brands[i], start, end))
		}
	}
	for end := sift.FourDigits(s.text, 0); end >= 0; {
		end = sift.FourDigits(s.text, max(end, s.number(end))-3)
	}
}
