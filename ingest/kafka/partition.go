package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"tracewatch/ingest/source"
	"tracewatch/trace"
)

// A broker holds a fetch for this long when it has nothing new.
const fetchWait = 500 * time.Millisecond

// partition is a source.Stream. It speaks the fetch protocol itself, as the
// library's Reader delivers aborted messages and transaction markers, hides
// errors and cannot say when it has caught up.
type partition struct {
	cluster  *Cluster
	topic    string
	number   int
	offset   int64
	caughtUp bool
	// end, unless it is 0, is the first offset that is not wanted.
	end int64
	// The latest chunk lies in these.
	messages []source.Message
	values   []byte
}

func (c *Cluster) stream(topic string, number int, cursors map[string]source.Cursor) *partition {
	p := &partition{cluster: c, topic: topic, number: number}
	p.offset = cursors[p.Name()].Offset
	return p
}

func (p *partition) Name() string { return p.topic + "/" + strconv.Itoa(p.number) }

func (p *partition) Read(ctx context.Context, maxBytes int) (source.Chunk, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	fetched, err := p.fetch(ctx, maxBytes)
	if errors.Is(err, kafkago.OffsetOutOfRange) {
		return p.restart(ctx)
	}
	if err != nil {
		p.caughtUp = false
		return source.Chunk{}, p.cluster.explain(err)
	}
	// One huge message must not stay in memory for good.
	if p.values = p.values[:0]; cap(p.values) > 4*maxBytes {
		p.messages, p.values = nil, nil
	}
	chunk := source.Chunk{Messages: p.messages[:0], Cursor: source.Cursor{Offset: p.offset}}
	if batches, ok := fetched.RecordSet.Records.(*protocol.RecordStream); ok {
		if err := p.unpack(&chunk, batches.Records, fetched.AbortedTransactions); err != nil {
			return source.Chunk{}, p.cluster.explain(err)
		}
		// Compaction can leave a batch whose last offsets hold nothing.
		chunk.Cursor.Offset = max(chunk.Cursor.Offset, p.offset+1)
	}
	p.offset, p.messages = chunk.Cursor.Offset, chunk.Messages
	chunk.Lag = max(0, fetched.LastStableOffset-p.offset)
	p.caughtUp = chunk.Lag == 0
	return chunk, nil
}

func (p *partition) fetch(ctx context.Context, maxBytes int) (*fetch.ResponsePartition, error) {
	request := &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, MaxBytes: int32(maxBytes), IsolationLevel: int8(kafkago.ReadCommitted),
		Topics: []fetch.RequestTopic{{Topic: p.topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(p.number), FetchOffset: p.offset, PartitionMaxBytes: int32(maxBytes), CurrentLeaderEpoch: -1, LogStartOffset: -1,
		}}}},
	}
	if p.caughtUp {
		request.MinBytes, request.MaxWaitTime = 1, int32(fetchWait.Milliseconds())
	}
	message, err := p.cluster.transport.RoundTrip(ctx, p.cluster.client.Addr, request)
	if err != nil {
		return nil, err
	}
	response := message.(*fetch.Response)
	if response.ErrorCode != 0 {
		return nil, kafkago.Error(response.ErrorCode)
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, protocol.ErrNoPartition
	}
	fetched := &response.Topics[0].Partitions[0]
	if fetched.ErrorCode != 0 {
		return nil, kafkago.Error(fetched.ErrorCode)
	}
	return fetched, nil
}

// restart moves to the oldest message, and reports what that loses or repeats.
func (p *partition) restart(ctx context.Context) (source.Chunk, error) {
	first, end, err := p.cluster.bounds(ctx, p.topic, p.number)
	if err != nil {
		return source.Chunk{}, err
	}
	chunk := source.Chunk{Cursor: source.Cursor{Offset: first}, Lag: end - first}
	gap := source.Message{Origin: trace.KafkaOrigin(p.topic, p.number, p.offset)}
	switch {
	case p.offset == 0:
	case p.offset < first:
		gap.Err = fmt.Errorf("the broker deleted %d messages before they were read", first-p.offset)
	default:
		gap.Err = errors.New("the partition was cut short or made anew, and is read again from its start")
	}
	if gap.Err != nil {
		chunk.Messages = append(chunk.Messages, gap)
	}
	p.offset, p.caughtUp = first, false
	return chunk, nil
}

// unpack adds the committed messages from the chunk's cursor on, and moves the cursor.
func (p *partition) unpack(chunk *source.Chunk, batches []protocol.RecordReader, aborted []fetch.ResponseTransaction) error {
	// The offset of each producer's latest marker, which ended the transactions that began before it.
	ended := map[int64]int64{}
	for _, batch := range batches {
		skip := ""
		switch b := batch.(type) {
		case *protocol.ControlBatch:
			skip, ended[b.ProducerID] = "transaction markers", b.BaseOffset
		case *protocol.RecordBatch:
			for _, t := range aborted {
				if b.Attributes.Transactional() && t.ProducerID == b.ProducerID && ended[b.ProducerID] <= t.FirstOffset && t.FirstOffset <= b.BaseOffset {
					skip = "messages of aborted transactions"
				}
			}
		}
		for {
			record, err := batch.ReadRecord()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				err = p.take(chunk, record, skip)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partition) take(chunk *source.Chunk, record *protocol.Record, skip string) error {
	for _, pages := range []protocol.Bytes{record.Key, record.Value} {
		if pages != nil {
			defer pages.Close()
		}
	}
	if record.Offset < chunk.Cursor.Offset || p.end > 0 && record.Offset >= p.end {
		return nil
	}
	chunk.Cursor.Offset = record.Offset + 1
	message := source.Message{Origin: trace.KafkaOrigin(p.topic, p.number, record.Offset)}
	switch {
	case skip != "":
		chunk.Skip(skip)
		return nil
	case record.Value == nil || record.Value.Len() == 0:
		chunk.Skip("empty messages")
		return nil
	case record.Value.Len() > source.MaxMessageBytes:
		message.Err = source.ErrTooLarge
	default:
		start, end := len(p.values), len(p.values)+record.Value.Len()
		p.values = slices.Grow(p.values, end-start)[:end]
		message.Value = p.values[start:end:end]
		if _, err := io.ReadFull(record.Value, message.Value); err != nil {
			return err
		}
	}
	if len(record.Headers) > 0 {
		message.Headers = make(map[string]string, len(record.Headers))
		for _, header := range record.Headers {
			message.Headers[header.Key] = string(header.Value)
		}
	}
	chunk.Messages = append(chunk.Messages, message)
	return nil
}
