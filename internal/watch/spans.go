package watch

import (
	"context"
	"time"
)

const (
	flushEvery = 250 * time.Millisecond
	// A trace is whole when it has been idle for the lateness, but no less than this.
	minSpanWait = 500 * time.Millisecond
	// The rest of a trace may lie deep in another stream's backlog.
	backlogSpanWait = 30 * time.Second
	// The assembler forgets a conversation that has been idle this long.
	assemblerHorizon = 24 * time.Hour
	expireEvery      = time.Hour
)

// spanClock times the spans that wait in the assembler. Its times are on the shard's clock.
type spanClock struct {
	flushed, expired time.Duration
	// caughtUp is when no stream last had a backlog, and is 0 until then.
	// Backlogged is when one had last had a backlog for a second or more.
	caughtUp, backlogged time.Duration
	// earliest is the event time of the earliest span that waits.
	earliest time.Time
}

// gate makes events wait for earlier spans while a backlog is worked off. With
// live traffic it must not, as one long trace would delay every alert.
func (c *spanClock) gate(now, lateness time.Duration) time.Time {
	if now-c.backlogged > max(lateness, minSpanWait)+2*flushEvery {
		return time.Time{}
	}
	return c.earliest
}

func (s *shard) now() time.Time { return time.Unix(0, int64(s.Clock)) }

// flushSpans takes the events of the traces that are whole.
func (s *shard) flushSpans(ctx context.Context) error {
	c, wait := &s.spans, max(s.config.Lateness, minSpanWait)
	if !s.readers.behind() {
		c.caughtUp = s.Clock
	} else if c.caughtUp == 0 || s.Clock-c.caughtUp > time.Second {
		c.backlogged, wait = s.Clock, max(wait, backlogSpanWait)
	}
	if s.Clock-c.flushed < flushEvery {
		return nil
	}
	if s.Clock-c.expired >= expireEvery {
		s.Assembler.Expire(s.now().Add(-assemblerHorizon))
		c.expired = s.Clock
	}
	events := s.Assembler.Flush(s.now(), wait)
	c.flushed, c.earliest = s.Clock, s.Assembler.Earliest()
	s.skip(s.Assembler.Skipped)
	s.Assembler.Skipped = nil
	return s.assembled(ctx, events)
}
