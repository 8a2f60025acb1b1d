package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"

	"tracewatch/internal/store"
	"tracewatch/trace"
)

// A dead letter takes about this much memory.
const letterBytes = 400

// publication is what has gathered for the store since it was last written.
type publication struct {
	trace.Batch
	letters []store.DeadLetter
	bytes   int
	// The rows that are in the batch, so that a later one replaces an earlier.
	findings map[string]int
	runs     map[[2]string]int
	secrets  map[[2]string]int
}

func newPublication() *publication {
	return &publication{findings: map[string]int{}, runs: map[[2]string]int{}, secrets: map[[2]string]int{}}
}

func (p *publication) empty() bool { return p.bytes == 0 && len(p.Findings) == 0 }

func (p *publication) reject(letter store.DeadLetter) {
	p.letters, p.bytes = append(p.letters, letter), p.bytes+letterBytes
}

func (p *publication) add(batch trace.Batch, bytes int) {
	p.bytes += bytes
	p.Records, p.Redactions = append(p.Records, batch.Records...), append(p.Redactions, batch.Redactions...)
	p.Findings = replace(p.Findings, p.findings, batch.Findings, func(f *trace.Finding) string { return f.ID })
	p.Runs = replace(p.Runs, p.runs, batch.Runs, func(r *trace.Run) [2]string { return [2]string{r.Tenant, r.RunID} })
	p.Secrets = replace(p.Secrets, p.secrets, batch.Secrets, func(s *trace.Secret) [2]string { return [2]string{s.Tenant, s.Fingerprint} })
}

func replace[T any, K comparable](rows []T, places map[K]int, newer []T, key func(*T) K) []T {
	rows = slices.Grow(rows, len(newer))
	for i := range newer {
		if place, known := places[key(&newer[i])]; known {
			rows[place] = newer[i]
		} else {
			places[key(&newer[i])] = len(rows)
			rows = append(rows, newer[i])
		}
	}
	return rows
}

// startPublishing writes what has gathered to the store, beside the analysis.
// No other publication may be under way.
func (s *shard) startPublishing(ctx context.Context) {
	p, done := s.takeGathered(), make(chan error, 1)
	s.publishing = done
	go func() {
		err := s.publish(ctx, p)
		if err == nil {
			// Tidying is tried again next time, and must not stop the analysis.
			if err := s.store.Tidy(s.config.Retention); err != nil {
				s.complain("cannot compact the store or apply retention", "error", err)
			}
		}
		done <- err
	}()
}

func (s *shard) takeGathered() *publication {
	p := s.gathered
	s.gathered, s.published = newPublication(), time.Now()
	// The publication before this one is over, so its room is free.
	s.gathered.Records, s.spareRecords = s.spareRecords[:0], p.Records
	return p
}

func (s *shard) publish(ctx context.Context, p *publication) error {
	if p.empty() {
		return nil
	}
	defer clear(p.Records)
	return s.insist(ctx, "write the store", func() error { return errors.Join(s.store.Publish(p.Batch), s.store.Reject(p.letters)) })
}

func (s *shard) finishPublishing() error {
	if s.publishing == nil {
		return nil
	}
	defer func() { s.publishing = nil }()
	return <-s.publishing
}

// insist repeats a write until it works, as after a full disk, and pauses
// reading meanwhile. Once the context has ended it tries just once.
func (s *shard) insist(ctx context.Context, job string, write func() error) error {
	err := write()
	if err == nil || errors.Is(err, store.ErrFenced) {
		return err
	}
	s.log.Error("paused: cannot "+job+"; nothing is lost, and reading goes on when it works again", "error", err)
	s.stuck.Add(1)
	defer s.stuck.Add(-1)
	_, gaveUp := backoff.Retry(ctx, func() (struct{}, error) {
		if err = write(); errors.Is(err, store.ErrFenced) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(patience()), backoff.WithMaxElapsedTime(0))
	if gaveUp == nil {
		s.log.Info("resumed: can " + job + " again")
	}
	return err
}

func patience() *backoff.ExponentialBackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 5*time.Second
	return pauses
}
