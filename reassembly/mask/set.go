package mask

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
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
	forms []form
	grams map[uint64]place
	// filter has a bit for each gram, so that most text never reaches the map.
	filter []uint64

	words map[string]Mark
	// heads has, for a word's first two bytes, a bit for its length.
	heads *[headSlots]uint32
}

// A form is one way to write a value, folded.
type form struct {
	text string
	// least is the length of the shortest part to mask.
	least       int
	whole, part string
	rank        Rank
}

type place struct{ form, offset int32 }

// AddSecret masks any sizeable part of a secret after its public prefix: as it
// is, turned, or encoded at any alignment.
func (s *Set) AddSecret(secret string, prefix int, weak bool, fingerprint string) {
	body := secret[prefix:]
	f := secretForm(fingerprint)
	if weak || len(decode.Fold(body)) < gram {
		s.Add(secret, f.whole, Word)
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

// AddPlainSecret masks a secret only as it is spelled, at a twentieth of the cost.
func (s *Set) AddPlainSecret(secret string, prefix int, fingerprint string) {
	s.addForm(secretForm(fingerprint), secret[prefix:], gram, stride)
}

func secretForm(fingerprint string) form {
	return form{whole: Label(trace.ClassSecret, fingerprint), part: Label("piece of", fingerprint), rank: Secret}
}

// Add masks text where it stands whole, or much of it does.
func (s *Set) Add(text, label string, rank Rank) {
	folded := decode.Fold(text)
	if len(folded) >= gram {
		s.addForm(form{whole: label, part: label, rank: rank}, text, wordyPart, 1)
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
			for second := range 256 {
				if len(word) == 1 || word[1] == byte(second) {
					s.heads[head(word[0], byte(second))] |= 1 << len(word)
				}
			}
		}
		if rank == Word {
			break
		}
	}
}

func (s *Set) addForm(f form, text string, least, step int) {
	if f.text = decode.Fold(text); len(f.text) < gram {
		return
	}
	if f.least = min(least, len(f.text)); f.rank == Word && step > 1 {
		f.least = min(2*wordyPart, len(f.text))
	}
	s.forms = append(s.forms, f)
	if s.grams == nil {
		s.grams = map[uint64]place{}
	}
	for i := 0; i+gram <= len(f.text); i += step {
		key := binary.BigEndian.Uint64([]byte(f.text[i : i+gram]))
		// A longer form has other grams to be found by.
		if old, taken := s.grams[key]; !taken || len(f.text) < len(s.forms[old.form].text) {
			s.grams[key] = place{int32(len(s.forms) - 1), int32(i)}
			s.admit(key)
		}
	}
}

// admit sets a gram's bit, in a filter that stays sparse.
func (s *Set) admit(key uint64) {
	if len(s.grams) > len(s.filter) {
		s.filter = make([]uint64, max(64, 4*len(s.filter)))
		for known := range s.grams {
			s.admit(known)
		}
	}
	word, bit := slot(key, len(s.filter))
	s.filter[word] |= bit
}

func slot(key uint64, words int) (word int, bit uint64) {
	hash := key * 0x9E3779B97F4A7C15
	return int(hash>>32) & (words - 1), 1 << (hash >> 58)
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
	if len(s.grams) > 0 {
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
	key, filter := uint64(0), s.filter
	// Where a match has got to, only another form is worth a look.
	var reached, current int
	for i := range len(text) {
		// Separators are too frequent for a branch: they shift by nothing.
		c := uint64(folded[text[i]])
		key = key<<((c+255)>>5&8) | c
		if word, bit := slot(key, len(filter)); filter[word]&bit == 0 || c == 0 {
			continue
		}
		if at, ok := s.grams[key]; ok && (i >= reached || int(at.form) != current) {
			if m, ok := s.forms[at.form].match(text, i+1, int(at.offset)+gram); ok {
				marks, reached, current = append(marks, m), m.End, int(at.form)
			}
		}
	}
	return marks
}

// match grows a match both ways from text[at] and f.text[offset]. It goes only
// so far, as later grams take over, and forms may be made to overlap.
func (f *form) match(text string, at, offset int) (Mark, bool) {
	const reach = 128
	start, from := at, offset
	for i := at - 1; i >= 0 && from > max(0, offset-reach) && start-i <= longestGap+1; i-- {
		if c := folded[text[i]]; c == f.text[from-1] {
			start, from = i, from-1
		} else if c != 0 {
			break
		}
	}
	end, to := at, offset
	for i := at; i < len(text) && to < min(len(f.text), offset+reach) && i-end <= longestGap; i++ {
		if c := folded[text[i]]; c == f.text[to] {
			end, to = i+1, to+1
		} else if c != 0 {
			break
		}
	}
	whole := to-from >= min(len(f.text), reach)
	if to-from < f.least || !whole && to-from < wordyPart && f.least == gram && !sensitive.Random(text[start:end]) && wordy(text[start:end]) {
		return Mark{}, false
	}
	m := Mark{Start: start, End: end, Label: f.whole, Rank: f.rank}
	if !whole {
		m.Label = f.part
	}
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
