package watch

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"tracewatch/ingest"
	"tracewatch/ingest/format"
	"tracewatch/ingest/source"
	"tracewatch/internal/store"
)

// A file that may be no trace has this many of its errors kept, in case it is one.
const maxUnsureLetters = 20

// intake reads and parses each stream of a shard in a goroutine of its own.
type intake struct {
	*shard
	ctx      context.Context
	arrivals chan arrival
	running  sync.WaitGroup
}

// arrival is new streams, or else what one read gave.
type arrival struct {
	streams []source.Stream

	from  *reader
	err   error
	chunk source.Chunk
	// records are those of a known format, and letters those that could not be read.
	records []ingest.Parsed
	letters []store.DeadLetter
	unknown int
	// earliest is the least time in the records.
	earliest time.Time
}

// start has every stream that exists registered before any is read.
func (in *intake) start(sources []source.Source) error {
	cursors := map[string]source.Cursor{}
	for name, p := range in.Positions {
		cursors[name] = p.Cursor
	}
	for _, from := range sources {
		streams, err := from.Streams(in.ctx, cursors)
		if errors.Is(err, source.ErrBroken) {
			return err
		}
		in.add(streams)
		in.running.Go(func() { in.discover(from, cursors) })
	}
	return nil
}

func (in *intake) discover(from source.Source, cursors map[string]source.Cursor) {
	for {
		streams, err := from.Streams(in.ctx, cursors)
		if in.ctx.Err() != nil {
			return
		}
		if err != nil {
			in.complain("cannot look for new streams everywhere", "error", err)
		}
		if len(streams) > 0 {
			in.send(arrival{streams: streams})
		}
	}
}

func (in *intake) add(streams []source.Stream) {
	for _, stream := range streams {
		r := in.readers.add(stream)
		in.running.Go(func() { in.pump(r) })
	}
}

func (in *intake) send(a arrival) {
	select {
	case in.arrivals <- a:
	case <-in.ctx.Done():
	}
}

func (in *intake) pump(r *reader) {
	pauses := patience()
	for {
		size := minChunkBytes
		select {
		case size = <-r.turns:
		case <-in.ctx.Done():
			// One more read lets the stream free what it holds.
		}
		a := arrival{from: r}
		if a.chunk, a.err = r.Read(in.ctx, size); in.ctx.Err() != nil {
			return
		}
		in.parse(&a)
		if in.send(a); errors.Is(a.err, io.EOF) {
			return
		}
		in.pause(pauses, a.err)
	}
}

func (in *intake) pause(pauses backoff.BackOff, after error) {
	if after == nil {
		pauses.Reset()
		return
	}
	select {
	case <-time.After(pauses.NextBackOff()):
	case <-in.ctx.Done():
	}
}

func (in *intake) parse(a *arrival) {
	parser := in.rules.Load().parser
	a.records = make([]ingest.Parsed, 0, len(a.chunk.Messages))
	for _, m := range a.chunk.Messages {
		record := ingest.Record{Data: m.Value, Origin: m.Origin, Path: m.Path, Line: m.Line, Headers: m.Headers}
		parsed, err := ingest.Parsed{}, m.Err
		if err == nil {
			parsed, err = parser.Parse(record)
		}
		if err != nil {
			origin := record.At(0)
			a.letters = append(a.letters, store.DeadLetter{Origin: origin, Cause: strings.TrimPrefix(err.Error(), string(origin)+": ")})
		}
		if parsed.Known {
			a.records, a.earliest = append(a.records, parsed), format.Earlier(a.earliest, parsed.Time())
		} else {
			a.unknown += parsed.Skipped[format.UnknownRecords]
		}
	}
	a.chunk.Messages = nil
}

// take runs in the shard's loop. A stream's position moves together with the
// events that it gave, which is what makes any checkpoint consistent.
func (in *intake) take(ctx context.Context, a arrival) error {
	r := a.from
	switch {
	case r == nil:
		in.add(a.streams)
		return nil
	case errors.Is(a.err, io.EOF):
		if in.readers.remove(r) {
			delete(in.Positions, r.Name())
			delete(in.Assembler.Streams, r.Name())
		}
		return nil
	case a.err != nil:
		in.complain("cannot read a stream; trying again", "stream", r.Name(), "error", a.err)
		in.readers.failed(r)
		return nil
	}
	name := r.Name()
	before := in.Positions[name]
	if a.chunk.Anew {
		delete(in.Assembler.Streams, name)
	}
	at := position{a.chunk.Cursor, before.Known && !a.chunk.Anew || len(a.records) > 0}
	in.Positions[name], in.changed = at, in.changed || at != before
	in.readers.delivered(r, a.chunk.Lag, a.earliest)
	in.account(a, at.Known)
	for _, parsed := range a.records {
		if len(parsed.Spans) > 0 {
			in.spans.earliest = format.Earlier(in.spans.earliest, parsed.Time())
		}
		if err := in.assembled(ctx, in.Assembler.Add(name, parsed, in.now())); err != nil {
			return err
		}
	}
	return nil
}

// account counts what a chunk left out. A file that lay in a folder is no
// trace, and so no cause for complaint, until one of its records is known.
func (in *intake) account(a arrival, known bool) {
	r := a.from
	in.skip(a.chunk.Skipped)
	if !known && a.chunk.Found {
		if !r.doubted && a.unknown+len(a.letters) > 0 {
			r.doubted = true
			in.skip(map[string]int{ingest.NoTraces: 1})
		}
		r.unsure = append(r.unsure, a.letters[:min(len(a.letters), maxUnsureLetters-len(r.unsure))]...)
		return
	}
	in.skip(map[string]int{format.UnknownRecords: a.unknown})
	if !known && a.unknown > 0 {
		in.complain("no record so far has a known shape; name the format with --input-format, or give --map", "stream", r.Name())
	}
	for _, letter := range append(r.unsure, a.letters...) {
		in.tally.rejected++
		in.complain("cannot read a record; the store keeps its position", "origin", letter.Origin, "cause", letter.Cause)
		in.gathered.reject(letter)
	}
	r.unsure = nil
}
