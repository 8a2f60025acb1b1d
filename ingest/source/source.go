// Package source is what the live sources (Kafka, followed files, OTLP) have in
// common: ordered streams of messages that can be resumed.
package source

import (
	"context"
	"errors"
	"fmt"

	"tracewatch/trace"
)

// MaxMessageBytes is the size of the largest message that is taken from the network.
const MaxMessageBytes = 64 << 20

// ErrTooLarge stands in for a larger message.
var ErrTooLarge = errors.New("the record is larger than 64 MiB")

// ErrBroken marks a source that cannot start.
var ErrBroken = errors.New("cannot read")

// Source is a set of streams that may grow.
type Source interface {
	// Streams returns the streams that it has not returned before, each resumed
	// at its cursor. The first call returns those that exist; later calls wait
	// for new ones, and may return none. Streams may come with an error.
	// Only ErrBroken means that calling again is of no use.
	Streams(ctx context.Context, cursors map[string]Cursor) ([]Stream, error)
}

// Fixed is a source whose streams all exist from the start.
func Fixed(open func(cursors map[string]Cursor) ([]Stream, error)) Source { return &fixed{open: open} }

type fixed struct {
	open   func(map[string]Cursor) ([]Stream, error)
	opened bool
}

func (f *fixed) Streams(ctx context.Context, cursors map[string]Cursor) ([]Stream, error) {
	if f.opened {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	f.opened = true
	streams, err := f.open(cursors)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return streams, nil
}

// Stream is one partition, file or spool.
type Stream interface {
	// Name is the same after a restart.
	Name() string
	// Read returns about maxBytes of what comes next, or a chunk with no messages
	// when it finds that it has caught up. Once it has said so, it may wait for
	// more. It returns io.EOF when the stream is gone for good; after any other
	// error it can be called again. A chunk's messages last until the next call.
	Read(ctx context.Context, maxBytes int) (Chunk, error)
}

// Keeper is a stream that wants to know what will never be asked for again.
type Keeper interface {
	// Checkpointed may overlap with Read.
	Checkpointed(Cursor) error
}

// Chunk is some messages of one stream, in order.
type Chunk struct {
	Messages []Message
	// Cursor is where the next chunk starts.
	Cursor Cursor
	// Lag is what waits behind the chunk: messages, or the bytes of a file.
	Lag int64
	// Skipped counts what was ordinary to leave out, by cause.
	Skipped map[string]int
	// Anew says that the stream has started again with other content.
	Anew bool
	// Found says that the stream merely lay in a folder, so it may well be no trace.
	Found bool
}

// Skip counts one thing that was ordinary to leave out.
func (c *Chunk) Skip(cause string) {
	if c.Skipped == nil {
		c.Skipped = map[string]int{}
	}
	c.Skipped[cause]++
}

// Message is one record, in any format.
type Message struct {
	Value []byte
	// A message has an Origin, or else the Path and Line of a file.
	Origin  trace.Origin
	Path    string
	Line    int64
	Headers map[string]string
	// Err says why there is no value. It never quotes the message.
	Err error
}

// Cursor is a position in a stream. The zero value is its start.
type Cursor struct {
	Offset int64
	// Line counts the lines of a file before Offset, and Mark is a hash of what
	// was read, which shows whether the file is still the same.
	Line int64
	Mark uint64
	// Stamp is the time of change of a file that was read whole.
	Stamp int64
}
