package watch

import (
	"maps"
	"strings"
	"time"

	"tracewatch/ingest"
	"tracewatch/ingest/follow"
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
		if strings.HasPrefix(name, follow.Prefix) {
			now.fileLag += int(r.lag)
		} else {
			now.lag[name] = int(r.lag)
		}
		if !r.failingSince.IsZero() {
			now.failing++
		}
	}
	s.status.Store(now)
	if s.changed && s.ticked.Sub(s.reported) >= reportEvery {
		s.report("progress")
	}
}

// report logs the account of what was read, so that silence never passes for safety.
func (s *shard) report(message string) {
	s.reported = s.ticked
	stats := s.engine.Stats()
	args := []any{"events", stats.Events, "redelivered", stats.Redelivered, "held", s.hold.count, "late", s.hold.late, "rejected", s.tally.rejected}
	if len(s.tally.skipped) > 0 {
		args = append(args, "skipped", s.tally.skipped)
	}
	if cuts := cuts(stats, s.tally); len(cuts) > 0 {
		args = append(args, "cut", cuts)
	}
	s.log.Info(message, args...)
	if s.tally.skipped[format.NoContent] > 0 {
		s.log.Warn(ingest.CaptureAdvice)
	}
}

// cuts counts, by cause, what limits have cost.
func cuts(stats engine.Stats, t tally) map[string]int {
	all := maps.Clone(stats.Cuts)
	if t.hurried > 0 {
		all["events analysed without waiting for a backlog"] = t.hurried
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
