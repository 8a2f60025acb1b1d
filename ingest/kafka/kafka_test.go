package kafka_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tracewatch/ingest/kafka"
	"tracewatch/ingest/kafka/kafkatest"
	"tracewatch/ingest/source"
	st "tracewatch/ingest/source/sourcetest"
)

func open(t *testing.T, topic *kafkatest.Topic, offset int64) source.Stream {
	cluster := st.Must(kafka.Connect(t.Context(), st.Must(kafka.ParseBrokers(topic.Brokers)), []string{topic.Name}))
	t.Cleanup(cluster.Close)
	return st.Must(cluster.Topics([]string{topic.Name}).Streams(t.Context(), map[string]source.Cursor{topic.Name + "/0": {Offset: offset}}))[0]
}

func write(topic *kafkatest.Topic, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	topic.Write(records...)
}

func expect(t *testing.T, messages []source.Message, want ...string) {
	t.Helper()
	if got := st.Values(messages); !slices.Equal(got, want) {
		t.Errorf("got %.60q, want %.60q", got, want)
	}
}

func TestEveryCodecFromTheMiddleOfABatch(t *testing.T) {
	values := []string{strings.Repeat("a", 999), strings.Repeat("b", 999), strings.Repeat("c", 200_000)}
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		topic := kafkatest.NewTopic(t, 1, kgo.ProducerBatchCompression(codec))
		write(topic, values...)
		expect(t, st.Drain(t, open(t, topic, 1)).Messages, values[1:]...)
	}
}

func TestOnlyCommittedMessagesAreRead(t *testing.T) {
	topic := kafkatest.NewTopic(t, 1, kgo.TransactionalID(fmt.Sprint("tracewatch-test-", rand.Int())))
	for _, value := range []string{"aborted", "first", "aborted", "second"} {
		if err := topic.Client.BeginTransaction(); err != nil {
			t.Fatal(err)
		}
		write(topic, value)
		if err := topic.Client.EndTransaction(t.Context(), value != "aborted"); err != nil {
			t.Fatal(err)
		}
	}
	var chunk source.Chunk
	for chunk.Cursor.Offset < 7 { // A real broker writes its markers a moment later.
		chunk = st.Drain(t, open(t, topic, 0))
	}
	expect(t, chunk.Messages, "first", "second")
	if chunk.Skipped["messages of aborted transactions"] != 2 {
		t.Errorf("skipped %v", chunk.Skipped)
	}
}

func TestOffsetsThatAreGoneAreReported(t *testing.T) {
	topic := kafkatest.NewTopic(t, 1)
	write(topic, "a", "b", "c", "d")
	expire := kmsg.NewDeleteRecordsRequest()
	expire.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 3}}}}
	st.Must(expire.RequestWith(t.Context(), topic.Client))

	expect(t, st.Drain(t, open(t, topic, 0)).Messages, "d")
	expect(t, st.Drain(t, open(t, topic, 1)).Messages, "the broker deleted 2 messages before they were read", "d")
	expect(t, st.Drain(t, open(t, topic, 99)).Messages, "the partition was cut short or made anew, and is read again from its start", "d")
}

func TestASnapshotEndsWhereTheTopicDid(t *testing.T) {
	topic := kafkatest.NewTopic(t, 2, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	topic.Write(&kgo.Record{Value: []byte("old"), Headers: []kgo.RecordHeader{{Key: "team", Value: []byte("blue")}}})
	spans := st.Must(kafka.Snapshot(t.Context(), topic.URL()))
	topic.Write(&kgo.Record{Value: []byte("new")}, &kgo.Record{Value: []byte("new"), Partition: 1})
	for range 2 {
		var got []string
		for _, span := range spans {
			for m, err := range span.Messages(t.Context()) {
				got = append(got, fmt.Sprint(string(m.Value), " ", m.Origin, " ", m.Headers, err))
			}
		}
		if want := "old " + topic.Name + "/0@0 map[team:blue] <nil>"; !slices.Equal(got, []string{want}) {
			t.Errorf("got %q", got)
		}
	}
}

func TestTLSAndSASL(t *testing.T) {
	authority, config := st.Certificate(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		cluster := st.Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "traces"), kfake.TLS(config), kfake.EnableSASL(), kfake.Superuser(mechanism, "soc", "right-one")))
		defer cluster.Close()
		address := "kafka://" + cluster.ListenAddrs()[0]
		options := "?sasl=" + mechanism + "&user=soc&ca=" + authority

		t.Setenv(kafka.PasswordVariable, "right-one")
		producer := st.Must(kafka.NewProducer(address + "/traces" + options))
		if err := errors.Join(producer.Send(t.Context(), [][]byte{nil}, [][]byte{[]byte("hello")}), producer.Close()); err != nil {
			t.Fatal(err)
		}
		var got []source.Message
		for m, err := range st.Must(kafka.Snapshot(t.Context(), address+"/traces"+options))[0].Messages(t.Context()) {
			got = append(got, st.Must(m, err))
		}
		expect(t, got, "hello")

		t.Setenv("MISTYPED", "wrong-one")
		for url, want := range map[string]string{
			"/traces" + options + "&password_env=MISTYPED": "password",
			"/tarces" + options:                            `no topic "tarces"`,
			"/traces?tls=true":                             "certificate",
		} {
			if _, err := kafka.Snapshot(t.Context(), address+url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "-one") {
				t.Errorf("%s: got %v, want %q", url, err, want)
			}
		}
	}
}

func TestTheProducerKeysLikeJavaAndRefusesWhatCannotFit(t *testing.T) {
	topic := kafkatest.NewTopic(t, 5)
	producer := st.Must(kafka.NewProducer(topic.URL()))
	defer producer.Close()
	var keys [][]byte
	for i := range 20 {
		keys = append(keys, fmt.Append(nil, "finding ", i))
		topic.Write(kgo.KeySliceRecord(keys[i], keys[i]))
	}
	if err := producer.Send(t.Context(), keys, keys); err != nil {
		t.Fatal(err)
	}
	together := 0
	for _, span := range st.Must(kafka.Snapshot(t.Context(), topic.URL())) {
		seen := map[string]bool{}
		for m, err := range span.Messages(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			if seen[string(m.Value)] {
				together++
			}
			seen[string(m.Value)] = true
		}
	}
	if together != len(keys) {
		t.Errorf("%d of %d keys went to the same partition", together, len(keys))
	}
	if err := producer.Send(t.Context(), keys[:1], [][]byte{make([]byte, 2<<20)}); !errors.Is(err, kafka.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestBadAddressesNameTheCauseAndNoPassword(t *testing.T) {
	t.Setenv(kafka.PasswordVariable, "")
	for url, want := range map[string]string{
		"kafka://b.example:9092":                        "no topic",
		"kafka:///traces":                               "HOST:PORT",
		"kafka://soc:hunter2@b.example:9092/t":          kafka.PasswordVariable,
		"kafka://b.example:9092/t?password=hunter2":     kafka.PasswordVariable,
		"kafka://b.example:9092/t?ssl=true":             `unknown option "ssl"`,
		"kafka://b.example:9092/t?sasl=gssapi&user=soc": "scram-sha-512",
		"kafka://b.example:9092/t?sasl=plain&user=soc":  "no SASL password",
	} {
		if _, _, err := kafka.ParseURL(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("a.example:9092,b.example:9092/one,two")
	f.Add("[::1]:9092/t")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "?") {
			t.Skip("options name files")
		}
		if settings, topics, err := kafka.ParseURL("kafka://" + text); err == nil && strings.Join(settings.Brokers, ",")+"/"+strings.Join(topics, ",") != text {
			t.Errorf("%q became %q and %q", text, settings.Brokers, topics)
		}
	})
}
