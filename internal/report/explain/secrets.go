package explain

import (
	"cmp"
	"slices"

	"tracewatch/trace"
)

// MostExposedFirst returns the secrets in the order in which to rotate them.
func MostExposedFirst(secrets []trace.Secret) []trace.Secret {
	return slices.SortedStableFunc(slices.Values(secrets), func(a, b trace.Secret) int { return cmp.Compare(b.Exposure(), a.Exposure()) })
}

var rotation = map[trace.Exposure]string{trace.Leaked: "now", trace.Copied: "soon", trace.Read: "no"}

// Rotate says when to rotate a secret.
func Rotate(s trace.Secret) string { return rotation[s.Exposure()] }
