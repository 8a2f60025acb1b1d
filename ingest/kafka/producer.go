package kafka

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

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
	// The library's defaults wait for no acknowledgement, linger for a second,
	// ignore keys and refuse messages over 1 MiB.
	return &Producer{cluster, &kafkago.Writer{
		Addr: cluster.client.Addr, Transport: cluster.transport, Topic: topics[0],
		RequiredAcks: kafkago.RequireAll, BatchTimeout: 5 * time.Millisecond, Balancer: kafkago.Murmur2Balancer{},
		BatchBytes: maxBatchBytes, Compression: kafkago.Snappy, MaxAttempts: 1,
	}}, nil
}

// Send returns once every replica in sync holds the messages. Keys and values go in pairs.
func (p *Producer) Send(ctx context.Context, keys, values [][]byte) error {
	for len(values) > 0 {
		var messages []kafkago.Message
		for size := 0; len(values) > 0 && (size == 0 || size+len(values[0]) <= usualBatchBytes); keys, values = keys[1:], values[1:] {
			messages, size = append(messages, kafkago.Message{Key: keys[0], Value: values[0]}), size+len(values[0])
		}
		if err := p.writer.WriteMessages(ctx, messages...); err != nil {
			return p.cluster.explain(err)
		}
	}
	return nil
}

// Close drops the connections.
func (p *Producer) Close() error {
	defer p.cluster.Close()
	return p.writer.Close()
}

const (
	// A broker takes batches of 1 MB by default. A larger message goes alone,
	// for the broker to judge.
	usualBatchBytes = 900_000
	maxBatchBytes   = 64 << 20
)
