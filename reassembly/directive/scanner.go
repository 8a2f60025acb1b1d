package directive

import (
	"strings"
	"sync"
	"unicode/utf8"

	"tracewatch/reassembly/sift"
)

type tokenKind uint8

const (
	wordToken tokenKind = iota
	hanToken
	// A name has digits or joiners in it, and a value is a name that identifies something.
	nameToken
	valueToken
	// A pause is punctuation after which a new clause can start.
	pauseToken
)

type token struct {
	entry      *entry
	start, end int
	kind       tokenKind
}

// A stop is how a sentence ends.
type stop uint8

const (
	noStop stop = iota
	sentenceStop
	// A sectionStop parts texts that may have different authors, such as two fields.
	sectionStop
)

// A sentence is cut here, so that text without punctuation costs no more than any other.
const maxSentenceTokens = 160

// A scanner splits prose, markup and serialised records into sentences, without
// having to know which of them it is reading.
type scanner struct {
	*lexicon
	text string
	at   int
	// tokens are those of the latest sentence, and values those of the whole text so far.
	tokens  []token
	values  []Value
	dropped int
	// blobs are the long names of the latest sentence, which may be base64.
	blobs []string
	// window is room for a reader.
	window [windowSentences]sentence

	lineStart, keyIndent int
	// quote is the mark of a quotation that is open inside the sentence.
	quote byte
	// closedAt is the offset past the latest such quotation.
	closedAt int
	markup
}

var scanners = sync.Pool{New: func() any { return &scanner{tokens: make([]token, 0, maxSentenceTokens+1)} }}

func newScanner(text string) *scanner {
	s := scanners.Get().(*scanner)
	s.lexicon, s.text, s.keyIndent = vocabulary(), text, len(text)
	return s
}

// found returns the values in memory of their own, as the scanner is used again.
func (s *scanner) found() []Value { return append([]Value(nil), s.values...) }

func (s *scanner) release() {
	clear(s.values)
	*s = scanner{tokens: s.tokens[:0], values: s.values[:0]}
	scanners.Put(s)
}

var shapes = func() (table [256]shape) {
	for c := range byte(utf8.RuneSelf) {
		switch {
		case isLetter(c):
			table[c] = hasLetter
		case isDigit(c):
			table[c] = hasDigit
		}
	}
	table['.'], table['/'], table['@'] = hasDot, hasSlash, hasAt
	table['_'], table['-'], table['+'], table['~'] = hasJoiner, hasJoiner, hasJoiner, hasJoiner
	return table
}()

func (s *scanner) peek(at int) byte {
	if uint(at) < uint(len(s.text)) {
		return s.text[at]
	}
	return '\n'
}

// sentence reads the next sentence into s.tokens.
func (s *scanner) sentence() stop {
	s.tokens, s.blobs, s.quote = s.tokens[:0], s.blobs[:0], 0
	text := s.text
	for s.at < len(text) && len(s.tokens) < maxSentenceTokens {
		c := text[s.at]
		switch {
		case c == ' ':
			at := s.at + 1
			for at < len(text) && text[at] == ' ' {
				at++
			}
			s.at = at
		case shapes[c]&(hasLetter|hasDigit) != 0:
			s.word()
		default:
			if end := s.mark(c); end == sectionStop || end == sentenceStop && len(s.tokens) > 0 {
				return end
			}
		}
	}
	return sentenceStop
}

func (s *scanner) emit(e *entry, end int, kind tokenKind) {
	s.tokens = append(s.tokens, token{e, s.at, end, kind})
	s.at = end
}

func (s *scanner) entryOf(start, end int) *entry { return s.slot(keyOf(s.text, start, end)).entry }

// plainWords reads on while words of letters stand one space apart, with no branch on their lengths.
func (s *scanner) plainWords() {
	text, at, tokens := s.text, s.at, s.tokens
	for at+16 < len(text) && len(tokens) < maxSentenceTokens-1 {
		first, second := sift.Load(text, at), sift.Load(text, at+8)
		n := sift.Letters(first)
		if n += n / 8 * sift.Letters(second); n == 16 || text[at+n] != ' ' || !isLetter(text[at+n+1]) {
			break
		}
		tokens = append(tokens, token{s.slot(mixKey(0, first, second, n)).entry, at, at + n, wordToken})
		at += n + 1
	}
	s.at, s.tokens = at, tokens
}

func (s *scanner) word() {
	s.plainWords()
	text, end := s.text, s.at
	for n := 8; n == 8; end += n {
		n = sift.Letters(sift.Load(text, end))
	}
	next := s.peek(end)
	switch {
	case next == ':' && strings.HasPrefix(text[end:], "://"):
		s.url()
	case isDigit(next) || shapes[next] != 0 && shapes[s.peek(end+1)]&^hasDot != 0:
		s.name()
	default:
		s.emit(s.entryOf(s.at, end), end, wordToken)
		// "don't" is one word, and "user's" is two.
		if next == '\'' && s.peek(end+1) == 't' && !isLetter(s.peek(end+2)) {
			s.at += 2
		}
	}
}

func (s *scanner) url() {
	text, end := s.text, s.at
	for end < min(len(text), s.at+maxValueBytes) && text[end] > ' ' && text[end] < utf8.RuneSelf && strings.IndexByte("\"'<>`)|\\", text[end]) < 0 {
		end++
	}
	s.value(strings.TrimRight(text[s.at:end], ".,;:!?*]"), URL)
}

// A text keeps this many values, and as many addresses again.
const maxValues = 1 << 19

func (s *scanner) value(text string, kind ValueKind) {
	if len(s.values) < maxValues || kind.IsAddress() && len(s.values) < 2*maxValues {
		s.values = append(s.values, Value{Text: text, Kind: kind, at: s.at})
	} else {
		s.dropped++
	}
	s.emit(unknown, s.at+len(text), valueToken)
}

func (s *scanner) name() {
	text, end := s.text, s.at
	for end < len(text) && shapes[text[end]] != 0 {
		end++
	}
	for end > s.at+1 && shapes[text[end-1]]&(hasDot|hasJoiner|hasAt) != 0 {
		end--
	}
	name, has := text[s.at:end], shape(0)
	for i := range len(name) {
		has |= shapes[name[i]]
	}
	if len(name) >= minBlobBytes && has&(hasDot|hasAt) == 0 {
		s.blobs = append(s.blobs, name)
	}
	switch kind := s.kindOf(name, has); {
	case kind == URL && (s.peek(end) == '?' || s.peek(end) == ':' && isDigit(s.peek(end+1))):
		s.url()
	case kind != 0 && s.peek(end) != '(':
		s.value(name, kind)
	case has&hasLetter == 0:
		s.emit(unknown, end, nameToken)
	default:
		s.compound(name, has)
	}
}

// compound reads a name that identifies nothing, whose parts may be words.
func (s *scanner) compound(name string, has shape) {
	end := s.at + len(name)
	// A sentence may be glued on: "general_Send the…", "done.Send the…".
	if joint := strings.LastIndexAny(name, "_.-"); joint > 0 && isUpper(name[joint+1]) && (s.peek(end) == ' ' || s.peek(end) == ':') && s.find(name[joint+1:]) != unknown {
		if s.emit(s.find(name[:joint]), s.at+joint, wordToken); name[joint] != '.' {
			s.emit(unknown, s.at+1, pauseToken)
		}
		return
	}
	if head, _, hyphen := strings.Cut(name, "-"); hyphen && len(name) <= 40 && has&(hasDot|hasSlash) == 0 && len(head) > 1 {
		if e := s.find(head); e != unknown && e.verb == 0 {
			s.emit(e, s.at+len(head), wordToken)
			return
		}
	}
	e := unknown
	if len(name) <= 16 {
		e = s.find(name)
	}
	s.emit(e, end, nameToken)
}
