package watch

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"time"

	"tracewatch/ingest"
	"tracewatch/ingest/source"
	"tracewatch/internal/engine"
	"tracewatch/trace"
)

const (
	// Analysis stands still for a checkpoint. They are spaced to keep that under
	// one part in so many of the time, but never more than maxStretch times the usual.
	checkpointShare = 200
	maxStretch      = 10
)

// state is what a checkpoint holds, before the held events and the engine.
type state struct {
	// Clock counts the time for which the shard has run.
	Clock     time.Duration
	Positions map[string]position
	Assembler ingest.Assembler
}

type position struct {
	Cursor source.Cursor
	// Known says that the stream has had a record of a known format.
	Known bool
}

// checkpoint saves all that was read, whether analysed or still held. The store
// and the outbox come first, as a restart will not make their rows again.
func (s *shard) checkpoint(ctx context.Context) error {
	start := time.Now()
	if err := s.finishPublishing(); err != nil {
		return err
	}
	if err := s.publish(ctx, s.takeGathered()); err != nil {
		return err
	}
	// Even the positions are encrypted, as they name files.
	if err := s.insist(ctx, "write a checkpoint", func() error { return s.store.Checkpoint(s.save) }); err != nil {
		return err
	}
	for name, r := range s.readers.byName {
		if at, read := s.Positions[name]; read {
			if keeper, ok := r.Stream.(source.Keeper); ok {
				if err := keeper.Checkpointed(at.Cursor); err != nil && ctx.Err() == nil {
					s.complain("cannot tell a source of the checkpoint", "stream", name, "error", err)
				}
			}
		}
	}
	took, every := time.Since(start), s.config.CheckpointEvery
	s.changed, s.checkpointed = false, time.Now()
	s.nextCheckpoint = s.checkpointed.Add(min(max(every, checkpointShare*took), maxStretch*every))
	s.log.Debug("checkpoint", "took", took)
	return nil
}

func (s *shard) save(w io.Writer) error {
	out, held := gob.NewEncoder(w), s.hold.events()
	if err := out.Encode(&s.state); err != nil {
		return err
	}
	if err := out.Encode(len(held)); err != nil {
		return err
	}
	// As JSON, because gob would turn "private": false into no label at all.
	var text []byte
	for _, e := range held {
		text = e.AppendJSON(text[:0])
		if err := out.Encode(text); err != nil {
			return err
		}
	}
	return s.engine.Snapshot(w)
}

func (s *shard) resume() error {
	s.engine, s.Positions = engine.New(s.engineConfig()), map[string]position{}
	if err := s.store.Resume(s.load); err != nil {
		return fmt.Errorf("cannot go on from the checkpoint in %s: %w", s.config.Store, err)
	}
	s.Assembler.Tenant, s.Assembler.MaxBytes = s.config.Reading.Tenant, s.memory/assemblerShare
	s.spans.earliest, s.spans.backlogged = s.Assembler.Earliest(), s.Clock
	return nil
}

func (s *shard) load(r io.Reader) (err error) {
	// With a buffer of its own, one decoder would take the next one's bytes.
	buffered := bufio.NewReader(r)
	in, held := gob.NewDecoder(buffered), 0
	if err := in.Decode(&s.state); err != nil {
		return err
	}
	if err := in.Decode(&held); err != nil {
		return err
	}
	for range held {
		var text []byte
		if err := in.Decode(&text); err != nil {
			return err
		}
		e := &trace.Event{}
		if err := e.UnmarshalJSON(text); err != nil {
			return err
		}
		s.hold.add(e, s.Clock)
	}
	s.engine, err = engine.Restore(s.engineConfig(), buffered)
	return err
}
