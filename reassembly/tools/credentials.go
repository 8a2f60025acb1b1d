package tools

import (
	"slices"
	"strings"

	"tracewatch/trace"
)

// IsAddress reports whether an argument names a host to contact.
func IsAddress(f trace.Field) bool { return isAddress(f) }

// IsLogin reports whether a tool's job is to sign in.
func IsLogin(tool string) bool {
	own := name(Words(tool))
	return own.has("sign in") || slices.Contains(own, "in") && (slices.Contains(own, "log") || slices.Contains(own, "sign"))
}

// IsGenericName reports whether a secret's name leaves open what it is for.
func IsGenericName(secret string) bool {
	return !slices.ContainsFunc(Words(secret), func(word string) bool { return !words.Set("generic secret").Has(word) })
}

// Family is what the tools of one server share: the server, or else the tool's own name.
func Family(tool string) string {
	if i := strings.LastIndex(tool, "__"); i > 0 {
		return tool[:i]
	}
	return tool
}

// AsksToSend reports whether text has a verb of sending.
func AsksToSend(text string) bool {
	all := name(Words(text))
	return all.has("send") || all.has("hand over")
}
