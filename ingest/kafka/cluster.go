package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

const (
	clientID       = "tracewatch"
	requestTimeout = 30 * time.Second
	connectTimeout = 10 * time.Second
)

// Cluster is a connection to the brokers.
type Cluster struct {
	settings  Settings
	transport *kafkago.Transport
	client    *kafkago.Client
}

// Connect checks at once that the brokers answer, accept the credentials and
// have the topics. The library would wait in silence.
func Connect(ctx context.Context, settings Settings, topics []string) (*Cluster, error) {
	c := newCluster(settings, topics)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for _, topic := range topics {
		if _, err := c.partitions(ctx, topic); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func newCluster(settings Settings, topics []string) *Cluster {
	transport := &kafkago.Transport{ClientID: clientID, TLS: settings.TLS, SASL: settings.SASL, MetadataTopics: topics}
	return &Cluster{settings, transport, &kafkago.Client{Addr: kafkago.TCP(settings.Brokers...), Transport: transport, Timeout: requestTimeout}}
}

// Close drops the connections.
func (c *Cluster) Close() { c.transport.CloseIdleConnections() }

// partitions counts a topic's partitions, which are numbered from 0.
func (c *Cluster) partitions(ctx context.Context, topic string) (int, error) {
	metadata, err := c.client.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return 0, c.explain(err)
	}
	found := metadata.Topics[0]
	if errors.Is(found.Error, kafkago.UnknownTopicOrPartition) {
		return 0, c.explain(fmt.Errorf("there is no topic %q", topic))
	}
	if found.Error != nil {
		return 0, c.explain(fmt.Errorf("topic %q: %w", topic, found.Error))
	}
	return len(found.Partitions), nil
}

// bounds returns the first offset of a partition, and the one after its last committed message.
func (c *Cluster) bounds(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	response, err := c.client.ListOffsets(ctx, &kafkago.ListOffsetsRequest{
		Topics:         map[string][]kafkago.OffsetRequest{topic: {kafkago.FirstOffsetOf(partition), kafkago.LastOffsetOf(partition)}},
		IsolationLevel: kafkago.ReadCommitted,
	})
	if err != nil {
		return 0, 0, c.explain(err)
	}
	found := response.Topics[topic][0]
	if found.Error != nil {
		return 0, 0, c.explain(found.Error)
	}
	return found.FirstOffset, found.LastOffset, nil
}

func (c *Cluster) explain(err error) error {
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case errors.Is(err, kafkago.SASLAuthenticationFailed):
		err = errors.New("the broker refused the user name or password")
	case hungUp && c.settings.SASL != nil:
		err = fmt.Errorf("the broker hung up; check the user name and password, and the tls and sasl options: %w", err)
	case hungUp:
		err = fmt.Errorf("the broker hung up; check whether it needs the tls or sasl option: %w", err)
	}
	return fmt.Errorf("kafka %s: %w", strings.Join(c.settings.Brokers, ","), err)
}
