package trace

import "slices"

// Exposure says how far a secret has gone, and so how soon to rotate it.
type Exposure int

// The exposures, least first.
const (
	// Read means that only the model and the secret's own issuer have had it.
	Read Exposure = iota
	// Copied means that it stands in a reply, a memory or another agent's context.
	Copied
	// Leaked means that it reached a log or went outside.
	Leaked
)

// Exposure is that of the worst channel that the secret reached.
func (s Secret) Exposure() Exposure {
	switch {
	case slices.ContainsFunc(s.Channels, Channel.Leaks):
		return Leaked
	case slices.ContainsFunc(s.Channels, func(c Channel) bool { return c != ChannelModel && c != ChannelIssuer }):
		return Copied
	}
	return Read
}
