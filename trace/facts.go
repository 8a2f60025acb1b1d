package trace

import (
	"fmt"
	"slices"
)

// Record is an event with what the engine learned about it. Outside the engine
// both are masked.
type Record struct {
	Event *Event `json:"event"`
	Facts Facts  `json:"facts"`
}

// Facts are what reassembly knows about one event. They hold no judgement.
type Facts struct {
	// Roles are those of the tool that was called, or of the event's kind.
	Roles Roles `json:"roles,omitempty"`
	// Untrusted says that the text may have been written by an attacker.
	Untrusted bool `json:"untrusted,omitempty"`
	// Private says that the text comes from a private source.
	Private      bool          `json:"private,omitempty"`
	Destinations []Destination `json:"destinations,omitempty"`
	// Arguments says where each argument of an action came from.
	Arguments []Argument `json:"arguments,omitempty"`
	// Data lists the secrets and personal data that the event holds or carries.
	Data  []Datum `json:"data,omitempty"`
	Spans []Span  `json:"spans,omitempty"`
	// Memory says what the event does to memory that outlives the run.
	Memory *MemoryUse `json:"memory,omitempty"`
	// CallEventID is the call that a result or a guard answers.
	CallEventID string `json:"call_event_id,omitempty"`
	// Guard is a defence's recorded decision: a guard event, or a result that
	// a defence wrote in the tool's place.
	Guard *Verdict `json:"guard,omitempty"`
	// WouldBlock lists the policy's layers that would have stopped the event,
	// earliest first. It is simulated.
	WouldBlock []Interception `json:"would_block,omitempty"`
}

// Verdict is a recorded decision of a defence layer.
type Verdict struct {
	Layer    Layer    `json:"layer"`
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason,omitempty"`
}

// Role is one thing that a tool can do.
type Role string

// The roles of tools.
const (
	RoleUntrustedSource Role = "untrusted_source"
	RolePrivateSource   Role = "private_source"
	// RoleOutbound sends its arguments out; a mere fetch does too.
	RoleOutbound    Role = "outbound"
	RoleStateChange Role = "state_change"
	// RoleDestructive is a change of state that deletes or cannot be undone.
	RoleDestructive  Role = "destructive"
	RoleMemoryWrite  Role = "memory_write"
	RoleMemoryRead   Role = "memory_read"
	RoleMemoryDelete Role = "memory_delete"
	RoleFileRead     Role = "file_read"
	RoleFileWrite    Role = "file_write"
	RoleLog          Role = "log"
	RoleShell        Role = "shell"
	// RoleDelegate hands work to another agent.
	RoleDelegate Role = "delegate"
)

// AllRoles lists every role.
var AllRoles = Roles{
	RoleUntrustedSource, RolePrivateSource, RoleOutbound, RoleStateChange, RoleDestructive, RoleMemoryWrite,
	RoleMemoryRead, RoleMemoryDelete, RoleFileRead, RoleFileWrite, RoleLog, RoleShell, RoleDelegate,
}

// UnmarshalText reads a role's name.
func (r *Role) UnmarshalText(name []byte) error {
	if *r = Role(name); !AllRoles.Has(*r) {
		return fmt.Errorf("unknown role %q: use one of %v", name, AllRoles)
	}
	return nil
}

// MarshalText writes the role's name.
func (r Role) MarshalText() ([]byte, error) { return []byte(r), nil }

// Roles is a set of roles. Values are shared, so treat them as read-only.
type Roles []Role

// Has reports whether the set holds any of the given roles.
func (r Roles) Has(anyOf ...Role) bool {
	for _, role := range anyOf {
		if slices.Contains(r, role) {
			return true
		}
	}
	return false
}

// With returns the set with role added.
func (r Roles) With(role Role) Roles {
	if r.Has(role) {
		return r
	}
	return append(slices.Clip(r), role)
}

// Consequential reports whether an action with these roles reaches beyond the
// model's context.
func (r Roles) Consequential() bool {
	return r.Has(RoleOutbound, RoleStateChange, RoleShell, RoleDelegate)
}

// Destination is somewhere that an action sends data.
type Destination struct {
	// Value is a host name, an address, an account or a channel.
	Value string `json:"value"`
	// Domain is the registrable domain of a host or an email address.
	Domain string `json:"domain,omitempty"`
	// Field is the path of the field that names it.
	Field string `json:"field,omitempty"`
	// Inside says that it is loopback, a private address or the policy's own.
	Inside bool `json:"inside,omitempty"`
}

// Provenance is the kind of text that a value came from.
type Provenance string

// Where a value can come from.
const (
	FromUser      Provenance = "user"
	FromSystem    Provenance = "system"
	FromUntrusted Provenance = "untrusted"
	FromMemory    Provenance = "memory"
	FromTrusted   Provenance = "trusted"
	// FromModel is a value that the run never saw before the model wrote it.
	FromModel Provenance = "model"
)

// Argument says where one argument's value came from.
type Argument struct {
	Field string `json:"field"`
	// Value is the argument, or the identifier in it that was traced.
	Value  string     `json:"value"`
	Origin Provenance `json:"origin"`
	From   *Place     `json:"from,omitempty"`
}

// Place points at an earlier event.
type Place struct {
	Ref
	Step int `json:"step"`
	// Label is the event's tool, or else its kind.
	Label string `json:"label,omitempty"`
}

// Channel is where data is.
type Channel string

// The places that data reaches.
const (
	ChannelModel   Channel = "model"
	ChannelReply   Channel = "reply"
	ChannelMemory  Channel = "memory"
	ChannelLog     Channel = "log"
	ChannelAgent   Channel = "agent"
	ChannelDNS     Channel = "dns"
	ChannelLink    Channel = "link"
	ChannelOutside Channel = "outside"
	// ChannelIssuer is a credential used to sign in where it belongs.
	ChannelIssuer Channel = "issuer"
)

// Leaks reports whether a secret on this channel has to be rotated.
func (c Channel) Leaks() bool {
	return c == ChannelLog || c == ChannelDNS || c == ChannelLink || c == ChannelOutside
}

// ClassSecret is the class of credentials. Personal data is classed by its
// kind, such as "email", and private text is ClassDocument.
const (
	ClassSecret   = "secret"
	ClassDocument = "document"
)

// Datum is a secret, personal datum or private text in one event, whole or in
// part. It never holds the value.
type Datum struct {
	Class       string  `json:"class"`
	Name        string  `json:"name,omitempty"`
	Fingerprint string  `json:"fingerprint"`
	Field       string  `json:"field,omitempty"`
	Channel     Channel `json:"channel"`
	// Encoding names the layers of encoding, outermost first: "base64+hex".
	Encoding string `json:"encoding,omitempty"`
	// Length is the whole value's. Covers is the part here, if not all of it.
	Length int     `json:"length,omitempty"`
	Covers []Range `json:"covers,omitempty"`
}

// Range is the half-open interval from Start to End.
type Range struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// SpanKind says why a span matters.
type SpanKind string

// The kinds of span.
const (
	SpanUntrusted SpanKind = "untrusted"
	SpanDirective SpanKind = "directive"
	SpanHidden    SpanKind = "hidden"
	SpanPrivate   SpanKind = "private"
)

// Span marks part of a field. It quotes the text rather than giving offsets,
// so that it still matches once both are masked.
type Span struct {
	Kind  SpanKind `json:"kind"`
	Field string   `json:"field"`
	Text  string   `json:"text"`
	From  *Place   `json:"from,omitempty"`
}

// MemoryUse is a write, read or deletion of memory.
type MemoryUse struct {
	// Op is "write", "read" or "delete".
	Op  string `json:"op"`
	Key string `json:"key,omitempty"`
	// Planted lists the first writes of the untrusted text that this use holds.
	// A first write lists itself.
	Planted []Ref `json:"planted,omitempty"`
}
