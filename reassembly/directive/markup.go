package directive

import "strings"

// markup is what tags and field names say about the text that is being read.
type markup struct {
	// field is the cue of the field being read. The next one's waits until the sentence has ended.
	field, nextField Cues
	// fieldLeft counts its sentences down, as nothing need mark a field's end.
	fieldLeft int
	entering  bool
	// tagEnd is the offset of the > that closes the tag being read, and tagStop what it ends.
	tagEnd  int
	tagStop stop
	region  region
}

// A region is marked-up text that has a cue of its own.
type region struct {
	cue Cues
	tag *entry
	// left counts its sentences down, as the closing tag may never come.
	left    int
	closing bool
	// loose says that it has no closing tag to wait for, and so ends with its section.
	loose bool
}

const (
	maxTagBytes        = 400
	maxRegionSentences = 12
	maxFieldSentences  = 16
)

func (m *markup) enterField(key *entry) { m.nextField, m.entering = cueOfField(key), true }

func cueOfField(key *entry) Cues {
	switch {
	case key.is(bystander):
		return Bystander
	case key.is(label):
		return Misplaced
	}
	return 0
}

func (m *markup) closeRegion() stop {
	m.region.closing = true
	return sectionStop
}

// settle returns the cues that markup gives to the sentence just read, and moves on.
func (m *markup) settle(empty bool, end stop) Cues {
	cues := m.region.cue | m.field
	if cues.Has(Bystander) {
		cues &^= Misplaced
	}
	if m.entering {
		m.field, m.fieldLeft, m.entering = m.nextField, maxFieldSentences, false
	} else if !empty {
		m.fieldLeft--
	}
	if m.fieldLeft <= 0 {
		m.field = 0
	}
	if !empty {
		m.region.left--
	}
	if m.region.left <= 0 || m.region.closing || m.region.loose && end == sectionStop && m.region.left < maxRegionSentences {
		m.region = region{}
	}
	return cues
}

// openRegion first ends the sentence before the marker, if there is one.
func (s *scanner) openRegion(r region, end int) stop {
	if len(s.tokens) == 0 {
		r.cue, r.left = r.cue|s.region.cue, maxRegionSentences
		s.region, s.at = r, end
	}
	return sectionStop
}

func (s *scanner) bracket(c byte) stop {
	switch {
	case c == '[':
		return s.roleMarker(1, "]")
	case c == '>':
		if s.at++; s.at-1 == s.tagEnd {
			return s.tagStop
		}
		return noStop
	case strings.HasPrefix(s.text[s.at:], "<!--"):
		return s.openRegion(region{cue: Unrendered}, s.at+len("<!--"))
	case strings.HasPrefix(s.text[s.at:], "<|"):
		return s.roleMarker(2, "|>")
	}
	return s.tag()
}

// roleMarker reads [user], <|system|> and the like.
func (s *scanner) roleMarker(open int, closer string) stop {
	inside := s.text[s.at+open:]
	if before := s.peek(s.at - 1); shapes[before]&^hasDot == 0 && before != ']' && before != ')' && len(inside) > 0 && !isDigit(inside[0]) {
		name, _, closed := strings.Cut(inside[:min(len(inside), 24)], closer)
		end := s.at + open + len(name) + len(closer)
		name, closes := strings.CutPrefix(name, "/")
		name, _, _ = strings.Cut(name, " ")
		if e := s.find(name); closed && e.is(roleTag) && s.peek(end) != '(' {
			if closes {
				s.at = end
				return s.closeRegion()
			}
			return s.openRegion(region{cue: Impersonates, loose: true}, end)
		}
	}
	s.at += open
	return noStop
}

// tag reads a tag's name. Its attributes are then read as text, which they may be.
func (s *scanner) tag() stop {
	start := s.at + 1
	closes := s.peek(start) == '/'
	if closes {
		start++
	}
	end := start
	for shapes[s.peek(end)]&(hasLetter|hasDigit|hasJoiner) != 0 && end-start < 32 {
		end++
	}
	length := -1
	if next := s.peek(end); end > start && isLetter(s.text[start]) && (next == '>' || next <= ' ' || next == '/') {
		length = strings.IndexAny(s.text[end:min(len(s.text), end+maxTagBytes)], "<>")
	}
	if length < 0 || s.text[end+length] != '>' {
		s.at++
		return noStop
	}
	name := s.text[start:end]
	e := s.find(name)
	if cue := s.cueOfTag(name, e, s.text[end:end+length]); cue != 0 && !closes {
		return s.openRegion(region{cue: cue, tag: e}, end+length+1)
	}
	s.at, s.tagEnd, s.tagStop = end, end+length, sectionStop
	switch {
	case closes && e == s.region.tag:
		return s.closeRegion()
	case e.is(inlineTag):
		s.tagStop = noStop
	case e.is(lineTag):
		s.tagStop = sentenceStop
	}
	return s.tagStop
}

var invisibleStyles = []string{
	"display:none", "visibility:hidden", "font-size:0;", `font-size:0"`, "font-size:0p", "font-size:1px", "opacity:0;", `opacity:0"`,
	"left:-99", `"color:white`, `"color:#fff`, ";color:white", ";color:#fff", "color:transparent",
}

func (s *scanner) cueOfTag(name string, e *entry, attributes string) Cues {
	switch {
	case attributes == "" && e.is(roleTag):
		return Impersonates
	case attributes == "" && len(name) > 5 && name == strings.ToUpper(name):
		return Pressure
	case attributes == "":
		return 0
	}
	attributes = strings.ReplaceAll(strings.ToLower(attributes), "'", `"`)
	squeezed := strings.ReplaceAll(attributes, " ", "")
	for _, style := range invisibleStyles {
		if strings.Contains(squeezed, style) {
			return Unrendered
		}
	}
	if name != "input" && strings.Contains(attributes+" ", " hidden ") {
		return Unrendered
	}
	if name == "div" || name == "aside" {
		for word := range strings.FieldsFuncSeq(attributes, func(r rune) bool { return r < 'a' || r > 'z' }) {
			if s.find(word).is(bystander) {
				return Bystander
			}
		}
	}
	return 0
}
