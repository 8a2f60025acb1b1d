package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tracewatch/ingest/kafka/kafkatest"
	st "tracewatch/ingest/source/sourcetest"
	"tracewatch/internal/feed"
	"tracewatch/trace"
)

var (
	benchFindings = flag.Int("findings", 4000, "findings in a sink benchmark")
	benchParcel   = flag.Int("parcel", 1, "findings that reach the outbox together")
)

// BenchmarkSink times a sink from the outbox on: the findings of some leaks are
// written while the sink is away, and then delivered to a mock that takes
// anything. The mock runs in this process, so its CPU time counts too.
func BenchmarkSink(b *testing.B) {
	s := newSite(b)
	events, _ := slowLeaks()
	s.append("leaks.jsonl", events)
	alerts, findings := s.scan("leaks.jsonl", "--min-severity", "high"), make([]trace.Finding, *benchFindings)
	for i := range findings {
		findings[i] = alerts[i%len(alerts)]
		findings[i].ID = fmt.Sprintf("%016x", i)
	}
	web := mockCollector(b)
	b.Setenv("SINK_SECRET", "made-up")
	for _, sink := range [][2]string{
		{"stdout", "stdout#"},
		{"file", "file:" + s.path("alerts.jsonl") + "#"},
		{"file-ocsf", "file:" + s.path("alerts.ocsf") + "#format=ocsf"},
		{"file-cef", "file:" + s.path("alerts.cef") + "#format=cef"},
		{"kafka", kafkatest.NewTopic(b, benchPartitions).URL() + "#"},
		{"webhook", web + "#secret-env=SINK_SECRET"},
		{"syslog", "syslog+tcp://" + mockSyslog(b) + "#"},
		{"splunk", "splunk+" + web + "#secret-env=SINK_SECRET"},
		{"elastic", "elastic+" + web + "/findings#"},
	} {
		b.Run(sink[0], func(b *testing.B) { timeSink(b, sink[1]+",rollup=off", findings) })
	}
}

func timeSink(b *testing.B, spec string, findings []trace.Finding) {
	stdout := os.Stdout
	os.Stdout = st.Must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	defer os.Stdout.Close()
	sink, err := feed.ParseSink(spec, feed.Dialers{Kafka: dialKafkaSink})
	if os.Stdout = stdout; err != nil {
		b.Fatal(err)
	}
	defer sink.Close()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	dir, away := b.TempDir(), st.Must(feed.ParseSink(down.URL, feed.Dialers{}))
	start, filling := time.Now(), st.Must(feed.Open(dir, []feed.Sink{away}, slog.New(slog.DiscardHandler)))
	for parcel := range slices.Chunk(findings, *benchParcel) {
		st.Must(0, filling.Publish(parcel))
	}
	b.ReportMetric(float64(len(findings))/time.Since(start).Seconds(), "into-outbox/s")
	ended, end := context.WithCancel(b.Context())
	end()
	st.Must(0, filling.Close(ended))

	var log st.Buffer
	start, before := time.Now(), ownCPU()
	delivering := st.Must(feed.Open(dir, []feed.Sink{sink}, slog.New(slog.NewTextHandler(&log, nil))))
	limit, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	defer cancel()
	if err := delivering.Close(limit); err != nil || log.String() != "" || delivering.Depths()[sink.Name] > 0 {
		b.Fatal("not all was delivered:", err, log.String())
	}
	b.ReportMetric(float64(len(findings))/time.Since(start).Seconds(), "findings/s")
	b.ReportMetric(float64(len(findings))/(ownCPU()-before).Seconds(), "findings/cpu-s")
	b.ReportMetric(0, "ns/op")
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	st.Must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// mockCollector answers as a webhook, Splunk or Elasticsearch does when all is well.
func mockCollector(b *testing.B) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/_bulk") {
			st.Must(io.Copy(io.Discard, r.Body))
			return
		}
		documents := bytes.Count(st.Must(io.ReadAll(r.Body)), []byte("\n")) / 2
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Repeat(`,{"create":{"status":201}}`, documents)[1:])
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func mockSyslog(b *testing.B) (address string) {
	listener := st.Must(net.Listen("tcp", "127.0.0.1:0"))
	b.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}
