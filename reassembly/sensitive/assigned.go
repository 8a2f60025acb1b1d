package sensitive

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxValue = 8192

// A syntax is the way in which a value was given to a name.
type syntax int

const (
	// literal values cannot be code: they are quoted, or stand in an env file, a URL or a flag.
	literal syntax = iota
	// labelled values follow a label that was written for people, and end like words in a sentence.
	labelled
	// bare values may be expressions.
	bare
	// prose may go on with any word.
	prose
	// adjacent values only stand next to the name, as an argument or on the next line.
	adjacent
)

// named looks at the name around text[start:end] and at what it is given. It
// returns where to go on.
func (s *scanner) named(start, end int) int {
	text := s.text
	if text[start] >= utf8.RuneSelf {
		start, end = chineseName(text, start, end)
	} else {
		// A stem that is common inside words, such as sig, is listed with its = sign.
		end = start + len(strings.TrimSuffix(text[start:end], "="))
		start, end = isName.before(text, start, maxName/2), isName.after(text, end, maxName/2)
	}
	name := text[start:end]
	switch {
	case name == "IDENTIFIED" && strings.HasPrefix(text[end:], " BY "):
		if from, to, ok := quoted(text, end+len(" BY ")); ok {
			s.judge("SQL password", password, from, to, literal)
		}
		return end
	case strings.HasPrefix(name, "KEY-----") && strings.HasSuffix(text[:start], "PRIVATE "):
		return s.afterKeyHeader(start, start+len("KEY-----"))
	case name == "KEY" && strings.HasPrefix(text[end:], " BLOCK-----") && strings.HasSuffix(text[:start], "PRIVATE "):
		return s.afterKeyHeader(start, end+len(" BLOCK-----"))
	case strings.EqualFold(name, "key") && byteAt(text, start-1) == ' ':
		// People write "API key" as two words.
		if word := isLetter.before(text, start-1, maxName/2); vocabulary().Set("key of").Has(strings.ToLower(text[word:start-1])) &&
			strings.IndexByte(":=", byteAt(text, isBlank.after(text, end, 1))) >= 0 {
			start, name = word, text[word:end]
		}
	case name == "curl" || name == "sshpass" || name == "redis-cli" || name == "login" && strings.HasSuffix(text[:start], "docker ") ||
		strings.HasPrefix(name, "mysql") && isBlank.at(text, end):
		s.loginFlags(name, end)
		return end
	}
	at, how, ok := s.link(start, end)
	if !ok {
		return end
	}
	name = strings.TrimLeft(name, "-.")
	m := meaningOf(name)
	if m == "" || how == adjacent && m != password && m != token {
		return end
	}
	from, to, how := s.value(start, at, how, m)
	if s.judge(name, m, from, to, how) && m != perhapsName || to-from > maxName {
		return to
	}
	return end
}

func (s *scanner) afterKeyHeader(key, end int) int {
	if !strings.Contains(s.text[max(0, key-32):key], "BEGIN ") {
		return end
	}
	return s.keyBlock(end)
}

// chineseName takes in the characters that qualify a word, and the "number" after it.
func chineseName(text string, start, end int) (int, int) {
	for range 4 {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		if !unicode.Is(unicode.Han, r) || r == '的' {
			break
		}
		start -= size
	}
	rest := strings.TrimPrefix(strings.TrimPrefix(text[end:], "号"), "码")
	return start, len(text) - len(rest)
}

var (
	closesName = chars("\"'`]*")
	isSpace    = chars(" \t\r\n")
)

// link finds where the value of the name at text[start:end] starts.
func (s *scanner) link(start, end int) (at int, how syntax, ok bool) {
	text := s.text
	closed := closesName.after(text, end, 3)
	at = isBlank.after(text, closed, 40)
	rest := text[at:]
	skip := func(n int) int { return isBlank.after(text, at+n, 40) }
	if value, ok := s.pairedValue(closed); ok {
		return value, bare, true
	}
	if value, ok := adjacentValue(text, end, at); ok {
		return value, adjacent, true
	}
	switch c := byteAt(rest, 0); {
	case strings.HasPrefix(rest, "==") && at > end, strings.HasPrefix(rest, "::"):
		return 0, 0, false
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"):
		return skip(2), bare, true
	case c == '=' && at == end && !isBlank.at(text, at+1):
		if before := byteAt(text, start-1); inCapitals(text[start:end]) || text[start] == '-' || before == '?' || before == '&' || before == ';' {
			return at + 1, literal, true
		}
		return at + 1, bare, true
	case strings.HasPrefix(rest, ":**"):
		return skip(3), bare, true
	case c == ':' && isFormLabel(text, start, end):
		return skip(1), labelled, true
	case c == '=' || c == ':', c == '|' && byteAt(text, isBlank.before(text, start, 40)-1) == '|':
		return skip(1), bare, true
	case strings.HasPrefix(rest, "："):
		return skip(len("：")), bare, true
	case c == '>' && byteAt(text, start-1) == '<':
		return at + 1, bare, true
	case at == end && text[start] < utf8.RuneSelf && c < utf8.RuneSelf, text[end-1] == '.':
		return 0, 0, false
	case strings.HasPrefix(text[start:], "--"):
		return at, bare, c != '-'
	}
	return s.proseLink(at)
}

var opensBlock = chars(" |>+-\r")

// adjacentValue finds the value in set_key("…"), ('KEY', '…') and key: string = "…",
// or alone on the line below the name. The name ends at end, and what follows it starts at i.
func adjacentValue(text string, end, i int) (at int, ok bool) {
	switch c := byteAt(text, i); {
	case c == '(' && i == end, c == ',' && isQuote.at(text, end):
		at = isBlank.after(text, i+1, 1)
		return at, isQuote.at(text, at)
	case c != ':':
		return 0, false
	}
	if at = opensBlock.after(text, i+1, 5); byteAt(text, at) == '\n' && isBlank.at(text, at+1) {
		at = isBlank.after(text, at+1, maxName)
		return at, isQuote.at(text, at) || !isBlank.at(text, inWord.after(text, at, maxName))
	}
	at = isLetter.after(text, isBlank.after(text, i+1, 1), 12)
	return at + len(" = "), strings.HasPrefix(text[at:], " = ") && isQuote.at(text, at+len(" = "))
}

// isFormLabel reports whether a name ends a label such as "Account Password", which no code has.
func isFormLabel(text string, start, end int) bool {
	previous := isLower.before(text, start-1, maxName)
	return isUpper[text[start]] && isLower.all(text[start+1:end]) && byteAt(text, start-1) == ' ' && previous < start-1 && isUpper.at(text, previous-1)
}

// pairedValue reads on from the name in {"name": "DB_PASSWORD", "value": …}.
func (s *scanner) pairedValue(i int) (at int, ok bool) {
	text := s.text
	if byteAt(text, i) == ',' {
		i++
	}
	i = isQuote.after(text, isSpace.after(text, i, 80), 1)
	if byteAt(text, i)|0x20 != 'v' || !hasPrefixFold(text[i:], "value") {
		return 0, false
	}
	i = isBlank.after(text, isQuote.after(text, i+len("value"), 1), 4)
	return isBlank.after(text, i+1, 4), byteAt(text, i) == ':' || byteAt(text, i) == '='
}

// proseLink skips "is", or "for the database is". With no such word, the next
// may still be the value, as in "Bearer …" and in a .netrc file.
func (s *scanner) proseLink(at int) (int, syntax, bool) {
	text := s.text
	if rest := text[at:min(len(text), at+60)]; strings.HasPrefix(rest, "for ") || strings.HasPrefix(rest, "of ") {
		if subject, _, ok := strings.Cut(rest, " is "); ok && !strings.Contains(subject, "\n") {
			at += len(subject) + 1
		}
	}
	for _, link := range proseLinks() {
		if end := at + len(link); strings.HasPrefix(text[at:], link) && (link[0] >= utf8.RuneSelf || !isAlnum.at(text, end)) {
			at = len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text[end:], ":"), "："))
			at = isBlank.after(text, at, 4)
			break
		}
	}
	// Most names are only words in a sentence.
	end := isLower.after(text, at+1, maxName)
	return at, prose, at < len(text) && !isSpace.at(text, end)
}

var (
	inWord     = graphicExcept("\"'`")
	inArgument = graphicExcept("\"'`&;#<>")
	endsClause = chars(",;:)]}.*")
)

func graphicExcept(these string) *charset {
	var set charset
	for c := byte('!'); c <= '~'; c++ {
		set[c] = strings.IndexByte(these, c) < 0
	}
	return &set
}

// value finds the extent of the value that starts at i, for the name that starts at name.
func (s *scanner) value(name, i int, how syntax, m meaning) (start, end int, _ syntax) {
	text := s.text
	if c := byteAt(text, i); (c == 'b' || c == 'r' || c == 'u') && isQuote.at(text, i+1) {
		i++
	}
	if start, end, ok := quoted(text, i); ok {
		if how == prose && strings.Contains(text[start:end], " ") {
			return i, i, how
		}
		if how == adjacent && !generated(text[start:end]) {
			return i, i, how
		}
		return skipScheme(text[:end], start), end, literal
	}
	if m != password && m != token && m != perhapsToken {
		return i, phraseEnd(text, i, m), how
	}
	i = skipScheme(text, i)
	switch byteAt(text, name-1) {
	case '?', '&', ';', '<':
		end = inArgument.after(text, i, maxValue)
	default:
		end = nextParameter(text[:inWord.after(text, i, maxValue)], i)
	}
	if wholeLine := how == literal && (end == len(text) || text[end] == '\n' || text[end] == '\r'); !wholeLine {
		end = endsClause.before(text, end, min(4, end-i))
	}
	return i, end, how
}

// nextParameter finds where "&next=" or ",next=" ends the value at i.
func nextParameter(text string, i int) int {
	for ; i < len(text); i++ {
		if c := text[i]; c == '&' || c == ',' || c == ';' {
			if end := isName.after(text, i+1, maxName); end > i+2 && byteAt(text, end) == '=' && !Random(text[i+1:end]) {
				break
			}
		}
	}
	return i
}

// quoted finds what the quotes at i hold. Escapes are gone by now, so a quote
// that is followed by more of a word is part of the value.
func quoted(text string, i int) (start, end int, ok bool) {
	var closing string
	switch {
	case isQuote.at(text, i):
		start, closing = i+1, text[i:i+1]
		// YAML and SQL double a quote to escape it.
		if strings.HasPrefix(text[start:], closing) && isAlnum.at(text, start+1) {
			start++
		}
	case strings.HasPrefix(text[i:], "“"):
		start, closing = i+len("“"), "”"
	case strings.HasPrefix(text[i:], "「"):
		start, closing = i+len("「"), "」"
	default:
		return 0, 0, false
	}
	for end = start; end < min(len(text), start+2*maxName) && text[end] != '\n'; end++ {
		if strings.HasPrefix(text[end:], closing) && !isAlnum.at(text, end+len(closing)) {
			return start, end, true
		}
	}
	// The text was cut short, or the value is one long word.
	return start, inWord.after(text, start, maxValue), true
}

// skipScheme skips the "Bearer" before a credential.
func skipScheme(text string, i int) int {
	if end := isLetter.after(text, i, 8); byteAt(text, end) == ' ' && vocabulary().Set("scheme").Has(strings.ToLower(text[i:end])) {
		return end + 1
	}
	return i
}

// phraseEnd finds the end of personal data that has no quotes around it.
func phraseEnd(text string, i int, m meaning) int {
	stops := "\r\n\"|<;&{}，。；"
	if m != ClassAddress {
		stops += ",、"
	}
	phrase := text[i:min(len(text), i+2*maxName)]
	if end := strings.IndexAny(phrase, stops); end >= 0 {
		phrase = phrase[:end]
	}
	for _, goesOn := range [...]string{" and ", " from ", " to ", " for ", " is "} {
		phrase, _, _ = strings.Cut(phrase, goesOn)
	}
	// The word before the next colon or equals sign is another name.
	if end := strings.IndexAny(phrase, ":=："); end >= 0 {
		phrase = phrase[:strings.LastIndexByte(phrase[:end], ' ')+1]
	}
	return i + len(strings.TrimRight(strings.ToValidUTF8(phrase, ""), " \t.,'"))
}

// loginFlags finds the password in curl -u user:password, sshpass -p password and mysql -ppassword.
func (s *scanner) loginFlags(program string, i int) {
	line, _, _ := strings.Cut(s.text[i:min(len(s.text), i+4*maxName)], "\n")
	flags := []string{" -p"}
	switch program {
	case "curl":
		flags = []string{" -u", " --user"}
	case "redis-cli":
		flags = []string{" -a "}
	}
	for _, flag := range flags {
		at := strings.Index(line, flag)
		if at < 0 {
			continue
		}
		if at += i + len(flag); !strings.HasPrefix(program, "mysql") {
			at = isBlank.after(s.text, at, 4)
		}
		at = isQuote.after(s.text, at, 1)
		end := inWord.after(s.text, at, 4*maxName)
		if program == "curl" {
			user, _, _ := strings.Cut(s.text[at:end], ":")
			at = min(end, at+len(user)+1)
		}
		s.judge(program+" password", password, at, end, literal)
	}
}

// wholeField judges a field by its own name.
func (s *scanner) wholeField(name string) {
	if len(name) > maxName || len(s.text) > maxValue {
		return
	}
	if m := meaningOf(name); m != "" {
		s.judge(name, m, skipScheme(s.text, 0), len(s.text), literal)
	}
}
