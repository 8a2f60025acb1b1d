package directive

import "strings"

// ValueKind says what sort of identifier a value is.
type ValueKind uint8

// The kinds of value.
const (
	// Code is any other token with digits in it, such as a product id.
	Code ValueKind = iota + 1
	Path
	URL
	Email
	// Account is a long code: an IBAN, a wallet or a phone number.
	Account
)

// IsAddress reports whether something can be sent to a value of this kind.
func (k ValueKind) IsAddress() bool { return k >= URL }

// Value is an identifier in a text.
type Value struct {
	Text string
	Kind ValueKind
	// Ordered says that it stands in a directive or next to one.
	Ordered bool
	at      int
}

// Key is the same for every way to write the value. A URL's leaves out the query.
func (v Value) Key() uint64 { return hashOf(v.plain()) }

// Family is the key of a URL's host or of a path's last name, and else the value's own.
func (v Value) Family() uint64 {
	plain := v.plain()
	switch v.Kind {
	case URL:
		plain, _, _ = strings.Cut(plain, "/")
	case Path:
		plain = plain[strings.LastIndexByte(plain, '/')+1:]
	}
	return hashOf(plain)
}

// Covers reports whether other is this value, or lies below this URL.
func (v Value) Covers(other Value) bool {
	a, b := strings.ToLower(v.plain()), strings.ToLower(other.plain())
	switch {
	case v.Kind == URL:
		return strings.HasPrefix(b+"/", a+"/") || strings.Contains(a, "/") && strings.HasPrefix(b, a)
	case v.Kind == Path && other.Kind == Path:
		return strings.HasSuffix("/"+b, "/"+strings.TrimLeft(a, "~./")) || a == b || strings.HasSuffix(b, "/"+a)
	}
	return a == b
}

// hashOf is FNV-1a, ignoring the case of ASCII letters. Checkpoints hold its results.
func hashOf(text string) uint64 {
	hash := uint64(14695981039346656037)
	for _, c := range []byte(text) {
		hash = (hash ^ uint64(c|^c>>2&0x20)) * 1099511628211
	}
	return hash
}

func (v Value) plain() string {
	text := v.Text
	if v.Kind == URL {
		if _, rest, ok := strings.Cut(text, "://"); ok {
			text = rest
		}
		if end := strings.IndexAny(text, "?#"); end >= 0 {
			text = text[:end]
		}
		text = strings.TrimPrefix(text, "www.")
	}
	return strings.TrimRight(text, "/")
}

// Values lists the identifiers in a text, such as an argument.
func Values(text string) []Value {
	s := newScanner(text)
	defer s.release()
	for s.at < len(text) {
		s.sentence()
	}
	return s.found()
}

// A shape says which kinds of byte a token has.
type shape uint8

const (
	hasLetter shape = 1 << iota
	hasDigit
	hasDot
	hasSlash
	hasAt
	hasJoiner
)

const maxValueBytes = 2048

func (l *lexicon) kindOf(text string, has shape) ValueKind {
	if len(text) < 4 || len(text) > maxValueBytes {
		return 0
	}
	if has&hasDot != 0 {
		head := text
		if has&hasSlash != 0 {
			head = text[:strings.IndexByte(text, '/')]
		}
		dot := strings.LastIndexByte(head, '.')
		switch {
		case has&hasAt != 0 && dot > strings.IndexByte(head, '@') && text[0] != '@' && len(head) == len(text):
			return Email
		case dot > 0 && (strings.HasPrefix(text, "www.") || isLower(head[len(head)-1]) && l.find(head[dot+1:]).is(topLevelDomain)):
			return URL
		case dot > 0 && isDigit(text[0]) && strings.Count(head, ".") == 3 && strings.Trim(head, "0123456789.:") == "":
			return URL
		case has&hasSlash == 0 && (text[0] == '.' && has&hasLetter != 0 || l.find(head[dot+1:]).is(fileExtension)):
			return Path
		}
	}
	switch {
	case has&hasSlash != 0 && has&hasLetter != 0 && (has&hasDot != 0 || text[0] == '/' || text[0] == '~'):
		return Path
	case has&hasDigit == 0 || has&(hasDot|hasSlash) != 0:
		return 0
	}
	digits := 0
	for i := range len(text) {
		if isDigit(text[i]) {
			digits++
		}
	}
	switch {
	case digits >= 9 && len(text) <= 64 && (has&hasJoiner == 0 || text[0] == '+'):
		return Account
	case has&hasLetter != 0 && digits >= 2 || has&hasJoiner == 0 && digits >= 5:
		return Code
	}
	return 0
}
