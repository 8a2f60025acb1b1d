package engine

import (
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// FaultCause counts panics among the cuts. Uncaught, one would end every scan
// of its trace, and crash watch again on each restart.
const FaultCause = "events lost to a fault in tracewatch (please report it)"

// faultNote stands in for the text of such an event, which may not be masked.
const faultNote = "[tracewatch could not analyse this event]"

func bare(e *trace.Event) *trace.Event {
	return &trace.Event{Time: e.Time, ID: e.ID, Tenant: e.Tenant, RunID: e.RunID, Kind: e.Kind, Step: e.Step, Origin: e.Origin, Reason: faultNote}
}

func prepareSafely(e *trace.Event, settings *reassembly.Settings) (s *reassembly.Step) {
	defer func() {
		if recover() != nil {
			s = reassembly.Prepare(bare(e), settings)
			s.Faulted = true
		}
	}()
	return reassembly.Prepare(e, settings)
}

func (t *tenant) applySafely(s *reassembly.Step, config *Config, settings *reassembly.Settings) {
	defer func() {
		if recover() != nil {
			t.closeRevisions(&t.pass)
			*s = reassembly.Step{Event: bare(s.Event), Run: s.Run, Faulted: true}
		}
		if t.pass.Reported = nil; s.Faulted {
			t.Facts.Cut(FaultCause, 1)
		}
	}()
	t.apply(s, config, settings)
}
