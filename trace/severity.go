package trace

import (
	"fmt"
	"slices"
	"strings"
)

// Severity orders findings. The zero value means that there is no finding.
type Severity uint8

// The severities, least first.
const (
	None Severity = iota
	Info
	Low
	Medium
	High
	Critical
)

var severityNames = []string{"none", "info", "low", "medium", "high", "critical"}

func (s Severity) String() string { return severityNames[s] }

// IsAlert reports whether the severity is worth waking someone.
func (s Severity) IsAlert() bool { return s >= High }

// MarshalText writes the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity's name.
func (s *Severity) UnmarshalText(name []byte) error {
	i := slices.Index(severityNames, strings.ToLower(string(name)))
	if i < 0 {
		return fmt.Errorf("unknown severity %q: use info, low, medium, high or critical", name)
	}
	*s = Severity(i)
	return nil
}
