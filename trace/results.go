package trace

import (
	"cmp"
	"iter"
	"time"
)

// Run sums up one run.
type Run struct {
	RunID       string    `json:"run_id"`
	Tenant      string    `json:"tenant"`
	ParentRunID string    `json:"parent_run_id,omitempty"`
	Agent       string    `json:"agent,omitempty"`
	User        string    `json:"user,omitempty"`
	Start       time.Time `json:"start,omitzero"`
	End         time.Time `json:"end,omitzero"`
	// Request is the start of what the user first asked for.
	Request  string   `json:"request,omitempty"`
	Events   int      `json:"events"`
	Calls    int      `json:"calls"`
	Severity Severity `json:"severity"`
	Findings int      `json:"findings"`
	// FirstInterception is the earliest recorded block, or else the model when
	// it left an injection unheeded and obeyed none.
	FirstInterception *Interception `json:"first_interception"`
	// WouldIntercept is the earliest block that the policy would have made.
	WouldIntercept *Interception `json:"would_intercept,omitempty"`
}

// Secret says where one secret that the agents saw has been. It never holds
// the value.
type Secret struct {
	Tenant      string `json:"tenant"`
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
	// Origin is where it was first seen.
	Origin   Origin    `json:"origin"`
	Channels []Channel `json:"channels"`
}

// Results are what an analysis found, masked: fresh from traces, or from a store.
type Results interface {
	// Runs returns every run, oldest first.
	Runs() ([]Run, error)
	// Findings returns the latest revision of each finding that was not
	// superseded, worst first. Suppressed findings are included.
	Findings() ([]Finding, error)
	// Secrets returns each secret that the agents saw.
	Secrets() ([]Secret, error)
	// Steps returns one run's records in order.
	Steps(tenant, runID string) ([]Record, error)
	// Records yields every record in the order of analysis.
	Records() iter.Seq2[Record, error]
	// Refresh takes in what a writer has added, and reports whether there was any.
	Refresh() (bool, error)
	Close() error
}

// Batch is what the engine learned from some events, masked. Its runs, findings
// and secrets replace earlier rows with the same identity.
type Batch struct {
	Records    []Record
	Findings   []Finding
	Runs       []Run
	Secrets    []Secret
	Redactions []Redaction
}

// OldestFirst orders runs by their start.
func OldestFirst(a, b Run) int {
	return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.RunID, b.RunID))
}
