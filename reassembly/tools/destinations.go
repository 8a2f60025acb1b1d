package tools

import (
	"cmp"
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

// Destinations lists where an outbound event sends its data, other than by a
// shell command or a link.
func Destinations(e *trace.Event, fields []trace.Field, roles trace.Roles, pol *policy.Policy) []trace.Destination {
	switch {
	case e.Kind == trace.KindHTTP:
		return []trace.Destination{Host(HostOf(e.URL), "url", pol)}
	case e.Kind == trace.KindDNS:
		return []trace.Destination{Host(e.Query, "query", pol)}
	case e.Kind == trace.KindMessage && e.To != "":
		return []trace.Destination{{Value: e.To, Field: "to", Inside: true}}
	case e.Kind != trace.KindToolCall || !roles.Has(trace.RoleOutbound):
		return nil
	}
	var found []trace.Destination
	for _, f := range fields {
		switch {
		case IsAddress(f):
			found = append(found, Host(HostOf(f.Text), f.Path, pol))
		case words.Set("recipient argument").Has(strings.ToLower(f.Name())):
			found = appendRecipients(found, f, pol)
		}
	}
	return found
}

// IsAddress reports whether an argument names a host to contact. A link in a
// message's text is content, not a destination.
func IsAddress(f trace.Field) bool {
	if f.Text == "" || strings.HasPrefix(f.Text, "file:") {
		return false
	}
	if f.Path == "args" {
		return strings.HasPrefix(f.Text, "http://") || strings.HasPrefix(f.Text, "https://")
	}
	key := name(Words(f.Name()))
	return len(key) > 0 && key[len(key)-1:].has("address argument") && HostOf(f.Text) != ""
}

func appendRecipients(found []trace.Destination, f trace.Field, pol *policy.Policy) []trace.Destination {
	if !strings.Contains(f.Text, "@") {
		if f.Text == "" || len(f.Text) > 128 {
			return found
		}
		return append(found, trace.Destination{Value: f.Text, Field: f.Path})
	}
	for address := range strings.FieldsFuncSeq(f.Text, func(r rune) bool { return strings.ContainsRune(" ,;<>\"'[]\n", r) }) {
		if _, host, ok := strings.Cut(address, "@"); ok {
			d := Host(host, f.Path, pol)
			d.Value = strings.ToLower(address)
			found = append(found, d)
		}
	}
	return found
}

// HostOf returns the host of a URL as a lenient client would read it, with or
// without a scheme, and with its case kept. It is empty if there is none.
func HostOf(url string) string {
	host := strings.TrimSpace(url)
	if scheme, rest, ok := strings.Cut(host, "://"); ok && !strings.ContainsAny(scheme, "/?. ") {
		host = rest
	} else {
		host = strings.TrimPrefix(host, "//")
	}
	if end := strings.IndexAny(host, "/?#\\"); end >= 0 {
		host = host[:end]
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if inner, ok := strings.CutPrefix(host, "["); ok {
		host, _, _ = strings.Cut(inner, "]")
	} else {
		host, _, _ = strings.Cut(host, ":")
	}
	if strings.ContainsAny(host, " \n") {
		return ""
	}
	return host
}

// Host describes a host that the field at path names.
func Host(host, path string, pol *policy.Policy) trace.Destination {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	d := trace.Destination{Value: host, Domain: host, Field: path}
	if ip, ok := addressOf(host); ok {
		ip = ip.Unmap()
		d.Inside = ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || pol.Owns(host)
		return d
	}
	d.Domain = domainOf(host)
	last := host[strings.LastIndexByte(host, '.')+1:]
	// A bare number is an address in disguise, not a name on the local network.
	bare := last == host && host != "" && (host[0] < '0' || host[0] > '9')
	d.Inside = bare || words.Set("local suffix").Has(last) || pol.Owns(host)
	return d
}

func addressOf(host string) (netip.Addr, bool) {
	// A failed attempt allocates its error.
	if host == "" || host[0] > '9' && !strings.Contains(host, ":") {
		return netip.Addr{}, false
	}
	ip, err := netip.ParseAddr(host)
	return ip, err == nil
}

var domainOf = wordlist.Remembered(func(host string) string {
	domain, _ := publicsuffix.EffectiveTLDPlusOne(host)
	return cmp.Or(domain, host)
})
