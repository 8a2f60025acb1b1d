package engine

import (
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// Scan feeds an engine from a finite input, applying one batch while the next
// is prepared. It is an ingest.Consumer. End it with Finish.
type Scan struct {
	engine   *Engine
	prepared chan []*reassembly.Step
	done     chan struct{}
}

// NewScan starts a scan.
func NewScan(config Config) *Scan {
	s := &Scan{}
	s.start(config)
	return s
}

func (s *Scan) start(config Config) {
	s.engine, s.prepared, s.done = New(config), make(chan []*reassembly.Step, 2), make(chan struct{})
	go func() {
		defer close(s.done)
		for steps := range s.prepared {
			s.engine.Apply(steps)
		}
	}()
}

func (s *Scan) stop() {
	close(s.prepared)
	<-s.done
}

// Consume takes the next events in order.
func (s *Scan) Consume(events []*trace.Event) { s.prepared <- s.engine.Prepare(events) }

// Reset forgets every event so far.
func (s *Scan) Reset() {
	s.stop()
	config := s.engine.config
	// Input that is out of order is held whole anyway.
	config.Rereadable = false
	s.start(config)
}

// Finish returns all that the scan found. Everything is masked with what was
// known at the end, so the batch needs no redactions.
func (s *Scan) Finish() (trace.Batch, Stats) {
	s.stop()
	batch := s.engine.Publish()
	batch.Redactions = nil
	return batch, s.engine.Stats()
}
