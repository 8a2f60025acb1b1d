package analyzers

import (
	"tracewatch/analyzers/whatif"
	"tracewatch/internal/policy"
)

var (
	spentInRun     = NewMemo[whatif.Spent]("whatif.spent")
	ledgerOfTenant = NewMemo[whatif.Ledger]("whatif.ledger")
)

// WhatIf notes which of the policy's layers would have stopped each step. It
// goes first, as other analyzers read that.
var WhatIf = &Analyzer{Check: func(p *Pass) {
	if p.Policy.Layers == (policy.Layers{}) {
		return
	}
	trial := whatif.Trial{Step: p.Step, Policy: p.Policy, Cut: p.Tenant.Cut}
	if p.Policy.Layers.Limits != nil {
		trial.Spent, trial.Ledger = spentInRun.OfRun(p), ledgerOfTenant.OfTenant(p)
		trial.Ledger.Expire(p.Tenant.Clock.Now)
	}
	p.Facts.WouldBlock = trial.Blocks()
}}
