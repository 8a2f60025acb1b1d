package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"tracewatch/ingest/source"
)

// Group names a consumer group and what it reads.
type Group struct {
	Name   string
	Topics []string
	// Session is how long a member may be silent before its partitions move.
	Session time.Duration
}

// Members have this long to save their state when partitions move.
const rebalanceTimeout = 2 * time.Minute

// Share is one partition number of every topic of a group, for one generation.
// Topics that are keyed alike hold a tenant under the same number.
type Share struct {
	Partition  int
	Generation int
	cluster    *Cluster
	topics     []string
	generation *kafkago.Generation
}

// Join takes part in a group until the context ends or work fails. Work gets
// this member's shares in each generation, and must return soon after its
// context ends; the partitions do not move until it has.
func (c *Cluster) Join(ctx context.Context, group Group, log *slog.Logger, work func(context.Context, []*Share) error) error {
	if err := c.checkAlike(ctx, group.Topics); err != nil {
		return err
	}
	member, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		// The first topic's assignment stands for all, which keeps them together.
		ID: group.Name, Topics: group.Topics[:1], Brokers: c.settings.Brokers, WatchPartitionChanges: true,
		Dialer:         &kafkago.Dialer{ClientID: clientID, Timeout: connectTimeout, TLS: c.settings.TLS, SASLMechanism: c.settings.SASL},
		SessionTimeout: group.Session, HeartbeatInterval: group.Session / 20, JoinGroupBackoff: group.Session / 10, RebalanceTimeout: rebalanceTimeout,
	})
	if err != nil {
		return c.explain(err)
	}
	defer member.Close()
	for {
		generation, err := member.Next(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, kafkago.GroupAuthorizationFailed), errors.Is(err, kafkago.InvalidSessionTimeout), errors.Is(err, kafkago.InconsistentGroupProtocol):
			return c.explain(fmt.Errorf("group %q: %w", group.Name, err))
		case errors.Is(err, kafkago.RebalanceInProgress):
		case err != nil:
			log.Warn("cannot join the group; trying again", "group", group.Name, "error", c.explain(err))
		default:
			if err := c.serve(ctx, group, generation, work); err != nil {
				return err
			}
		}
	}
}

func (c *Cluster) serve(ctx context.Context, group Group, generation *kafkago.Generation, work func(context.Context, []*Share) error) error {
	var shares []*Share
	for _, assigned := range generation.Assignments[group.Topics[0]] {
		shares = append(shares, &Share{Partition: assigned.ID, Generation: int(generation.ID), cluster: c, topics: group.Topics, generation: generation})
	}
	done := make(chan error)
	generation.Start(func(lasts context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(lasts, cancel)()
		done <- work(ctx, shares)
	})
	return <-done
}

func (c *Cluster) checkAlike(ctx context.Context, topics []string) error {
	var first int
	for i, topic := range topics {
		count, err := c.partitions(ctx, topic)
		if err != nil {
			return err
		}
		if i == 0 {
			first = count
		} else if count != first {
			return fmt.Errorf("a group needs topics with equally many partitions, but %q has %d and %q has %d", topics[0], first, topic, count)
		}
	}
	return nil
}

// Source reads the share's partitions.
func (s *Share) Source() source.Source {
	return source.Fixed(func(cursors map[string]source.Cursor) (streams []source.Stream, _ error) {
		for _, topic := range s.topics {
			streams = append(streams, committing{s.cluster.stream(topic, s.Partition, cursors), s.generation})
		}
		return streams, nil
	})
}

// committing tells the group how far a partition is checkpointed, for tools
// that show lag. The commits are never read back.
type committing struct {
	*partition
	generation *kafkago.Generation
}

func (c committing) Checkpointed(cursor source.Cursor) error {
	err := c.generation.CommitOffsets(map[string]map[int]int64{c.topic: {c.number: cursor.Offset}})
	if errors.Is(err, kafkago.RebalanceInProgress) {
		return nil
	}
	return err
}
