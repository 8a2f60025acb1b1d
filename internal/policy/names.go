package policy

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// Names is a list of names, in which * stands for any text.
type Names []string

// Has reports whether any entry matches name.
func (n Names) Has(name string) bool {
	return slices.ContainsFunc(n, func(pattern string) bool { return Matches(pattern, name) })
}

// Matches reports whether name fits a pattern in which * stands for any text.
// Unlike path.Match, * crosses slashes, which tool names may hold.
func Matches(pattern, name string) bool {
	first, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, first)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
		pattern = rest
	}
}

// Lookup returns the entry for name: its own, or else the longest pattern's.
func Lookup[T any](entries map[string]T, name string) (entry T, found bool) {
	if entry, found = entries[name]; found {
		return entry, true
	}
	best := ""
	for pattern, candidate := range entries {
		if (len(pattern) > len(best) || len(pattern) == len(best) && pattern < best) && Matches(pattern, name) {
			best, entry, found = pattern, candidate, true
		}
	}
	return entry, found
}

// IsHost reports whether text is one bare host name or address.
func IsHost(text string) bool {
	if _, err := netip.ParseAddr(text); err == nil {
		return true
	}
	return strings.Trim(text, ".") != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
	})
}

// Under reports whether a lower-case host is one of the domains or below one.
func Under(domains []string, host string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		rest, ok := strings.CutSuffix(host, domain)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}
