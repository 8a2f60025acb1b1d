// Package feed delivers findings to sinks: at least once, through a durable
// outbox, and with no sink waiting for another.
package feed

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"tracewatch/trace"
)

// Feed owns one outbox. Several feeds may share the same sinks.
type Feed struct {
	outbox   *outbox
	couriers []*courier
	running  sync.WaitGroup
	// finish asks the couriers to send what they hold and stop; abort stops them at once.
	finish chan struct{}
	abort  context.CancelFunc
}

// Open starts to deliver what the outbox in dir holds, and what Publish adds.
func Open(dir string, sinks []Sink, logger *slog.Logger) (*Feed, error) {
	names := make([]string, len(sinks))
	for i, sink := range sinks {
		names[i] = sink.id
	}
	box, err := openOutbox(dir, names)
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancel(context.Background())
	f := &Feed{outbox: box, finish: make(chan struct{}), abort: abort}
	for _, sink := range sinks {
		c := newCourier(sink, box, logger.With("sink", sink.Name))
		f.couriers = append(f.couriers, c)
		f.running.Go(func() { c.run(ctx, f.finish) })
	}
	return f, nil
}

// Publish returns once the findings that any sink wants are on disk. After an
// error, such as a full disk, call it again with the same findings.
func (f *Feed) Publish(findings []trace.Finding) error {
	wanted := slices.DeleteFunc(slices.Clone(findings), func(finding trace.Finding) bool {
		return !slices.ContainsFunc(f.couriers, func(c *courier) bool { return c.sink.wants(&finding) })
	})
	if len(wanted) == 0 {
		return nil
	}
	if err := f.outbox.append(wanted); err != nil {
		return err
	}
	for _, c := range f.couriers {
		c.wakeUp()
	}
	return nil
}

// Depths counts, by sink name, the findings in the outbox that a sink has yet to pass.
func (f *Feed) Depths() map[string]int {
	depths := map[string]int{}
	for _, c := range f.couriers {
		depths[c.sink.Name] += f.outbox.depth(c.sink.id)
	}
	return depths
}

// Rejects counts, by sink name, the messages that a sink refused for good.
// They are kept in the outbox folder.
func (f *Feed) Rejects() map[string]int {
	rejects := map[string]int{}
	for _, c := range f.couriers {
		rejects[c.sink.Name] += int(c.rejects.Load())
	}
	return rejects
}

// Close delivers what it can before ctx ends. The rest stays in the outbox for
// the next Open. It does not close the sinks.
func (f *Feed) Close(ctx context.Context) error {
	close(f.finish)
	defer f.abort()
	stopped := make(chan struct{})
	go func() {
		f.running.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
	return f.outbox.close()
}
