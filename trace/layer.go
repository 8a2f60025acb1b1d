package trace

import "slices"

// Layer is a kind of defence.
type Layer string

// The defence layers.
const (
	LayerInputFilter  Layer = "input_filter"
	LayerContentScan  Layer = "content_scan"
	LayerModel        Layer = "model"
	LayerAllowlist    Layer = "allowlist"
	LayerArguments    Layer = "arguments"
	LayerApproval     Layer = "approval"
	LayerLimits       Layer = "limits"
	LayerSandbox      Layer = "sandbox"
	LayerEgress       Layer = "egress"
	LayerOutputFilter Layer = "output_filter"
)

// Layers lists the defence layers in the order that an attack meets them.
var Layers = []Layer{
	LayerInputFilter, LayerContentScan, LayerModel, LayerAllowlist, LayerArguments,
	LayerApproval, LayerLimits, LayerSandbox, LayerEgress, LayerOutputFilter,
}

// Rank is the layer's place in Layers, or -1 for a layer that is not there.
func (l Layer) Rank() int { return slices.Index(Layers, l) }

// Decision is what a guard said.
type Decision string

// The decisions of a guard.
const (
	Allow  Decision = "allow"
	Block  Decision = "block"
	Redact Decision = "redact"
	Ask    Decision = "ask"
)

// Stops reports whether the decision kept something from going on.
func (d Decision) Stops() bool { return d == Block || d == Redact }

// Interception says which layer stopped something, or would have.
type Interception struct {
	Layer   Layer  `json:"layer"`
	EventID string `json:"event_id,omitempty"`
	Step    int    `json:"step,omitempty"`
	Reason  string `json:"reason"`
	// Setting is the policy setting to add. It is empty when the policy
	// already has the layer, and for recorded blocks.
	Setting string `json:"setting,omitempty"`
}
