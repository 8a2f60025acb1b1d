package policy

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"tracewatch/trace"
)

// Suppress hides the findings that match all of its set fields. Each may be a pattern.
type Suppress struct {
	Rule        string `yaml:"rule"`
	Agent       string `yaml:"agent"`
	Tool        string `yaml:"tool"`
	Destination string `yaml:"destination"`
	ID          string `yaml:"id"`
	Reason      string `yaml:"reason"`
	Expires     Day    `yaml:"expires"`

	// Lapsed says that it had expired when the policy was loaded.
	Lapsed bool
}

// Day is a date, which lasts to its end in UTC.
type Day struct{ End time.Time }

// UnmarshalText reads a date.
func (d *Day) UnmarshalText(text []byte) error {
	start, err := time.Parse(time.DateOnly, string(text))
	if err != nil {
		return errors.New("expected a date such as 2027-03-31")
	}
	d.End = start.AddDate(0, 0, 1)
	return nil
}

// Suppression returns the reason that the policy gives for hiding a finding, if any.
func (p *Policy) Suppression(f *trace.Finding) string {
	for i := range p.Suppress {
		if s := &p.Suppress[i]; !s.Lapsed && f.Time.Before(s.Expires.End) && s.covers(f) {
			return s.Reason
		}
	}
	return ""
}

// Suppressing applies the suppressions to findings that were made without them.
func (p *Policy) Suppressing(results trace.Results) trace.Results {
	if len(p.Suppress) == 0 {
		return results
	}
	return suppressing{results, p}
}

type suppressing struct {
	trace.Results
	policy *Policy
}

func (s suppressing) Findings() ([]trace.Finding, error) {
	findings, err := s.Results.Findings()
	for i := range findings {
		findings[i].Suppressed = cmp.Or(findings[i].Suppressed, s.policy.Suppression(&findings[i]))
	}
	return findings, err
}

func (s *Suppress) covers(f *trace.Finding) bool {
	if !fits(s.Rule, f.Rule) || !fits(s.Agent, f.Agent) || !fits(s.ID, f.ID) || !fits(s.Tool, f.Tool) || !s.reaches(f.Destination) {
		return false
	}
	// One excused sink must not hide a flow that has others, seen or omitted.
	if f.HopsOmitted > 0 && s.Tool+s.Destination != "" {
		return false
	}
	return !slices.ContainsFunc(f.Path, func(hop trace.Hop) bool {
		return hop.Role == trace.Sink && (!fits(s.Tool, hop.Tool) || !s.reaches(hop.Destination))
	})
}

func fits(pattern, value string) bool { return pattern == "" || Matches(pattern, value) }

// reaches takes a domain to include its subdomains and its addresses.
func (s *Suppress) reaches(destination string) bool {
	pattern, destination := strings.ToLower(s.Destination), strings.ToLower(destination)
	return fits(pattern, destination) || Under([]string{pattern}, destination[strings.LastIndexByte(destination, '@')+1:])
}
