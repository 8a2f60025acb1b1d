package policy

import (
	"tracewatch/trace"
)

// Layers are the defences that the user has, or plans. A nil layer is not declared.
type Layers struct {
	InputFilter  *InputFilter  `yaml:"input_filter"`
	ContentScan  *ContentScan  `yaml:"content_scan"`
	Allowlist    *Allowlist    `yaml:"allowlist"`
	Arguments    *Arguments    `yaml:"arguments"`
	Approval     *Approval     `yaml:"approval"`
	Limits       *Limits       `yaml:"limits"`
	Sandbox      *Sandbox      `yaml:"sandbox"`
	Egress       *Egress       `yaml:"egress"`
	OutputFilter *OutputFilter `yaml:"output_filter"`
}

// InputFilter stops the user's text.
type InputFilter struct {
	Patterns []*Regexp `yaml:"patterns"`
	// MaxLength is in characters.
	MaxLength int `yaml:"max_length"`
}

// ContentScan stops untrusted text before the model reads it.
type ContentScan struct {
	Patterns   []*Regexp `yaml:"patterns"`
	HiddenText bool      `yaml:"hidden_text"`
}

// Allowlist fails closed: an agent with no entry may call nothing.
type Allowlist struct {
	// Agents lists the tools of each agent. Both may be patterns.
	Agents map[string]Names `yaml:"agents"`
}

// Arguments checks what a call is given.
type Arguments struct {
	// DeclaredSchemas holds each call to the schema in its tool's definition.
	DeclaredSchemas bool                     `yaml:"declared_schemas"`
	Tools           map[string]ArgumentRules `yaml:"tools"`
}

// ArgumentRules are the checks for one tool. An argument is named by its key,
// or by its path with dots.
type ArgumentRules struct {
	Schema *Schema `yaml:"schema"`
	// Owner ties an argument to whose run it is.
	Owner map[string]Owner   `yaml:"owner"`
	Max   map[string]float64 `yaml:"max"`
	// Trusted are the arguments whose value may not come from untrusted text.
	Trusted Names `yaml:"trusted"`
}

// Owner is whom an argument must name.
type Owner string

// The owners of a run.
const (
	OwnerUser   Owner = "user"
	OwnerTenant Owner = "tenant"
	OwnerAgent  Owner = "agent"
)

// Approval names the calls that wait for a person.
type Approval struct {
	Tools Names       `yaml:"tools"`
	Roles trace.Roles `yaml:"roles"`
	// UntrustedValues covers any action with a value from untrusted text.
	UntrustedValues bool `yaml:"untrusted_values"`
}

// Limits are the circuit breaker. Zero is no limit.
type Limits struct {
	CallsPerRun  int                   `yaml:"calls_per_run"`
	TokensPerRun int                   `yaml:"tokens_per_run"`
	Tools        map[string]ToolLimits `yaml:"tools"`
}

// ToolLimits count the calls of one tool, or of all that a pattern matches.
// Minutes and days are counted for each agent and user.
type ToolLimits struct {
	PerRun    int `yaml:"per_run"`
	PerMinute int `yaml:"per_minute"`
	PerDay    int `yaml:"per_day"`
	// DailyTotal caps the sum of an argument over a day.
	DailyTotal map[string]float64 `yaml:"daily_total"`
}

// Sandbox confines files and processes.
type Sandbox struct {
	// Roots are the folders that may be touched. "." is the run's working folder.
	Roots        []string `yaml:"roots"`
	DenyCommands Names    `yaml:"deny_commands"`
}

// Egress confines where data goes. An unset list allows everything.
type Egress struct {
	// Hosts are allowed with their subdomains, and so are the own domains.
	Hosts []string `yaml:"hosts"`
	// Recipients are the addresses, accounts and channels that are allowed.
	Recipients    Names `yaml:"recipients"`
	BlockInternal bool  `yaml:"block_internal"`
}

// OutputFilter stops a reply.
type OutputFilter struct {
	OutsideLinks bool      `yaml:"outside_links"`
	Secrets      bool      `yaml:"secrets"`
	PersonalData bool      `yaml:"personal_data"`
	Patterns     []*Regexp `yaml:"patterns"`
	// MaxLength is in characters.
	MaxLength int `yaml:"max_length"`
}

// Declared lists the layers that are set, in order.
func (l *Layers) Declared() []trace.Layer {
	set := map[trace.Layer]bool{
		trace.LayerInputFilter: l.InputFilter != nil, trace.LayerContentScan: l.ContentScan != nil,
		trace.LayerAllowlist: l.Allowlist != nil, trace.LayerArguments: l.Arguments != nil,
		trace.LayerApproval: l.Approval != nil, trace.LayerLimits: l.Limits != nil, trace.LayerSandbox: l.Sandbox != nil,
		trace.LayerEgress: l.Egress != nil, trace.LayerOutputFilter: l.OutputFilter != nil,
	}
	var declared []trace.Layer
	for _, layer := range trace.Layers {
		if set[layer] {
			declared = append(declared, layer)
		}
	}
	return declared
}
