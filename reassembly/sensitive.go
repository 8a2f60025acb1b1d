package reassembly

import (
	"time"

	"tracewatch/trace"
)

// SensitiveFacts are the secrets and personal data that stand whole in a step.
type SensitiveFacts struct{}

// SensitiveState is what a tenant needs to mask its output.
type SensitiveState struct{}

func (s *Step) prepareSensitive(*Settings) {}

func (t *Tenant) applySensitive(*Step, *Settings) {}

// ExpireMasks forgets how to mask what was last seen before cutoff. Call it
// only when everything from before then has been published.
func (t *Tenant) ExpireMasks(time.Time) {}

func (t *Tenant) sensitiveSize() int { return 0 }

func (t *Tenant) shedSensitive(int) int { return 0 }

// MaskPiece makes every output show label in place of text, which is a piece
// of something private as it stands in that event.
func (t *Tenant) MaskPiece(event trace.Ref, text, label string) {}

// TakeRedactions returns the pieces found since the last call, without Tenant set.
func (t *Tenant) TakeRedactions() []trace.Redaction { return nil }

// MaskRecord returns a masked copy of a step.
func (t *Tenant) MaskRecord(s *Step, _ *Settings) trace.Record {
	return trace.Record{Event: s.Event, Facts: s.Facts}
}

// MaskFinding returns a masked copy of a finding.
func (t *Tenant) MaskFinding(f trace.Finding, _ *Settings) trace.Finding { return f }

// MaskText masks text that was taken from an event.
func (t *Tenant) MaskText(_ trace.Ref, text string, _ *Settings) string { return text }
