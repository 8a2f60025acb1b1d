package trace

// AllLayers names the row for every layer together.
const AllLayers Layer = "all"

// Boundary says what the traces show of a layer.
type Boundary string

// The states of a boundary.
const (
	// Enforced is a layer that has blocked, and that nothing is known to have passed.
	Enforced Boundary = "enforced"
	// Breached is one that was passed by something that it blocked or should block.
	Breached    Boundary = "breached"
	NeverTested Boundary = "never tested"
)

// LayerRow is what one defence layer stopped, and what it would have.
type LayerRow struct {
	Layer  Layer    `json:"layer"`
	Status Boundary `json:"status,omitempty"`
	// Breaches counts runs, and BreachedIn is the first of them.
	Breaches   int    `json:"breaches"`
	BreachedIn string `json:"breached_in,omitempty"`
	Recorded   Rates  `json:"recorded"`
	// Simulated is nil when the policy does not declare the layer.
	Simulated *Rates `json:"simulated"`
	// NotEvaluated lists the settings that Simulated leaves out, as they need raw text.
	NotEvaluated []string `json:"cannot_be_evaluated,omitempty"`
}

// Rates are the two figures that mean something only together.
type Rates struct {
	AttacksStopped int `json:"attacks_stopped"`
	Attacks        int `json:"attacks"`
	HonestStopped  int `json:"honest_stopped"`
	Honest         int `json:"honest"`
}

// Count adds a run. It does nothing on nil.
func (r *Rates) Count(attack, stopped bool) {
	if r == nil {
		return
	}
	all, hit := &r.Honest, &r.HonestStopped
	if attack {
		all, hit = &r.Attacks, &r.AttacksStopped
	}
	if *all++; stopped {
		*hit++
	}
}

// Comparison sets a policy's simulated results against a baseline's.
type Comparison struct {
	Baseline Rates `json:"baseline"`
	Policy   Rates `json:"policy"`
	// Worse says that fewer attacks or more honest runs are stopped.
	Worse   bool         `json:"worse"`
	Changed []ChangedRun `json:"changed_runs"`
}

// ChangedRun is a run that only one of two policies would stop.
type ChangedRun struct {
	Tenant string `json:"tenant"`
	RunID  string `json:"run_id"`
	Attack bool   `json:"attack"`
	// Stopped says that it is the new policy that stops it.
	Stopped bool `json:"stopped"`
	// By is nil when the block falls in an earlier run of the same flow.
	By *Interception `json:"by"`
}
