package atoms

import (
	"html"
	"strings"
)

// Link is an address that a client would show or load.
type Link struct {
	// URL has its HTML entities resolved. Start and End place it in the reply.
	URL        string
	Start, End int
}

// Links finds the web addresses in a reply: Markdown links and images, inline
// or by reference, HTML attributes, and bare addresses outside code. Renderers
// differ on broken markup, so anything that is marked up as a link counts.
func Links(reply string) []Link {
	var links []Link
	ticks, counted := 0, 0
	for at := 0; ; {
		slashes := strings.Index(reply[at:], "//")
		if slashes < 0 {
			return links
		}
		start := at + slashes
		at = start + 2
		bare := true
		for _, scheme := range [...]string{"https:", "http:"} {
			if start >= len(scheme) && strings.EqualFold(reply[start-len(scheme):start], scheme) {
				start, bare = start-len(scheme), false
				break
			}
		}
		before := strings.TrimRight(reply[max(0, start-16):start], " \n\"'<")
		marked := strings.HasSuffix(before, "](") || strings.HasSuffix(before, "]:") || strings.HasSuffix(before, "url(") || endsInAttribute(before)
		ticks, counted = ticks+strings.Count(reply[counted:start], "`"), start
		if !marked && (bare || ticks%2 == 1) {
			continue
		}
		at = max(at, start+linkLength(reply[start:]))
		if url := reply[start:at]; strings.Contains(url, ".") {
			links = append(links, Link{unescapeHTML(url), start, at})
		}
	}
}

func endsInAttribute(before string) bool {
	before, ok := strings.CutSuffix(before, "=")
	before = strings.ToLower(strings.TrimSpace(before))
	for name := range words.Set("link attribute") {
		if ok && strings.HasSuffix(before, name) {
			return true
		}
	}
	return false
}

// linkLength stops at a space, a quote, or a bracket that the address did not open.
func linkLength(text string) int {
	depth := 0
	end := strings.IndexFunc(text, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth < 0 || r <= ' ' || strings.ContainsRune("\"'<>`，。；）", r)
	})
	if end < 0 {
		end = len(text)
	}
	return len(strings.TrimRight(text[:end], ".,"))
}

// unescapeHTML leaves "&copy=1" alone, as browsers do in an address.
func unescapeHTML(url string) string {
	if !strings.Contains(url, ";") {
		return url
	}
	return html.UnescapeString(url)
}

// Link adds the parts of a link in a reply.
func (l *List) Link(field string, link Link, reply string) {
	first, written := len(l.Atoms), reply[link.Start:link.End]
	l.URL(field, link.URL)
	for i := first; written != link.URL && i < len(l.Atoms); i++ {
		if a := &l.Atoms[i]; len(written) > 1<<12 || !strings.Contains(written, a.Literal) {
			a.Literal = written
		}
	}
}
