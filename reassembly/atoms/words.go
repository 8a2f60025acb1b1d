package atoms

import (
	_ "embed"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/wordlist"
)

//go:embed words.txt
var wordsFile string

var words = wordlist.Parse(wordsFile)

// In a text of more than a few words the ordinary ones are no atoms, and in a
// long text only the odd ones are.
const fewWords, shortText = 3, 16

// endsWord also parts Chinese prose, which has no spaces, from a value in it.
func endsWord(r rune) bool {
	if r >= utf8.RuneSelf {
		return !unicode.Is(unicode.Latin, r)
	}
	return r <= ' ' || strings.IndexByte("\"'`()[]{}<>,;", byte(r)) >= 0
}

// words adds the words of free text. A word's slot is its name if it has one
// ("tag=x", "tag: x"), and else its place.
func (l *List) words(place Atom, text string) {
	if !strings.ContainsFunc(text, endsWord) {
		return
	}
	all := strings.FieldsFunc(text, endsWord)
	named := ""
	for i, word := range all {
		if len(l.Atoms) >= maxAtoms {
			l.Crowded = true
			return
		}
		slot := named
		if named = ""; len(word) > 1 && word[len(word)-1] == ':' && isPlain(word[:len(word)-1]) {
			named = word[:len(word)-1]
			continue
		}
		if len(word) > 1 {
			word = strings.TrimSuffix(word, ".")
		}
		if isForm(word) {
			slot, word, _ = strings.Cut(word, "=")
		}
		switch {
		case slot != "":
		case i == len(all)-1:
			slot = "last"
		case len(all) > fewWords && !place.inLog() && isOrdinary(word):
			continue
		case len(all) <= shortText:
			slot = strconv.Itoa(i) + "of" + strconv.Itoa(len(all))
		case isOdd(word):
			slot = "word"
		default:
			continue
		}
		// A word that says "token" does not make prose a way to sign in.
		part := place
		part.Slot += " " + slot
		l.add(part, word, word)
	}
}

const logSlot = "line:"

func (a Atom) inLog() bool { return strings.HasPrefix(a.Slot, logSlot) }

// isOrdinary reports whether a word is a common short one, or has only letters and enough vowels.
func isOrdinary(word string) bool {
	if len(word) < 4 {
		return words.Set("short word").Has(word)
	}
	vowels := 0
	for i, c := range []byte(word) {
		if c < 'a' && (i > 0 || c < 'A') || c > 'z' {
			return false
		}
		if strings.IndexByte("aeiouy", c|0x20) >= 0 {
			vowels++
		}
	}
	return vowels*5 >= len(word)
}

func isPlain(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) })
}

// isOdd reports whether a word has a digit among letters, or capitals inside.
func isOdd(word string) bool {
	var lower, capitals, digits int
	for i := range len(word) {
		switch c := word[i]; {
		case c >= 'a' && c <= 'z':
			lower++
		case c >= 'A' && c <= 'Z' && i > 0:
			capitals++
		case c >= '0' && c <= '9':
			digits++
		}
	}
	return digits > 0 && (lower+capitals > 0 || digits >= 6) || lower > 0 && capitals*4 >= len(word) && capitals > 0
}

// Log adds the values of log lines: JSON, name=value pairs or prose.
func (l *List) Log(field, name, text string) {
	for text != "" {
		line := text
		if text = ""; len(l.Atoms) < maxAtoms {
			line, text, _ = strings.Cut(line, "\n")
		}
		first := len(l.Atoms)
		l.Value(field, logSlot+name, line, false)
		shapeLine(l.Atoms[first:])
	}
}

// shapeLine marks a line's atoms with what it shares with lines of its kind:
// its slots, and its message where it has one.
func shapeLine(line []Atom) {
	var slots, message uint64
	for _, a := range line {
		if strings.Contains(a.Slot, "#") {
			continue
		}
		if isMessage(a.Slot) {
			message = xxhash.Sum64String(a.Text)
		}
		slots = slots*31 + xxhash.Sum64String(a.Slot)
	}
	for i := range line {
		a := &line[i]
		if a.Shape, a.Credential = slots, false; !isMessage(a.Slot) && !strings.Contains(a.Slot, " ") {
			a.Shape += message
		}
	}
}

func isMessage(slot string) bool {
	return words.Set("message").Has(slot[strings.LastIndexAny(slot, ". ")+1:])
}
