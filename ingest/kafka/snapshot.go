package kafka

import (
	"context"
	"iter"

	"github.com/cenkalti/backoff/v7"

	"tracewatch/ingest/source"
	"tracewatch/trace"
)

const (
	spanFetchBytes = 1 << 20
	// Enough tries to outlast a change of leader.
	spanFetchTries = 8
)

// Span is what one partition held when the snapshot was taken.
type Span struct{ start partition }

// Snapshot returns a span for each partition of the topics of a kafka:// URL.
// The connections last until the context ends.
func Snapshot(ctx context.Context, url string) ([]Span, error) {
	settings, topics, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	cluster, err := Connect(ctx, settings, topics)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, cluster.Close)
	streams, err := cluster.Topics(topics).Streams(ctx, nil)
	if err != nil {
		return nil, err
	}
	spans := make([]Span, len(streams))
	for i, stream := range streams {
		span := Span{start: *stream.(*partition)}
		if span.start.offset, span.start.end, err = cluster.bounds(ctx, span.start.topic, span.start.number); err != nil {
			return nil, err
		}
		spans[i] = span
	}
	return spans, nil
}

// Name is TOPIC/PARTITION.
func (s Span) Name() string { return s.start.Name() }

// Messages yields the span's messages in order, from the start each time. An
// error ends them. A value lasts until the next.
func (s Span) Messages(ctx context.Context) iter.Seq2[source.Message, error] {
	return func(yield func(source.Message, error) bool) {
		p := s.start
		for p.offset < p.end {
			chunk, err := backoff.Retry(ctx, func() (source.Chunk, error) { return p.Read(ctx, spanFetchBytes) }, backoff.WithMaxTries(spanFetchTries))
			if err != nil {
				yield(source.Message{Origin: trace.KafkaOrigin(p.topic, p.number, p.offset)}, backoff.LastError(err))
				return
			}
			for _, message := range chunk.Messages {
				if !yield(message, nil) {
					return
				}
			}
			if chunk.Lag == 0 {
				return
			}
		}
	}
}
