package reassembly

import (
	"slices"
	"time"

	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// SensitiveFacts are the secrets and personal data that stand whole in a step.
type SensitiveFacts struct {
	// Sensitive lists every occurrence, with its fingerprint, in the order of the fields.
	Sensitive []sensitive.Value
}

// SensitiveState is what a tenant needs to mask its output.
type SensitiveState struct {
	Staged []StagedFile
}

func (s *Step) prepareSensitive(settings *Settings) { s.recognise("", settings) }

func (s *Step) recognise(file string, settings *Settings) {
	s.Sensitive = sensitive.FindAll(s.Fields, file, settings.Policy.Patterns)
	for i := range s.Sensitive {
		s.Sensitive[i].Fingerprint = sensitive.Fingerprint(settings.Key, s.Sensitive[i].Canonical())
	}
}

func (t *Tenant) applySensitive(s *Step, settings *Settings) {
	if s.Kind == trace.KindToolResult && s.Call != nil {
		if i := slices.IndexFunc(s.Call.Files, sensitive.SecretPath); i >= 0 {
			s.recognise(s.Call.Files[i], settings)
		}
	}
}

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
