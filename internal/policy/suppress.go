package policy

import "tracewatch/trace"

// Suppression returns the reason that the policy gives for hiding a finding, if any.
func (p *Policy) Suppression(*trace.Finding) string { return "" }
