package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tracewatch/ingest/kafka"
	"tracewatch/ingest/kafka/kafkatest"
	st "tracewatch/ingest/source/sourcetest"
	"tracewatch/trace"
)

func TestWatchOfABacklogEqualsScanHoweverItIsKeyed(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	for name, key := range map[string]keying{"by tenant": byTenant, "by run": byRun, "not at all": unkeyed} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// There are more partitions than are read at once.
			options := []kgo.Opt{kgo.ProducerBatchMaxBytes(1024), kgo.ProducerBatchCompression(kgo.NoCompression())}
			if name == "not at all" {
				options = append(options, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
			}
			s, topic := newSite(t), kafkatest.NewTopic(t, 40, options...)
			produce(topic, key, events)
			// With no lateness, only waiting for the backlogs keeps the order.
			p := s.watch(from(topic, "--lateness", "0")...)
			p.awaitEvents(len(events))
			if late := p.metric("tracewatch_late_total"); late > 0 {
				t.Errorf("%d events were late", late)
			}
			p.stop()
			if want := s.expectScanOf(events); !slices.Equal(gist(s.scan(topic.URL())), gist(want)) {
				t.Error("a scan of the topic differs from a scan of the file")
			}
		})
	}
}

func TestWatchWithEveryMessageTwiceOnTwoTopicsAndAKafkaSink(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s, first := newSite(t), kafkatest.NewTopic(t, 3)
	second, sink := kafkatest.NewTopicAt(t, first.Brokers, 2), kafkatest.NewTopicAt(t, first.Brokers, 1)
	p := s.watch(from(first, "--topic", second.Name, "--sink", sink.URL())...)
	produce(first, byTenant, events)
	p.awaitEvents(len(events))
	produce(second, byRun, events)
	p.awaitMetric("tracewatch_redelivered_total", len(events))
	p.await("the sinks", func() bool { return delivered(t, sink) != "" })
	p.stop()
	sent := delivered(t, sink)
	for _, f := range s.expectScanOf(events) {
		if f.Severity.IsAlert() && !strings.Contains(sent, f.ID) {
			t.Errorf("%s did not reach the topic", f.ID)
		}
	}
}

func delivered(t *testing.T, topic *kafkatest.Topic) (all string) {
	for m, err := range st.Must(kafka.Snapshot(t.Context(), topic.URL()))[0].Messages(t.Context()) {
		all += string(st.Must(m, err).Value)
	}
	return all
}

func TestWatchSurvivesTwentyKills(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	survive := func(s *site, write func([]*trace.Event), args ...string) {
		args = append(args, "--checkpoint-every", "20ms", "--lateness", "50ms")
		for i, part := range parts(events, 20) {
			write(part)
			p := s.watch(args...)
			// However slow the machine, some kills come after a checkpoint.
			p.logs([]string{"", "msg=watching", "msg=checkpoint"}[i%3])
			time.Sleep(rand.N(250 * time.Millisecond))
			p.kill()
		}
		p := s.watch(args...)
		p.awaitEvents(len(events))
		p.stop()
		s.expectScanOf(events)
	}
	t.Run("Kafka", func(t *testing.T) {
		t.Parallel()
		topic := kafkatest.NewTopic(t, 4, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
		survive(newSite(t), func(part []*trace.Event) { produce(topic, unkeyed, part) }, from(topic)...)
	})
	t.Run("files", func(t *testing.T) {
		t.Parallel()
		s, day := newSite(t), 0
		survive(s, func(part []*trace.Event) {
			day++
			s.append(fmt.Sprint("traces/", day/3, ".jsonl"), part)
		}, "traces")
	})
}

func TestGroupGoesFromOneToThreeToTwoInTheMiddleOfALeak(t *testing.T) {
	t.Parallel()
	// Each way of leaving: saying goodbye, dying, and freezing to wake up later.
	for _, leave := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(leave.String(), func(t *testing.T) {
			t.Parallel()
			events, _ := slowLeaks()
			s, topic := newSite(t), kafkatest.NewTopic(t, 6)
			join := func() *process { return s.watch(from(topic, "--group", topic.Name, "--group-timeout", "6s")...) }
			written := 0
			advance := func(part []*trace.Event, members ...*process) {
				produce(topic, byTenant, part)
				written += len(part)
				s.await("the group to share the work", func() bool {
					analysed := 0
					for _, p := range members {
						if _, page := p.get("/metrics"); strings.Count(page, "tracewatch_paused{") != 6/len(members) {
							return false
						}
						analysed += p.metric("tracewatch_events_total")
					}
					return analysed == written
				})
			}
			thirds := parts(events, 3)
			a := join()
			advance(thirds[0], a)
			b, c := join(), join()
			advance(thirds[1], a, b, c)
			a.signal(leave)
			advance(thirds[2], b, c)
			if leave == syscall.SIGSTOP {
				a.signal(syscall.SIGCONT)
				advance(nil, a, b, c)
				a.stop()
				advance(nil, b, c)
			}
			b.stop()
			advance(nil, c)
			c.stop()
			s.expectScanOf(events)
		})
	}
}

func TestGroupRefusesATopicThatIsNotKeyedByTenant(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s, topic := newSite(t), kafkatest.NewTopic(t, 4)
	produce(topic, byRun, events)
	p := s.watch(from(topic, "--group", topic.Name, "--lateness", "1m")...)
	<-p.exited
	if log := p.stderr.String(); p.cmd.ProcessState.ExitCode() != 2 || !strings.Contains(log, "not keyed by tenant") || !strings.Contains(log, "without --group") {
		t.Errorf("exit status %d", p.cmd.ProcessState.ExitCode())
	}
}

func TestWatchOutlastsABrokerOutageAndFindsNewPartitions(t *testing.T) {
	t.Parallel()
	broker := st.Must(kfake.NewCluster(kfake.NumBrokers(1)))
	defer broker.Close()
	var down atomic.Bool
	broker.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		return nil, io.EOF, down.Load()
	})
	events, _ := slowLeaks()
	s, thirds := newSite(t), parts(events, 3)
	topic := kafkatest.NewTopicAt(t, broker.ListenAddrs()[0], 1)
	produce(topic, unkeyed, thirds[0])
	p := s.watch(from(topic)...)
	p.awaitEvents(len(thirds[0]))

	down.Store(true)
	p.awaitMetric("tracewatch_failing_streams", 1)
	p.awaitReadiness(http.StatusServiceUnavailable)
	produce(topic, unkeyed, thirds[1])
	down.Store(false)
	p.awaitEvents(len(thirds[0]) + len(thirds[1]))

	grow := kmsg.NewCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic.Name, Count: 2}}
	st.Must(grow.RequestWith(t.Context(), topic.Client))
	second := st.Must(kgo.NewClient(kgo.SeedBrokers(topic.Brokers), kgo.RecordPartitioner(kgo.ManualPartitioner())))
	defer second.Close()
	for _, e := range thirds[2] {
		st.Must(second.ProduceSync(t.Context(), &kgo.Record{Topic: topic.Name, Partition: 1, Value: e.AppendJSON(nil)}).First())
	}
	p.awaitEvents(len(events))
	p.stop()
	s.expectScanOf(events)
}

func TestWatchSaysAtOnceThatATopicIsMissing(t *testing.T) {
	t.Parallel()
	topic := kafkatest.NewTopic(t, 1)
	p := newSite(t).watch("--kafka", topic.Brokers, "--topic", topic.Name+"-typo")
	if <-p.exited; p.cmd.ProcessState.ExitCode() != 2 || !strings.Contains(p.stderr.String(), "there is no topic") {
		t.Errorf("exit status %d", p.cmd.ProcessState.ExitCode())
	}
}

// librdkafka's mock broker and its producer share no code with kfake or kafka-go.
func TestGroupAgainstLibrdkafka(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed (apt-get install kcat), so the run against librdkafka's mock broker is left out")
	}
	var log st.Buffer
	// The mock takes the place of the broker that kcat insists on being given.
	mock := exec.CommandContext(t.Context(), "kcat", "-b", "unused", "-X", "test.mock.num.brokers=1", "-C", "-t", "keep", "-d", "mock")
	if mock.Stderr = &log; mock.Start() != nil {
		t.Fatal("cannot start kcat")
	}
	t.Cleanup(func() { _ = mock.Wait() })
	s, address := newSite(t), regexp.MustCompile(`(127\.0\.0\.1:\d+)\D`)
	s.await("the mock broker", func() bool { return address.MatchString(log.String()) })
	broker := address.FindStringSubmatch(log.String())[1]

	events, _ := slowLeaks()
	written := 0
	for i, part := range parts(events, 2) {
		var lines []byte
		for _, e := range part {
			lines = append(e.AppendJSON(append(lines, e.Tenant+"\t"...)), '\n')
		}
		producer := exec.Command("kcat", "-b", broker, "-P", "-t", "traces", "-K", "\t", "-z", []string{"lz4", "snappy"}[i])
		producer.Stdin, producer.Stderr = bytes.NewReader(lines), os.Stderr
		if err := producer.Run(); err != nil {
			t.Fatal(err)
		}
		written += len(part)
		p := s.watch("--kafka", broker, "--topic", "traces", "--group", "soc", "--group-timeout", "6s")
		p.awaitEvents(written)
		p.awaitReadiness(http.StatusOK)
		p.stop()
	}
	s.expectScan(len(events), "kafka://"+broker+"/traces")
}
