package feed

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	"tracewatch/internal/report"
)

const (
	sendTimeout    = 30 * time.Second
	longestBackoff = 30 * time.Second
	// Held notices are looked at, and the cursor is saved, this often.
	tickEvery = time.Second
)

// courier carries one outbox to one sink.
type courier struct {
	sink    Sink
	outbox  *outbox
	logger  *slog.Logger
	pacer   *pacer
	read    int
	wake    chan struct{}
	rejects atomic.Int64
}

func newCourier(sink Sink, box *outbox, logger *slog.Logger) *courier {
	return &courier{sink: sink, outbox: box, logger: logger, pacer: newPacer(sink.rollUp), read: box.cursor(sink.id), wake: make(chan struct{}, 1)}
}

func (c *courier) wakeUp() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *courier) run(ctx context.Context, finish <-chan struct{}) {
	tick := time.NewTicker(tickEvery)
	defer tick.Stop()
	for ctx.Err() == nil {
		if c.takeParcels(ctx) {
			select {
			case <-tick.C:
				c.settle(ctx, false)
			default:
			}
			continue
		}
		select {
		case <-c.wake:
		case <-tick.C:
			c.settle(ctx, false)
		case <-finish:
			for ctx.Err() == nil && c.takeParcels(ctx) {
			}
			c.settle(ctx, true)
			return
		}
	}
}

// takeParcels sends the news of the next parcels, and reports whether there were any.
// A parcel often holds one finding, and a backlog must not cost a round trip for each.
func (c *courier) takeParcels(ctx context.Context) bool {
	var notices []report.Notice
	start := c.read
	for more := true; more && c.read-start < c.sink.batch; {
		notices, more = c.readParcel(notices)
	}
	c.send(ctx, notices)
	return c.read > start
}

// readParcel adds the news of the next parcel, and reports whether there was one.
func (c *courier) readParcel(notices []report.Notice) ([]report.Notice, bool) {
	findings, end, err := c.outbox.next(c.read)
	if _, transient := errors.AsType[*fs.PathError](err); transient && !errors.Is(err, fs.ErrNotExist) {
		c.logger.Error("cannot read the outbox; will retry", "error", err)
		return notices, false
	}
	if err != nil {
		c.rejects.Add(1)
		c.logger.Error("part of the outbox is damaged; its findings are in the store", "error", err)
	}
	for _, f := range findings {
		if c.sink.wants(&f) {
			notices = append(notices, c.pacer.offer(f, c.read, time.Now())...)
		}
	}
	moved := end > c.read
	c.read = end
	return notices, moved
}

func (c *courier) settle(ctx context.Context, all bool) {
	if c.send(ctx, c.pacer.release(time.Now(), all)); ctx.Err() != nil {
		return
	}
	if err := c.outbox.advance(c.sink.id, c.pacer.settled(c.read)); err != nil {
		c.logger.Warn("cannot record deliveries; a restart will repeat them", "error", err)
	}
}

// send returns when every notice is delivered or set aside, or ctx has ended.
func (c *courier) send(ctx context.Context, notices []report.Notice) {
	for some := range slices.Chunk(notices, c.sink.batch) {
		messages := make([]message, len(some))
		for i, notice := range some {
			messages[i] = message{notice, c.sink.encode(notice)}
		}
		c.deliver(ctx, messages)
	}
}

func (c *courier) deliver(ctx context.Context, messages []message) {
	pace := backoff.NewExponentialBackOff()
	pace.InitialInterval, pace.MaxInterval = 200*time.Millisecond, longestBackoff
	// With no limit on time, Retry fails only when ctx ends, which the callers check.
	_, _ = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, c.try(ctx, messages) },
		backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, wait time.Duration) {
			c.logger.Warn("delivery failed; will retry", "error", err, "wait", wait.Round(time.Millisecond).String())
		}))
}

func (c *courier) try(ctx context.Context, messages []message) error {
	attempt, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := c.sink.transport.send(attempt, messages)
	if !errors.Is(err, ErrRefused) {
		return err
	}
	// Halving finds the one message that spoils a batch.
	if half := len(messages) / 2; half > 0 {
		c.deliver(ctx, messages[:half])
		c.deliver(ctx, messages[half:])
		return nil
	}
	if err := c.outbox.setAside(c.sink.Name, messages[0], err); err != nil {
		return err
	}
	c.rejects.Add(1)
	c.logger.Error("the sink refused a finding; it is kept in the outbox folder", "finding", messages[0].ID, "file", rejectedFile, "error", err)
	return nil
}
