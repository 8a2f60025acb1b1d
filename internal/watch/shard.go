package watch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"tracewatch/ingest/source"
	"tracewatch/internal/engine"
	"tracewatch/internal/feed"
	"tracewatch/internal/store"
	"tracewatch/trace"
)

const (
	// The loop turns at least this often, and this often while events are held.
	idleTick, busyTick = 250 * time.Millisecond, 10 * time.Millisecond
	// A longer gap between turns is a stall, in which nothing could arrive, so
	// it does not count as waiting.
	longestTick  = 2 * idleTick
	publishEvery = time.Second
	listenEvery  = time.Minute
	// One turn analyses about this much, so that no alert waits for a long batch.
	turnBytes = 2 << 20

	longestLastWait = 6 * time.Second
	// On the way out, sinks have this long to take what is left.
	deliveryWait = 3 * time.Second
)

// Shares of a shard's memory. The engine's state takes a third.
const (
	heldShare = 8
	// Of the events whose wait is over, the first share is kept for a backlog's
	// lateness. Reading stops at the second, and past the third they go whatever the order.
	latenessShare  = 32
	readAheadShare = 20
	gatedShare     = 8
	assemblerShare = 8
	gatheredShare  = 32
)

// shard is one engine with its sources, store writer and outbox. One goroutine runs it.
type shard struct {
	*Service
	name   string
	memory int
	log    *slog.Logger
	// lastWait is how long it goes on once it is told to stop.
	lastWait time.Duration
	// admit, if set, may refuse a tenant.
	admit func(ctx context.Context, tenant string) error

	store   *store.Writer
	feed    *feed.Feed
	engine  *engine.Engine
	applied *rules
	state
	hold    *hold
	readers readers
	spans   spanClock
	// listened is when, on its clock, it last listened for silence.
	listened time.Duration

	gathered                     *publication
	spareRecords                 []trace.Record
	publishing                   chan error
	ticked, published            time.Time
	nextCheckpoint, checkpointed time.Time
	// changed says that there is something new to checkpoint.
	changed bool
	// stalled says that the loop has stood still since its last turn, and busy
	// that the turn left events that were ready.
	stalled, busy bool
	tally         tally
	// reported is the status that was last logged.
	reported *status

	// Other goroutines read these. Stuck counts the writes that are failing.
	stuck      atomic.Int32
	status     atomic.Pointer[status]
	complaints sync.Map
}

func (s *Service) open(part store.Shard, memory int) (_ *shard, err error) {
	name, now := cmp.Or(part.Name, "main"), time.Now()
	sh := &shard{
		Service: s, name: name, memory: memory, log: s.config.Log.With("shard", name), applied: s.rules.Load(),
		hold: newHold(s.config.Lateness, memory/heldShare), readers: readers{byName: map[string]*reader{}, fetching: map[*reader]bool{}},
		gathered: newPublication(), ticked: now, published: now, checkpointed: now, nextCheckpoint: now.Add(s.config.CheckpointEvery),
	}
	if sh.store, err = store.OpenWriter(s.config.Store, s.config.Engine.Key, part); err != nil {
		return nil, err
	}
	if err = sh.resume(); err == nil {
		sh.feed, err = feed.Open(filepath.Join(sh.store.OutboxDir(), "feed"), s.config.Sinks, sh.log)
	}
	if err != nil {
		return nil, errors.Join(err, sh.store.Close())
	}
	sh.observe(false)
	return sh, nil
}

// run analyses until the context ends, and closes the shard.
func (s *shard) run(ctx context.Context, sources []source.Source) error {
	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	in := &intake{shard: s, ctx: reading, arrivals: make(chan arrival, maxBacklogReads)}
	err := in.start(sources)
	if err == nil {
		s.log.Info("watching", "store", s.config.Store, "streams", len(s.readers.byName), "events_so_far", s.engine.Stats().Events)
		err = s.loop(ctx, in)
	}
	stopReading()
	if err == nil {
		err = s.checkpoint(ctx)
	} else if s.publishing != nil {
		// The checkpoint before stands, and the next start replays from it.
		_ = s.finishPublishing()
	}
	in.running.Wait()
	s.observe(false)
	s.report("stopped")

	delivering, giveUp := context.WithTimeout(context.WithoutCancel(ctx), deliveryWait)
	defer giveUp()
	return errors.Join(err, s.feed.Close(delivering), s.store.Close())
}

func (s *shard) loop(ctx context.Context, in *intake) error {
	// A write that keeps failing must end with the loop.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tick := time.NewTimer(0)
	defer tick.Stop()
	var stopping time.Time
	for {
		var err error
		select {
		case a := <-in.arrivals:
			s.advanceClock()
			err = in.take(ctx, a)
		case err = <-s.publishing:
			s.publishing = nil
		case <-tick.C:
		}
		s.advanceClock()
		for waiting := len(in.arrivals); waiting > 0 && err == nil; waiting-- {
			err = in.take(ctx, <-in.arrivals)
		}
		if err != nil {
			return err
		}
		if err := s.turn(ctx); err != nil {
			return err
		}

		if ctx.Err() != nil {
			stopping = cmp.Or(stopping, s.ticked)
			waited := time.Since(stopping)
			if waited >= s.lastWait || waited >= idleTick && s.hold.count == 0 && s.spans.earliest.IsZero() && !s.readers.behind() {
				return nil
			}
		}
		switch {
		case s.busy:
			tick.Reset(0)
		case s.hold.count > 0:
			tick.Reset(busyTick)
		default:
			tick.Reset(idleTick)
		}
	}
}

func (s *shard) advanceClock() {
	now := time.Now()
	gap := now.Sub(s.ticked)
	s.Clock, s.ticked, s.stalled = s.Clock+min(gap, longestTick), now, s.stalled || gap > longestTick
}

// turn does all that is due.
func (s *shard) turn(ctx context.Context) error {
	if s.stalled && s.admit != nil {
		// The shard may have moved meanwhile, and only the store would notice: the outbox has no fence.
		if err := s.store.Publish(trace.Batch{}); errors.Is(err, store.ErrFenced) {
			return err
		}
		s.stalled = false
	}
	if latest := s.rules.Load(); latest != s.applied {
		s.engine.Reconfigure(latest.engine.Policy, latest.engine.Analyzers)
		s.applied = latest
	}
	// Reading goes on beside the analysis, but does not run away from it.
	if room := s.hold.gatedBytes() < s.memory/readAheadShare; room || !s.busy {
		s.readers.giveTurns(room, s.hold.budget)
	}
	before := s.hold.bytes
	events := s.hold.release(s.Clock, s.gate(), turnBytes)
	s.busy = before-s.hold.bytes >= turnBytes
	if err := s.analyse(ctx, events, before-s.hold.bytes); err != nil {
		return err
	}
	if err := cmp.Or(s.flushSpans(ctx), s.listenForSilence(ctx)); err != nil {
		return err
	}
	if s.ticked.Sub(s.status.Load().at) >= idleTick {
		s.observe(true)
	}
	return s.keep(ctx)
}

// gate tells which times no stream with a backlog can still come before.
func (s *shard) gate() func(time.Time) bool {
	earliest, closed := s.readers.gate()
	if spans := s.spans.gate(s.Clock, s.config.Lateness); !spans.IsZero() && (!closed || spans.Before(earliest)) {
		earliest, closed = spans, true
	}
	// In dense traffic the lateness may be more than fits, and is the first to give.
	if s.hold.gatedBytes() < s.memory/latenessShare {
		earliest = earliest.Add(-s.config.Lateness)
	}
	return func(at time.Time) bool {
		if !closed || at.IsZero() || at.Before(earliest) {
			return true
		}
		if s.hold.gatedBytes() > s.memory/gatedShare {
			s.tally.hurried++
			return true
		}
		return false
	}
}

func (s *shard) analyse(ctx context.Context, events []*trace.Event, bytes int) error {
	if len(events) == 0 {
		return nil
	}
	s.engine.Apply(s.engine.Prepare(events))
	return s.handOn(ctx, bytes)
}

// listenForSilence gives the engine the wall-clock time, unless a silence could be our own.
func (s *shard) listenForSilence(ctx context.Context) error {
	if s.Clock-s.listened < listenEvery || s.readers.behind() || s.status.Load().failing > 0 {
		return nil
	}
	s.listened = s.Clock
	s.engine.Tick(s.now())
	return s.handOn(ctx, 0)
}

// handOn takes what the engine has learned from that many bytes of events.
// Findings go to the outbox at once, and the rest gathers for the store.
func (s *shard) handOn(ctx context.Context, bytes int) error {
	batch := s.engine.Publish()
	s.gathered.add(batch, bytes)
	s.changed = s.changed || !s.gathered.empty()
	s.metrics.countFindings(batch.Findings)
	return s.insist(ctx, "write the outbox", func() error { return s.feed.Publish(batch.Findings) })
}

// keep publishes and checkpoints when they are due. It waits for a store that
// is failing or cannot keep up, which is what pauses reading.
func (s *shard) keep(ctx context.Context) error {
	if s.changed && s.ticked.After(s.nextCheckpoint) {
		return s.checkpoint(ctx)
	}
	full := s.gathered.bytes >= s.memory/gatheredShare
	if full || s.stuck.Load() > 0 {
		if err := s.finishPublishing(); err != nil {
			return err
		}
	}
	// An idle store is still tidied now and then, for retention.
	since := s.ticked.Sub(s.published)
	if s.publishing == nil && (full || since >= publishEvery && !s.gathered.empty() || since >= time.Minute) {
		s.startPublishing(ctx)
	}
	return nil
}

// assembled holds the events that the assembler has completed.
func (s *shard) assembled(ctx context.Context, events []*trace.Event) error {
	for _, e := range events {
		if s.admit != nil {
			if err := s.admit(ctx, e.Tenant); err != nil {
				return err
			}
		}
		s.hold.add(e, s.Clock)
	}
	return nil
}

func (s *shard) engineConfig() engine.Config {
	config := s.applied.engine
	config.Key, config.MaxMemory, config.Live, config.Records = s.config.Engine.Key, s.memory, true, true
	return config
}
