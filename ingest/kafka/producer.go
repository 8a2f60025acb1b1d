package kafka

import (
	"cmp"
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// ErrTooLarge is the one error of Send that trying again cannot mend.
var ErrTooLarge = errors.New("the message is too large for the topic")

// A broker takes batches of 1 MB by default.
const maxBatchBytes = 1_000_000

// Producer writes to one topic. It connects on first use, so a broker that is
// down is an error of Send.
type Producer struct {
	cluster *Cluster
	writer  *kafkago.Writer
}

// NewProducer returns a producer for kafka://BROKERS/TOPIC[?OPTIONS].
func NewProducer(url string) (*Producer, error) {
	settings, topics, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	if len(topics) > 1 {
		return nil, errors.New("kafka: a sink takes one topic")
	}
	cluster := newCluster(settings, topics)
	// The library's defaults wait for no acknowledgement, linger for a second
	// and ignore keys.
	return &Producer{cluster, &kafkago.Writer{
		Addr: cluster.client.Addr, Transport: cluster.transport, Topic: topics[0],
		RequiredAcks: kafkago.RequireAll, BatchTimeout: time.Millisecond, Balancer: kafkago.Murmur2Balancer{},
		BatchBytes: maxBatchBytes, Compression: kafkago.Snappy, MaxAttempts: 1,
	}}, nil
}

// Send returns once every replica in sync holds the messages. Keys and values go in pairs.
func (p *Producer) Send(ctx context.Context, keys, values [][]byte) error {
	messages := make([]kafkago.Message, len(values))
	for i := range messages {
		messages[i] = kafkago.Message{Key: keys[i], Value: values[i]}
	}
	err := p.writer.WriteMessages(ctx, messages...)
	if each, ok := errors.AsType[kafkago.WriteErrors](err); ok {
		err = cmp.Or(each...)
	}
	if _, ours := errors.AsType[kafkago.MessageTooLargeError](err); ours || errors.Is(err, kafkago.MessageSizeTooLarge) {
		return ErrTooLarge
	}
	if err != nil {
		return p.cluster.explain(err)
	}
	return nil
}

// Close drops the connections.
func (p *Producer) Close() error {
	defer p.cluster.Close()
	return p.writer.Close()
}
