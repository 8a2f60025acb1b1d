package reassembly

import (
	"time"

	"tracewatch/trace"
)

// LeakFacts are the private data that a step carries out.
type LeakFacts struct{}

// LeakState is a tenant's ledger of what was read and what has left.
type LeakState struct{}

func (s *Step) prepareLeaks(*Settings) {}

func (t *Tenant) applyLeaks(*Step, *Settings) {}

func (t *Tenant) expireLeaks(time.Time) {}

func (t *Tenant) leaksSize() int { return 0 }

func (t *Tenant) shedLeaks(int) int { return 0 }

// TakeSecrets returns the secrets first seen, or seen somewhere new, since the
// last call, without Tenant set.
func (t *Tenant) TakeSecrets() []trace.Secret { return nil }
