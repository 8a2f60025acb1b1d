package sensitive

import (
	"strings"

	"tracewatch/trace"
)

// FindStored returns the random values in the answer of a secret store. It is
// the store that makes them secrets, whatever their fields are called.
func FindStored(field trace.Field, name string) (found []Value) {
	const shortest = 12
	text, key := field.Text, ""
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && text[end] > ' ' && strings.IndexByte(`"'\,:{}[]()`, text[end]) < 0 {
			end++
		}
		if end == start {
			continue
		}
		word := text[start:end]
		switch isKey := strings.HasPrefix(strings.TrimLeft(text[end:min(len(text), end+4)], `"'\`), ":"); {
		case isKey:
			key = word
		case len(word) >= shortest && len(word) <= maxValue && !describes(key) && !strings.HasPrefix(word, "/") && Random(word) && !filler(word):
			found = append(found, Value{
				Class: trace.ClassSecret, Name: name, Field: field.Path, Text: strings.Clone(word), Start: start, End: end,
				Issuer: IssuerOf(name), By: ByFile,
			})
		}
		start = end
	}
	return found
}
