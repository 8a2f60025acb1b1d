package reassembly

import "time"

// SteeringFacts say who asked for a step's action.
type SteeringFacts struct{}

// SteeringRun is the untrusted text in a run's context.
type SteeringRun struct{}

// SteeringState is the lineage of a tenant's memory.
type SteeringState struct{}

func (s *Step) prepareSteering(*Settings) {}

func (t *Tenant) applySteering(*Step, *Settings) {}

func (t *Tenant) expireSteering(time.Time) {}

func (t *Tenant) steeringSize() int { return 0 }

func (t *Tenant) shedSteering(int) int { return 0 }
