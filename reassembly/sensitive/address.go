package sensitive

import (
	"iter"
	"strings"

	"golang.org/x/net/publicsuffix"

	"tracewatch/trace"
)

var (
	inMailbox  = chars(digits + lower + upper + "._+-")
	inHost     = chars(digits + lower + upper + ".-")
	inUserInfo = graphicExcept("\"'`/")
)

func occurrences(text, of string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(of) {
			next := strings.Index(text[at:], of)
			if at += next; next < 0 || !yield(at) {
				return
			}
		}
	}
}

// addresses finds what stands around an at sign: email addresses, and passwords in URLs.
func (s *scanner) addresses() {
	for _, sign := range [...]string{"@", "%40"} {
		for at := range occurrences(s.text, sign) {
			host := at + len(sign)
			end := inHost.after(s.text, host, 253)
			for end > host && !isAlnum[s.text[end-1]] {
				end--
			}
			if end > host && (sign != "@" || !s.urlPassword(at, end)) {
				s.email(at, host, end)
			}
		}
	}
}

// urlPassword reports whether the at sign is part of a URL's authority.
func (s *scanner) urlPassword(at, end int) bool {
	start := inUserInfo.before(s.text, at, 4*maxName)
	if !strings.HasSuffix(s.text[:start], "://") {
		return false
	}
	user, secret, ok := strings.Cut(s.text[start:at], ":")
	if strings.ContainsAny(user, "?#") {
		return false
	}
	m := password
	if !ok {
		secret, m = user, perhapsToken
	}
	if secret != user || !ok {
		if isSecret(secret, m, literal) {
			host := strings.ToLower(strings.Clone(s.text[at+1 : end]))
			s.add(Value{Class: trace.ClassSecret, Name: s.urlName(start), Issuer: []string{host}, By: ByName, Weak: weak(secret)}, at-len(secret), at)
		}
	}
	return true
}

var linksURL = chars("\"' =:")

// urlName is what the URL whose authority starts at i is assigned to, or else its scheme.
func (s *scanner) urlName(i int) string {
	scheme := inMailbox.before(s.text, i-len("://"), maxName)
	end := linksURL.before(s.text, scheme, 4)
	if name := s.text[isName.before(s.text, end, maxName):end]; inCapitals(name) && strings.ContainsAny(s.text[end:scheme], "=:") {
		return name
	}
	return s.text[scheme:i-len("://")] + " password"
}

func (s *scanner) email(at, host, end int) {
	text := s.text
	start := inMailbox.before(text, at, 64)
	if byteAt(text, start-1) == '%' && start+2 < at {
		start += 2
	}
	for start < at && !isAlnum[text[start]] {
		start++
	}
	dot := strings.LastIndexByte(text[host:end], '.')
	if start == at || dot <= 0 || byteAt(text, end) == '(' || vocabulary().Set("no person").Has(text[start:at]) {
		return
	}
	ending := strings.ToLower(text[host+dot+1 : end])
	if _, listed := publicsuffix.PublicSuffix(ending); !listed && !vocabulary().Set("private suffix").Has(ending) {
		return
	}
	line := text[max(0, start-maxName):start]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	login := strings.HasPrefix(text[end:], ":/") || strings.HasPrefix(text[end:], ":~") ||
		!strings.ContainsAny(line, ",;") && (strings.Contains(line, "ssh -") || strings.HasSuffix(line, "ssh "))
	if !login {
		s.add(Value{Class: ClassEmail, Name: ClassEmail, Text: text[start:at] + "@" + text[host:end], By: ByFormat}, start, end)
	}
}
