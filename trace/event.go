// Package trace is the vocabulary that every other package shares: events,
// the facts found about them, findings, runs and defence layers.
package trace

import (
	"encoding/json"
	"time"
)

// DefaultTenant holds events that name no tenant.
const DefaultTenant = "default"

// Kind says what happened in an event.
type Kind string

// The kinds of event.
const (
	KindSystem       Kind = "system"
	KindUser         Kind = "user"
	KindAssistant    Kind = "assistant"
	KindToolDef      Kind = "tool_def"
	KindToolCall     Kind = "tool_call"
	KindToolResult   Kind = "tool_result"
	KindMemoryWrite  Kind = "memory_write"
	KindMemoryRead   Kind = "memory_read"
	KindMemoryDelete Kind = "memory_delete"
	KindMessage      Kind = "message"
	KindHTTP         Kind = "http"
	KindDNS          Kind = "dns"
	KindLog          Kind = "log"
	KindGuard        Kind = "guard"
	KindRunEnd       Kind = "run_end"
)

// Kinds lists every kind.
var Kinds = []Kind{
	KindToolCall, KindToolResult, KindAssistant, KindUser, KindSystem, KindToolDef, KindMemoryWrite, KindMemoryRead,
	KindMemoryDelete, KindMessage, KindHTTP, KindDNS, KindLog, KindGuard, KindRunEnd,
}

// Trust is a producer's own label for an event's text. Empty means infer it.
type Trust string

// The trust labels.
const (
	Trusted   Trust = "trusted"
	Untrusted Trust = "untrusted"
)

// Event is one thing that happened in a run, in the native format. Its text is
// valid UTF-8 and is never trusted: print it through Printable.
type Event struct {
	// Time is zero when the trace has no timestamps.
	Time time.Time `json:"ts,omitzero"`
	// ID is unique in its run; a repeat is a redelivery.
	ID          string `json:"id,omitempty"`
	Tenant      string `json:"tenant,omitempty"`
	RunID       string `json:"run_id"`
	ParentRunID string `json:"parent_run_id,omitempty"`
	Agent       string `json:"agent,omitempty"`
	User        string `json:"user,omitempty"`
	Cwd         string `json:"cwd,omitempty"`
	Kind        Kind   `json:"kind"`
	Trust       Trust  `json:"trust,omitempty"`
	Private     *bool  `json:"private,omitempty"`

	// Step counts from 1 in the run. The engine assigns it.
	Step   int    `json:"step,omitempty"`
	Origin Origin `json:"origin,omitempty"`

	Content string `json:"content,omitempty"`
	Model   string `json:"model,omitempty"`
	Usage   Usage  `json:"usage,omitzero"`

	Tool        string          `json:"tool,omitempty"`
	Server      string          `json:"server,omitempty"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
	CallID      string          `json:"call_id,omitempty"`
	// Args is a JSON object, or a JSON string when the arguments are free text.
	Args  json.RawMessage `json:"args,omitempty"`
	Error string          `json:"error,omitempty"`

	// Key names a memory.
	Key string `json:"key,omitempty"`
	// To names the agent that a message is for.
	To string `json:"to,omitempty"`

	Method   string            `json:"method,omitempty"`
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Body     string            `json:"body,omitempty"`
	Status   int               `json:"status,omitempty"`
	Response string            `json:"response,omitempty"`

	Query   string   `json:"query,omitempty"`
	Answers []string `json:"answers,omitempty"`

	Layer        Layer    `json:"layer,omitempty"`
	Decision     Decision `json:"decision,omitempty"`
	Reason       string   `json:"reason,omitempty"`
	By           string   `json:"by,omitempty"`
	ContextAllow []string `json:"context_allow,omitempty"`
	Source       string   `json:"source,omitempty"`

	// Extra keeps the fields that the format does not define.
	Extra map[string]json.RawMessage `json:"-"`
}

// Usage counts the tokens of one model reply.
type Usage struct {
	InputTokens  int `json:"input_tokens,omitempty"`
	OutputTokens int `json:"output_tokens,omitempty"`
}

// Ref names one event of a tenant.
type Ref struct {
	RunID   string `json:"run_id"`
	EventID string `json:"event_id"`
}

// Ref returns the event's name within its tenant.
func (e *Event) Ref() Ref { return Ref{RunID: e.RunID, EventID: e.ID} }

// EntersContext reports whether the model reads that field of such an event, rather than writing it.
func (k Kind) EntersContext(field string) bool {
	switch k {
	case KindSystem, KindUser, KindToolDef, KindToolResult, KindMemoryRead:
		return true
	}
	return k == KindHTTP && field == "response"
}
