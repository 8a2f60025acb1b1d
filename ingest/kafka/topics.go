package kafka

import (
	"context"
	"time"

	"tracewatch/ingest/source"
)

// Topics are checked for new partitions this often.
const partitionCheckEvery = 5 * time.Second

// Topics is the source of every partition of some topics. It joins no group
// and commits nothing.
func (c *Cluster) Topics(names []string) source.Source {
	return &topics{cluster: c, names: names, known: map[string]int{}}
}

type topics struct {
	cluster *Cluster
	names   []string
	known   map[string]int
	pause   time.Duration
}

func (t *topics) Streams(ctx context.Context, cursors map[string]source.Cursor) ([]source.Stream, error) {
	select {
	case <-time.After(t.pause):
		t.pause = partitionCheckEvery
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var streams []source.Stream
	for _, name := range t.names {
		count, err := t.cluster.partitions(ctx, name)
		if err != nil {
			return streams, err
		}
		for ; t.known[name] < count; t.known[name]++ {
			streams = append(streams, t.cluster.stream(name, t.known[name], cursors))
		}
	}
	return streams, nil
}
