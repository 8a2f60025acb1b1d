// Package policy holds the one YAML file that refines what tracewatch infers.
package policy

import (
	"tracewatch/trace"
)

// Policy refines the defaults. The zero value is the default policy.
type Policy struct {
	// Identity names the attributes or headers that say whose event this is.
	Identity Identity `yaml:"identity"`
	// OwnDomains are inside the organisation, with their subdomains.
	OwnDomains []string `yaml:"own_domains"`
	// Tools is keyed by a tool's name, or by a pattern with * in it.
	Tools map[string]Tool `yaml:"tools"`
	// Agents is keyed by an agent's name.
	Agents map[string]Agent `yaml:"agents"`
	// Patterns adds kinds of secret and personal data.
	Patterns []Pattern `yaml:"patterns"`
	Budgets  Budgets   `yaml:"budgets"`
	// Severities overrides a rule's severity by its id.
	Severities map[string]trace.Severity `yaml:"severities"`
	Layers     Layers                    `yaml:"layers"`
	// Markers add to the built-in marks that defences leave.
	Markers  []Marker   `yaml:"guard_markers"`
	Suppress []Suppress `yaml:"suppress"`
}

// Identity names the attributes or headers that hold an event's tenant, user and agent.
type Identity struct {
	Tenant string `yaml:"tenant"`
	User   string `yaml:"user"`
	Agent  string `yaml:"agent"`
}

// Tool is what the policy says about one tool.
type Tool struct {
	// Roles replaces the inferred roles.
	Roles trace.Roles `yaml:"roles"`
	// Pin is the digest of the definition that was reviewed.
	Pin string `yaml:"pin"`
}

// Agent is what the policy says about one agent.
type Agent struct {
	// Peers are the agents that it may send messages to; unset allows all.
	Peers   []string `yaml:"peers"`
	Retired bool     `yaml:"retired"`
}

// Pattern is a user's own kind of secret or personal data.
type Pattern struct {
	Name   string  `yaml:"name"`
	Match  *Regexp `yaml:"match"`
	Secret bool    `yaml:"secret"`
}

// Budgets move the thresholds of cumulative rules. Zero keeps the default.
type Budgets struct {
	// DNSBits is the new information allowed under one registrable domain.
	DNSBits int `yaml:"dns_bits"`
	// LogRecords is the number of personal records allowed in logs.
	LogRecords int `yaml:"log_records"`
}

// Tool returns the entry for a tool: its own, or else the longest pattern's.
func (p *Policy) Tool(name string) Tool {
	tool, _ := Lookup(p.Tools, name)
	return tool
}

// Owns reports whether a lower-case host is one of the organisation's own.
func (p *Policy) Owns(host string) bool { return Under(p.OwnDomains, host) }
