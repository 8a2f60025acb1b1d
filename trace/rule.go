package trace

// ATLASVersion is the release of MITRE ATLAS that rules cite.
const ATLASVersion = "2026.10"

// Stage is a step of the kill chain.
type Stage string

// The stages, in the order of an attack.
const (
	Reconnaissance Stage = "reconnaissance"
	Delivery       Stage = "delivery"
	Persistence    Stage = "persistence"
	Execution      Stage = "execution"
	Exfiltration   Stage = "exfiltration"
	Impact         Stage = "impact"
)

// Rule describes one kind of finding to the people who read it.
type Rule struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Severity is the default; evidence and the policy move it.
	Severity Severity `json:"severity"`
	// Doc says when the rule fires, and what looks alike but does not.
	Doc string `json:"description"`
	// Advice says what to do next.
	Advice string   `json:"next_step"`
	Stage  Stage    `json:"stage,omitempty"`
	OWASP  []string `json:"owasp,omitempty"`
	ATLAS  []string `json:"atlas,omitempty"`
	// Defence is the earliest layer that can stop this, and its policy setting.
	Defence Interception `json:"defence,omitzero"`
}
