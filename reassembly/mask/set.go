package mask

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

const (
	// gram is the number of letters and digits in a row that starts a match.
	gram = 8
	// A part of a secret is masked from gram characters on if it is random, and
	// otherwise from this many.
	wordyPart = 16
	// Encoded forms are indexed at every few characters, which finds any part
	// of encodedPart characters.
	stride      = 4
	encodedPart = gram + stride - 1
	// Separators in a value are skipped, up to this many in a row.
	longestGap = 6
	// Shorter values are looked up as they are spelled.
	longestWord = 24
)

// Set is a set of values to mask. The zero value is empty. Marks may be called
// from several goroutines, but not while values are added.
type Set struct {
	// text holds the forms, one after another.
	text  []byte
	forms []form
	grams gramTable

	words map[string]Mark
	// heads has, for a word's first two bytes, a bit for its length.
	heads *[headSlots]uint32
}

// A form is one way to write a value, folded.
type form struct {
	// name is a secret's fingerprint, or any other value's label.
	name       string
	start, end uint32
	// least is the length of the shortest part to mask, and step the distance between its grams.
	least, step uint8
	rank        Rank
	secret      bool
}

func (f *form) length() int { return int(f.end - f.start) }

func (f *form) label(whole bool) string {
	switch {
	case !f.secret:
		return f.name
	case whole:
		return Label(trace.ClassSecret, f.name)
	}
	return Label("piece of", f.name)
}

// AddSecret masks any sizeable part of a secret after its public prefix: as it
// is, turned, or encoded at any alignment.
func (s *Set) AddSecret(secret string, prefix int, weak bool, fingerprint string) {
	body := secret[prefix:]
	f := secretForm(fingerprint)
	if weak || len(decode.Fold(body)) < gram {
		s.Add(secret, f.label(true), Word)
		f.rank = Word
	} else {
		for _, turn := range decode.Turns {
			s.addForm(f, turn.Of(body), gram, 1)
		}
	}
	var decimal []byte
	for i := range len(body) {
		decimal = strconv.AppendInt(decimal, int64(body[i]), 10)
	}
	// Each character takes two or three digits, so a short run means little.
	s.addForm(f, string(decimal), 2*gram, stride)
	s.addForm(f, hex.EncodeToString([]byte(body)), 2*gram-stride, stride)
	for skip := range min(5, len(body)) {
		rest := []byte(body[skip:])
		s.addForm(f, base32.StdEncoding.EncodeToString(rest)[:len(rest)*8/5], encodedPart, stride)
		if skip < 3 {
			s.addForm(f, base64.StdEncoding.EncodeToString(rest)[:len(rest)*8/6], encodedPart, stride)
		}
	}
}

// AddPlainSecret masks a secret only as it is spelled, at a fraction of the cost.
func (s *Set) AddPlainSecret(secret string, prefix int, fingerprint string) {
	s.addForm(secretForm(fingerprint), secret[prefix:], gram, stride)
}

func secretForm(fingerprint string) form { return form{name: fingerprint, rank: Secret, secret: true} }

// Add masks text where it stands whole, or much of it does.
func (s *Set) Add(text, label string, rank Rank) {
	folded := decode.Fold(text)
	if len(folded) >= gram {
		s.addForm(form{name: label, rank: rank}, text, wordyPart, 1)
	}
	if text == "" || len(folded) >= gram && rank != OwnPiece {
		return
	}
	if s.words == nil {
		s.words, s.heads = map[string]Mark{}, new([headSlots]uint32)
	}
	// Host names are shown in lower case.
	for _, spelling := range [...]string{text, strings.ToLower(text)} {
		for word := range slices.Chunk([]byte(spelling), longestWord) {
			if len(word) < trace.ShortPiece && len(word) < len(spelling) {
				word = []byte(spelling[len(spelling)-longestWord:])
			}
			s.words[string(word)] = Mark{Label: label, Rank: rank}
			if len(word) > 1 {
				s.heads[head(word[0], word[1])] |= 1 << len(word)
				continue
			}
			for second := range 256 {
				s.heads[head(word[0], byte(second))] |= 1 << len(word)
			}
		}
		if rank == Word {
			break
		}
	}
}

func (s *Set) addForm(f form, text string, least, step int) {
	start := len(s.text)
	s.text = decode.AppendFold(grown(s.text, len(text)+1), text)
	length := len(s.text) - start
	if length < gram {
		s.text = s.text[:start]
		return
	}
	if f.rank == Word && step > 1 {
		least = 2 * wordyPart
	}
	f.start, f.end, f.least, f.step = uint32(start), uint32(len(s.text)), uint8(min(least, length)), uint8(step)
	s.forms = append(grown(s.forms, 1), f)
	s.grams.wanted += (length-gram)/step + 1
}

// grown makes room for n more items. It doubles, where append would copy a long slice five times over.
func grown[T any](items []T, n int) []T {
	if cap(items)-len(items) >= n {
		return items
	}
	return slices.Grow(items, max(n, len(items)))
}

// folded holds each byte as decode.Fold writes it, or 0 if that drops it.
var folded = func() (table [256]byte) {
	for c := range table {
		if text := decode.Fold(string([]byte{byte(c)})); text != "" {
			table[c] = text[0]
		}
	}
	return table
}()

// Marks appends a mark for each value of the set in text. The set may be nil.
func (s *Set) Marks(marks []Mark, text string) []Mark {
	if s == nil {
		return marks
	}
	if len(s.forms) > 0 {
		marks = s.formMarks(marks, text)
	}
	if len(s.words) == 0 {
		return marks
	}
	var next byte
	for i := len(text) - 1; i >= 0; i, next = i-1, text[i] {
		for lengths := s.heads[head(text[i], next)]; lengths != 0; lengths &= lengths - 1 {
			length := bits.TrailingZeros32(lengths)
			if i+length > len(text) {
				break
			}
			m, ok := s.words[text[i:i+length]]
			if ok && (m.Rank == OwnPiece && length >= trace.ShortPiece || trace.StandsAlone(text, i, i+length)) {
				m.Start, m.End = i, i+length
				marks = append(marks, m)
			}
		}
	}
	return marks
}

const headSlots = 1 << 12

func head(first, second byte) uint { return (uint(first)<<5 ^ uint(second)) % headSlots }

func (s *Set) formMarks(marks []Mark, text string) []Mark {
	s.catchUp()
	key, filter := uint64(0), s.grams.filter
	// Where a match has got to, only another form is worth a look.
	reached, current := 0, &s.forms[0]
	for i := range len(text) {
		// Separators are too frequent for a branch: they shift by nothing.
		c := uint64(folded[text[i]])
		key = key<<((c+255)>>5&8) | c
		if !filter.MayHold(key) || c == 0 {
			continue
		}
		if end := *s.slot(key); end != 0 && (i >= reached || end <= current.start || end > current.end) {
			f := s.formAt(end)
			if m, ok := f.match(s.text[f.start:f.end], text, i+1, int(end-f.start)); ok {
				marks, reached, current = append(marks, m), m.End, f
			}
		}
	}
	return marks
}

// match grows a match both ways from text[at] and own[offset]. It goes only
// so far, as later grams take over, and forms may be made to overlap.
func (f *form) match(own []byte, text string, at, offset int) (Mark, bool) {
	const reach = 128
	start, from := at, offset
	for i := at - 1; i >= 0 && from > max(0, offset-reach) && start-i <= longestGap+1; i-- {
		if c := folded[text[i]]; c == own[from-1] {
			start, from = i, from-1
		} else if c != 0 {
			break
		}
	}
	end, to := at, offset
	for i := at; i < len(text) && to < min(len(own), offset+reach) && i-end <= longestGap; i++ {
		if c := folded[text[i]]; c == own[to] {
			end, to = i+1, to+1
		} else if c != 0 {
			break
		}
	}
	whole := to-from >= min(len(own), reach)
	if to-from < int(f.least) || !whole && to-from < wordyPart && f.least == gram && !sensitive.Random(text[start:end]) && wordy(text[start:end]) {
		return Mark{}, false
	}
	m := Mark{Start: start, End: end, Label: f.label(whole), Rank: f.rank}
	// An encoding's first and last characters also hold bits of the secret.
	if f.least != gram && f.rank == Secret || !whole {
		m.Start, m.End = wholeWords(text, start, end)
	}
	return m, true
}

// wordy reports whether text has no digit, and no capital inside a word.
func wordy(text string) bool {
	return !strings.ContainsAny(text, "0123456789") && (text[1:] == strings.ToLower(text[1:]) || text == strings.ToUpper(text))
}

// wholeWords widens a match a little, to the ends of its words. A character or
// two of a neighbouring word is chance, and is given back.
func wholeWords(text string, start, end int) (int, int) {
	const chance, reach = 2, 12
	inWord := func(i int) bool { return i >= 0 && i < len(text) && folded[text[i]] != 0 && text[i] < 0x80 }
	edge := func(i, outward int) int {
		inside, outside := 0, 0
		for inside <= chance && inWord(i-outward*inside) {
			inside++
		}
		for outside < reach && inWord(i+outward*(outside+1)) {
			outside++
		}
		if inside > 0 && inside <= chance && outside > chance {
			return i - outward*(inside+1)
		}
		return i + outward*outside
	}
	return edge(start, -1), edge(end-1, 1) + 1
}
