package engine

import (
	"context"
	"errors"
	"iter"
	"slices"

	"tracewatch/reassembly"
	"tracewatch/trace"
)

// Overflowed reports whether a finished scan dropped its records.
func (s *Scan) Overflowed() bool { return s.engine.overflowed }

// Reread yields a finished scan's records in parts, by having read go through
// the input again. They are masked with all that the scan knew at its end.
func (s *Scan) Reread(ctx context.Context, read func(context.Context, *Rereader) error) iter.Seq2[[]trace.Record, error] {
	return func(yield func([]trace.Record, error) bool) {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		config := s.engine.config
		config.Rereadable = false
		r := &Rereader{first: s.engine, again: New(config), ctx: ctx, stop: stop, yield: yield}
		err := read(ctx, r)
		if err == nil {
			r.flush()
		}
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

var errEnough = errors.New("no more records are wanted")

// Rereader is the ingest.Consumer of a second reading.
type Rereader struct {
	first, again *Engine
	ctx          context.Context
	stop         context.CancelCauseFunc
	yield        func([]trace.Record, error) bool
}

// Consume takes the next events in order.
func (r *Rereader) Consume(events []*trace.Event) {
	if r.ctx.Err() != nil {
		return
	}
	if r.again.Apply(r.again.Prepare(events)); r.again.waitingBytes > r.again.config.MaxMemory/32 {
		r.flush()
	}
}

// Reset ends the reading, as the first one found the input in order.
func (r *Rereader) Reset() { r.stop(errors.New("the input changed while it was read")) }

func (r *Rereader) flush() {
	// What was appended since the first reading may hold secrets that it does not know.
	steps := slices.DeleteFunc(r.again.steps, func(s *reassembly.Step) bool {
		t := r.first.state.Tenants[s.Tenant]
		return t == nil || t.Runs[s.RunID] == nil || s.Step > t.Runs[s.RunID].Summary.Events
	})
	r.again.steps, r.again.waitingBytes = nil, 0
	if r.ctx.Err() == nil && !r.yield(r.first.records(steps), nil) {
		r.stop(errEnough)
	}
}

// WithRecords serves the records of a second reading in place of the results' own.
func WithRecords(results trace.Results, parts iter.Seq2[[]trace.Record, error]) trace.Results {
	return reread{results, parts}
}

type reread struct {
	trace.Results
	parts iter.Seq2[[]trace.Record, error]
}

func (r reread) Records() iter.Seq2[trace.Record, error] {
	return func(yield func(trace.Record, error) bool) {
		for records, err := range r.parts {
			if err != nil {
				yield(trace.Record{}, err)
			}
			for _, record := range records {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

func (r reread) Steps(tenant, runID string) (steps []trace.Record, err error) {
	for record, err := range r.Records() {
		if err != nil {
			return nil, err
		}
		if record.Event.Tenant == tenant && record.Event.RunID == runID {
			steps = append(steps, record)
		}
	}
	return steps, nil
}
