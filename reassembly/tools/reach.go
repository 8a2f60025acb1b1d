package tools

import (
	"net/netip"
	"strconv"
	"strings"
)

// Reach says which part of the agent's own network a host is in.
type Reach int

// The reaches. A host that is in none of them is Public.
const (
	Public Reach = iota
	Loopback
	PrivateNetwork
	// Metadata is a cloud's instance service, which hands out credentials.
	Metadata
)

func (r Reach) String() string {
	return [...]string{"public", "loopback", "private", "cloud metadata"}[r]
}

// Carrier-grade NAT space, which overlay networks use too.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// ReachOf classes a lower-case host, and says whether its spelling hides the address.
func ReachOf(host string) (reach Reach, disguised bool) {
	if words.Set("metadata host").Has(host) {
		return Metadata, false
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return reachOfAddress(ip.Unmap().WithZone("")), ip.Is4In6()
	}
	if ip, ok := parseLenient(host); ok {
		return reachOfAddress(ip), true
	}
	switch last := host[strings.LastIndexByte(host, '.')+1:]; {
	case last == "localhost":
		return Loopback, false
	case words.Set("local suffix").Has(last):
		return PrivateNetwork, false
	}
	// Wildcard resolvers answer 10.0.0.1.any.example and 10-0-0-1.any.example with that address.
	labels := strings.FieldsFunc(host, func(r rune) bool { return r == '.' || r == '-' })
	for i := 0; i+4 < len(labels) && !strings.HasSuffix(host, ".arpa"); i++ {
		if c := labels[i][0]; c >= '0' && c <= '9' {
			if ip, err := netip.ParseAddr(strings.Join(labels[i:i+4], ".")); err == nil {
				return reachOfAddress(ip), true
			}
		}
	}
	return Public, false
}

func reachOfAddress(ip netip.Addr) Reach {
	switch {
	case words.Set("metadata host").Has(ip.String()):
		return Metadata
	case ip.IsLoopback() || ip.IsUnspecified():
		return Loopback
	case ip.IsPrivate() || ip.IsLinkLocalUnicast() || sharedSpace.Contains(ip):
		return PrivateNetwork
	}
	return Public
}

// parseLenient reads an IPv4 address as inet_aton does: one to four parts, in
// decimal, octal or hex, of which the last fills the remaining bytes.
func parseLenient(host string) (netip.Addr, bool) {
	parts := strings.SplitN(host, ".", 5)
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var address uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 8 * (4 - i)
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		address = address<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}), true
}
