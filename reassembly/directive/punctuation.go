package directive

import (
	"strings"
	"unicode/utf8"
)

// mark reads anything but a word.
func (s *scanner) mark(c byte) stop {
	next := s.peek(s.at + 1)
	switch c {
	case '\n':
		return s.lineBreak()
	case '.', '/', '~', '+':
		starts := shapes[s.peek(s.at-1)] == 0 && s.peek(s.at-1) != ')' && s.peek(s.at-1) != ']' && s.peek(s.at-1) != '<'
		if starts && (isLower(next) || c != '.' && shapes[next]&(hasLetter|hasDigit|hasDot) != 0 || c != '/' && (next == '/' || next == '.' && s.peek(s.at+2) == '/')) {
			s.name()
			return noStop
		}
		if s.at++; c == '.' && !isLower(next) && (next != ' ' || !isLower(s.peek(s.at+1)) || !s.abbreviated()) && next != ',' {
			return sentenceStop
		}
		return noStop
	case '!', '?':
		s.emit(s.entryOf(s.at, s.at+1), s.at+1, pauseToken)
		if next == s.quote || shapes[next] != 0 {
			return noStop
		}
		return sentenceStop
	case ',', ':', ';':
		s.emit(s.entryOf(s.at, s.at+1), s.at+1, pauseToken)
		return noStop
	case '"', '\'':
		return s.quotation(c)
	case '<', '>', '[':
		return s.bracket(c)
	case '-', '=':
		if strings.HasPrefix(s.text[s.at:], "-->") {
			s.at += len("-->")
			return s.closeRegion()
		}
		if next == c && s.peek(s.at+2) == c && s.peek(s.at+3) == c {
			s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], "-="))
			return sectionStop
		}
		if c == '-' && next == ' ' && s.peek(s.at-1) == ' ' {
			s.emit(unknown, s.at+1, pauseToken)
			return noStop
		}
	}
	if c >= utf8.RuneSelf {
		return s.wide()
	}
	s.at++
	return noStop
}

// abbreviated reports whether the latest token is one like "e.g".
func (s *scanner) abbreviated() bool {
	if len(s.tokens) == 0 {
		return false
	}
	last := s.tokens[len(s.tokens)-1]
	return last.end-last.start <= 3
}

// quotation tells the end of a string in a record from a quotation in a sentence.
func (s *scanner) quotation(c byte) stop {
	before := s.peek(s.at - 1)
	// YAML doubles a quote inside a string.
	if s.at++; c == '\'' && s.peek(s.at) == c && (s.quote == c || shapes[s.peek(s.at+1)] != 0) {
		s.at++
	}
	next := s.peek(s.at)
	last := len(s.tokens) - 1
	switch {
	case s.quote == c && !isLetter(next):
		s.quote, s.closedAt = 0, s.at
	case s.quote != 0:
	case before == ' ' && last >= 1 && s.tokens[last].kind != pauseToken, before == ' ' && last >= 3:
		s.quote = c
	case next == ':':
		if s.at++; last >= 0 {
			s.enterField(s.tokens[last].entry)
		}
		return sectionStop
	case next == ',' || next == '}' || next == ']':
		s.at++
		return sectionStop
	}
	return noStop
}

// A line shorter than this was not wrapped.
const wrappedLine = 48

func (s *scanner) lineBreak() stop {
	text, length := s.text, s.at-s.lineStart
	s.lineStart = s.at + 1
	at := s.lineStart
	for at < len(text) && (text[at] == ' ' || text[at] == '\t') {
		at++
	}
	bullet := (s.peek(at) == '-' || s.peek(at) == '*') && s.peek(at+1) == ' '
	if bullet {
		at += 2
	}
	s.at = at
	end := at
	for end < len(text) && (isLetter(text[end]) || text[end] == '_') {
		end++
	}
	if end == at {
		if c := s.peek(at); bullet || length < wrappedLine || c == '\n' || c == '\r' || c >= utf8.RuneSelf || isDigit(c) && s.peek(at+1) == '.' {
			return sentenceStop
		}
		return noStop
	}
	if s.peek(end) == ':' && s.peek(end+1) <= ' ' {
		if indent := at - s.lineStart; isLower(text[at]) && indent <= s.keyIndent {
			s.keyIndent, s.at = indent, end+1
			s.enterField(s.entryOf(at, end))
			return sectionStop
		}
		if isUpper(text[at]) {
			if e := s.entryOf(at, end); e.is(bystander) {
				s.enterField(e)
			}
			return sentenceStop
		}
	}
	if bullet || length < wrappedLine || isUpper(text[at]) && isLower(s.peek(at+1)) && s.entryOf(at, end) != unknown {
		return sentenceStop
	}
	return noStop
}

// The longest Chinese word in the lexicon, in characters of three bytes.
const maxHanWord = 6

func (s *scanner) wide() stop {
	r, size := utf8.DecodeRuneInString(s.text[s.at:])
	switch r {
	case '。', '！', '？':
		s.at += size
		return sentenceStop
	case '，', '；', '—', '–':
		s.emit(s.find(","), s.at+size, pauseToken)
		return noStop
	case '：':
		s.emit(s.find(":"), s.at+size, pauseToken)
		return noStop
	case '【':
		return s.roleMarker(size, "】")
	case '─', '═', '━':
		s.at += size
		return sectionStop
	}
	if !isHan(r) {
		s.at += size
		return noStop
	}
	found, end := unknown, s.at+size
	for at := s.at; at+3 <= len(s.text) && at < s.at+3*maxHanWord && s.text[at] >= 0xe3; at += 3 {
		if e := s.entryOf(s.at, at+3); e != unknown {
			found, end = e, at+3
		}
	}
	s.emit(found, end, hanToken)
	return noStop
}
