// Package kafkatest gives tests a broker: one in this process, or a real one if
// TRACEWATCH_TEST_KAFKA names it (HOST:PORT, in plain text).
package kafkatest

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is a new topic, written through franz-go as an independent client.
type Topic struct {
	Brokers, Name string
	Client        *kgo.Client
	t             testing.TB
}

// NewTopic makes a topic that lasts as long as the test.
func NewTopic(t testing.TB, partitions int, options ...kgo.Opt) *Topic {
	t.Helper()
	brokers := os.Getenv("TRACEWATCH_TEST_KAFKA")
	if brokers == "" {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(cluster.Close)
		brokers = cluster.ListenAddrs()[0]
	}
	return NewTopicAt(t, brokers, partitions, options...)
}

// NewTopicAt makes a topic on brokers that are already running.
func NewTopicAt(t testing.TB, brokers string, partitions int, options ...kgo.Opt) *Topic {
	t.Helper()
	name := "tracewatch-test-" + rand.Text()[:8]
	defaults := []kgo.Opt{kgo.SeedBrokers(strings.Split(brokers, ",")...), kgo.DefaultProduceTopic(name), kgo.ProducerLinger(0)}
	client, err := kgo.NewClient(append(defaults, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	create := kmsg.NewCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: 1}}
	response, err := create.RequestWith(t.Context(), client)
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &Topic{brokers, name, client, t}
}

// URL names the topic as an input or a sink.
func (topic *Topic) URL() string { return "kafka://" + topic.Brokers + "/" + topic.Name }

// Write returns once the broker holds the records.
func (topic *Topic) Write(records ...*kgo.Record) {
	topic.t.Helper()
	if err := topic.Client.ProduceSync(topic.t.Context(), records...).FirstErr(); err != nil {
		topic.t.Fatal(err)
	}
}
