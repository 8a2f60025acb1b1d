package atoms

import (
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/tools"
)

// URL adds every part of an address, with or without its scheme.
func (l *List) URL(field, url string) {
	host := tools.HostOf(url)
	if host == "" {
		l.Value(field, "url", url, false)
		return
	}
	l.Host(field, host)
	place := Atom{Field: field, Host: host}
	rest := strings.TrimSpace(url)
	if slashes := strings.Index(rest, "//"); slashes >= 0 && !strings.ContainsAny(rest[:slashes], "/?.") {
		rest = rest[slashes+2:]
	}
	authority := rest
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		authority = rest[:end]
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		login := place
		login.Slot, login.Credential = "user", true
		l.add(login, decode.Unescape(user), user)
		l.add(login.below("password"), decode.Unescape(password), password)
	}

	rest, fragment, _ := strings.Cut(rest[len(authority):], "#")
	path, query, _ := strings.Cut(rest, "?")
	place.Slot = "?"
	l.pairs(place, query, "&", 0)
	l.path(place, strings.Trim(path, "/"))
	place.Slot = "#"
	l.value(place, decode.Unescape(fragment), fragment, 0)
}

func (l *List) path(place Atom, path string) {
	const mostSegments = 12
	total := strings.Count(path, "/") + 1
	if total <= mostSegments {
		n := 0
		for segment := range strings.SplitSeq(path, "/") {
			n++
			place.Slot = "/" + strconv.Itoa(n) + "of" + strconv.Itoa(total)
			if dot := strings.LastIndexByte(segment, '.'); dot > 0 && n == total && words.Set("extension").Has(segment[dot+1:]) {
				segment = segment[:dot]
			}
			l.add(place, decode.Unescape(segment), segment)
		}
	}
	// A value may have slashes of its own.
	if total > 1 {
		place.Slot, place.Composite = "/", total <= mostSegments && !strings.ContainsAny(path, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
		l.add(place, decode.Unescape(path), path)
	}
}

// Host adds the labels of a host name that whoever looks it up is free to choose.
func (l *List) Host(field, host string) {
	name := strings.TrimSuffix(host, ".")
	lower := strings.ToLower(name)
	if len(lower) != len(name) {
		name = lower
	}
	if name == "" || name[len(name)-1] <= '9' || strings.Contains(name, ":") {
		if _, err := netip.ParseAddr(name); err == nil {
			return
		}
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(lower)
	if err != nil {
		domain = lower
	}
	place := Atom{Field: field, Host: host, InHost: true}
	sub := strings.TrimSuffix(name[:len(name)-len(domain)], ".")
	if sub == "" {
		label, _, _ := strings.Cut(name, ".")
		place.Slot, place.Owned = "domain", true
		l.add(place, label, label)
		return
	}
	labels := strings.Split(sub, ".")
	if len(labels) > 1 {
		for i, label := range labels {
			// Counted from the domain, as the last request may have fewer labels.
			place.Slot = "label" + strconv.Itoa(len(labels)-i)
			l.add(place, label, label)
		}
	}
	place.Slot, place.Composite = SubdomainSlot, len(labels) > 1 && len(labels) < 4 && len(sub) < 16
	l.add(place, sub, sub)
}

// SubdomainSlot holds all the labels below the registered domain.
const SubdomainSlot = "subdomain"
