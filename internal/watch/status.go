package watch

import (
	"cmp"
	"maps"
	"time"

	"tracewatch/ingest"
	"tracewatch/ingest/format"
	"tracewatch/internal/engine"
)

const (
	reportEvery = time.Minute
	// The same complaint is logged at most this often. The metrics count on.
	complainEvery = 10 * time.Second
)

// tally counts what a shard has left out since it opened.
type tally struct {
	// hurried counts the events that could not wait for a backlog, for lack of memory.
	rejected, hurried int
	skipped           map[string]int
}

func (s *shard) skip(counts map[string]int) {
	for cause, n := range counts {
		if n == 0 {
			continue
		}
		if s.tally.skipped == nil {
			s.tally.skipped = map[string]int{}
		}
		s.tally.skipped[cause] += n
	}
}

// status is a copy of a shard's counts, for other goroutines.
type status struct {
	at, checkpointed time.Time
	engine           engine.Stats
	tally
	// started says that the sources are open.
	started    bool
	held, late int
	// failing counts the streams that cannot be read.
	failing int
	// lag is in messages by stream, and fileLag in bytes.
	lag     map[string]int
	fileLag int
}

func (s *shard) observe(started bool) {
	now := &status{
		at: s.ticked, checkpointed: s.checkpointed, engine: s.engine.Stats(), tally: s.tally,
		started: started, held: s.hold.count, late: s.hold.late, lag: map[string]int{},
	}
	now.skipped = maps.Clone(now.skipped)
	for name, r := range s.readers.byName {
		if r.isFile() {
			now.fileLag += int(r.lag)
		} else {
			now.lag[name] = int(r.lag)
		}
		if !r.failingSince.IsZero() {
			now.failing++
		}
	}
	s.status.Store(now)
	before := cmp.Or(s.reported, now)
	s.reported = before
	news := now.engine.Events != before.engine.Events || now.rejected != before.rejected || !maps.Equal(now.skipped, before.skipped)
	if news && now.at.Sub(before.at) >= reportEvery {
		s.report("progress")
	}
}

// report logs the account of what was read, so that silence never passes for safety.
func (s *shard) report(message string) {
	before, now := s.reported, s.status.Load()
	s.reported = now
	args := []any{"events", now.engine.Events, "redelivered", now.engine.Redelivered, "held", now.held, "late", now.late, "rejected", now.rejected}
	if len(now.skipped) > 0 {
		args = append(args, "skipped", now.skipped)
	}
	s.log.Info(message, args...)
	if cuts := now.cuts(); !maps.Equal(cuts, before.cuts()) {
		s.log.Warn("some evidence was evicted or cut at a limit", "cut", cuts)
	}
	if now.skipped[format.NoContent] > before.skipped[format.NoContent] {
		s.log.Warn(ingest.CaptureAdvice)
	}
}

// cuts counts, by cause, what limits have cost.
func (s *status) cuts() map[string]int {
	all := maps.Clone(s.engine.Cuts)
	if s.hurried > 0 {
		all["events analysed without waiting for a backlog"] = s.hurried
	}
	return all
}

// complain may be called from any goroutine.
func (s *shard) complain(message string, args ...any) {
	if last, ok := s.complaints.Load(message); !ok || time.Since(last.(time.Time)) >= complainEvery {
		s.complaints.Store(message, time.Now())
		s.log.Warn(message, args...)
	}
}
