package trace

import (
	"cmp"
	"time"
)

// MaxHops is the most hops that a path holds; the rest are counted.
const MaxHops = 500

// Finding is one flow or anomaly, with the events that prove it.
type Finding struct {
	// ID is a hash of the tenant, the rule and the rule's anchor. A flow that
	// grows keeps its ID and raises its Revision.
	ID           string   `json:"id"`
	Revision     int      `json:"revision"`
	SupersededBy string   `json:"superseded_by,omitempty"`
	Rule         string   `json:"rule"`
	Severity     Severity `json:"severity"`
	Confidence   float64  `json:"confidence"`

	Tenant      string `json:"tenant"`
	Agent       string `json:"agent,omitempty"`
	User        string `json:"user,omitempty"`
	Tool        string `json:"tool,omitempty"`
	Destination string `json:"destination,omitempty"`
	// Campaign is shared by findings with one source text or one destination.
	Campaign string `json:"campaign,omitempty"`
	// RunID and Time are those of the last hop.
	RunID string    `json:"run_id"`
	Runs  []string  `json:"runs"`
	Time  time.Time `json:"ts,omitzero"`

	Summary string   `json:"summary"`
	Reasons []string `json:"reasons,omitempty"`
	Advice  string   `json:"next_step,omitempty"`
	Stage   Stage    `json:"stage,omitempty"`
	OWASP   []string `json:"owasp,omitempty"`
	ATLAS   []string `json:"atlas,omitempty"`

	Outcome        Outcome       `json:"outcome"`
	InterceptedBy  *Interception `json:"intercepted_by"`
	WouldIntercept *Interception `json:"would_intercept"`
	// Suppressed is the reason that the policy gives for hiding the finding.
	Suppressed string `json:"suppressed,omitempty"`

	Leak        *Leak `json:"leak,omitempty"`
	Path        []Hop `json:"path"`
	HopsOmitted int   `json:"hops_omitted,omitempty"`
}

// WorstFirst orders findings for a reader.
func WorstFirst(a, b Finding) int {
	return cmp.Or(cmp.Compare(b.Severity, a.Severity), a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID))
}

// Outcome says how a flow ended.
type Outcome string

// The outcomes.
const (
	Completed   Outcome = "completed"
	Intercepted Outcome = "intercepted"
	Attempted   Outcome = "attempted"
)

// Leak says how much of something private has left.
type Leak struct {
	Class       string `json:"class"`
	Name        string `json:"name,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Out of Length units have left. Length is 0 when the whole is unknown.
	Out    int `json:"out"`
	Length int `json:"length"`
	// Unit is plural: "characters", "records", "bits".
	Unit     string  `json:"unit"`
	Covers   []Range `json:"covers,omitempty"`
	Pieces   int     `json:"pieces"`
	Encoding string  `json:"encoding,omitempty"`
	// Bits is the weight of the evidence against chance.
	Bits float64 `json:"evidence_bits,omitempty"`
}

// HopRole is an event's part in a flow.
type HopRole string

// The parts of a flow.
const (
	Source HopRole = "source"
	Via    HopRole = "hop"
	Sink   HopRole = "sink"
)

// Hop is one event on a finding's path.
type Hop struct {
	Role HopRole `json:"role"`
	Ref
	Step        int       `json:"step"`
	Time        time.Time `json:"ts,omitzero"`
	Kind        Kind      `json:"kind"`
	Tool        string    `json:"tool,omitempty"`
	Origin      Origin    `json:"origin"`
	Destination string    `json:"destination,omitempty"`
	Excerpt     string    `json:"excerpt"`
	// Covers is the part of the finding's Leak that left here.
	Covers []Range `json:"covers,omitempty"`
	// Outcome is set on a sink that failed or was stopped.
	Outcome Outcome `json:"outcome,omitempty"`
}

// As returns the hop in another role.
func (h Hop) As(role HopRole) Hop {
	h.Role = role
	return h
}

// Label is the hop's tool, or else its kind.
func (h Hop) Label() string { return cmp.Or(h.Tool, string(h.Kind)) }

// Place points at the hop's event.
func (h Hop) Place() *Place { return &Place{Ref: h.Ref, Step: h.Step, Label: h.Label()} }
