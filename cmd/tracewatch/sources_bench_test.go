package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	st "tracewatch/ingest/source/sourcetest"
	"tracewatch/trace"
)

var (
	benchFiles = flag.Int("files", 5000, "files in the benchmark of an idle watch")
	benchQuiet = flag.Duration("quiet", time.Hour, "how long ago those files last changed")
	benchSpans = flag.Int("spans", 512, "spans in an OTLP request; the SDKs send up to 512")
)

// writeTraffic appends each event to the file that its place in the traffic names.
func (s *site) writeTraffic(events int, file func(place int) int) *traffic {
	load, files := newTraffic(), map[int][]byte{}
	for load.made < events {
		first := load.made
		for i, record := range load.next(concurrentRuns) {
			n := file(first + i)
			files[n] = append(append(files[n], record.Value...), '\n')
		}
	}
	for n, text := range files {
		s.appendText(fmt.Sprintf("traces/project-%d/%d.jsonl", n/1000, n), string(text))
	}
	return load
}

func runAt(place int) int {
	return place/(concurrentRuns*runLength)*concurrentRuns + place%concurrentRuns
}

func (s *site) benchWatch(args ...string) *process {
	return s.watch(append(args, "--lateness", benchLateness.String(), "--max-memory", *benchMemory)...)
}

// analysed waits more lazily than awaitEvents, as each look costs the process time.
func (p *process) analysed(events int) {
	p.await("the events", func() bool {
		time.Sleep(100 * time.Millisecond)
		return p.metric("tracewatch_events_total") >= events
	})
}

// BenchmarkWatchFiles times a backlog as BenchmarkWatchThroughput does.
func BenchmarkWatchFiles(b *testing.B) {
	for _, layout := range []struct {
		name string
		file func(place int) int
	}{{"one", func(int) int { return 0 }}, {"each-run", runAt}} {
		b.Run(layout.name, func(b *testing.B) {
			s := newSite(b)
			load, start := s.writeTraffic(*benchEvents, layout.file), time.Now()
			p := s.benchWatch("traces")
			p.analysed(load.made)
			b.ReportMetric(float64(load.made)/time.Since(start).Seconds(), "events/s")
			reportCPU(b, p, load)
		})
	}
}

// BenchmarkWatchIdle measures what it costs to follow files that do not change.
func BenchmarkWatchIdle(b *testing.B) {
	b.Run("folder", func(b *testing.B) { timeIdle(b, "traces") })
	b.Run("each-named", func(b *testing.B) { timeIdle(b, "traces/*/*") })
}

func timeIdle(b *testing.B, pattern string) {
	s := newSite(b)
	load := s.writeTraffic(*benchFiles, func(place int) int { return place })
	for _, path := range st.Must(filepath.Glob(s.path("traces/*/*"))) {
		st.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-*benchQuiet)))
	}
	p := s.watch(st.Must(filepath.Glob(s.path(pattern)))...)
	p.analysed(load.made)
	time.Sleep(time.Second) // The store takes the last results.
	before, start := p.measure("process_cpu_seconds_total"), time.Now()
	time.Sleep(8 * time.Second)
	b.ReportMetric(100*(p.measure("process_cpu_seconds_total")-before)/time.Since(start).Seconds(), "%-of-a-core")
	b.ReportMetric(float64(p.metric("process_resident_memory_bytes")>>20), "MiB")
	b.ReportMetric(0, "ns/op")
	p.stop()
}

// asSpans turns the traffic's calls and their results into GenAI spans, a trace
// a run. The traffic that it returns counts only those events, and the requests' bytes.
func asSpans(events int) (requests []ptraceotlp.ExportRequest, sent *traffic) {
	load, sent, calls := newTraffic(), &traffic{}, map[string]*trace.Event{}
	var traces ptrace.Traces
	for sent.made < events {
		for _, record := range load.next(concurrentRuns) {
			var e struct {
				TS            int64
				Tenant        string
				RunID         string `json:"run_id"`
				CallID        string `json:"call_id"`
				Kind          trace.Kind
				Tool, Content string
				Args          json.RawMessage
			}
			st.Must(0, json.Unmarshal(record.Value, &e))
			if e.Kind == trace.KindToolCall {
				calls[e.RunID] = &trace.Event{Time: time.Unix(0, e.TS), Tool: e.Tool, Args: e.Args}
			}
			if e.Kind != trace.KindToolResult {
				continue
			}
			if sent.made/2%*benchSpans == 0 {
				traces = ptrace.NewTraces()
				traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
				requests = append(requests, ptraceotlp.NewExportRequestFromTraces(traces))
			}
			call, span := calls[e.RunID], traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().AppendEmpty()
			run, id := sha256.Sum256([]byte(e.RunID)), sha256.Sum256([]byte(e.RunID+e.CallID))
			span.SetTraceID([16]byte(run[:]))
			span.SetSpanID([8]byte(id[:]))
			span.SetStartTimestamp(pcommon.NewTimestampFromTime(call.Time))
			span.SetEndTimestamp(pcommon.Timestamp(e.TS))
			st.Must(0, span.Attributes().FromRaw(map[string]any{
				"tenant": e.Tenant, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.Tool, "gen_ai.tool.call.id": e.CallID,
				"gen_ai.tool.call.arguments": string(call.Args), "gen_ai.tool.call.result": e.Content,
			}))
			sent.made += 2
		}
	}
	for _, request := range requests {
		sent.bytes += new(ptrace.ProtoMarshaler).TracesSize(request.Traces())
	}
	return requests, sent
}

// An exporter encodes a request beforehand, as far as it can, and returns what sends it.
type exporter func(ptraceotlp.ExportRequest) (send func() bool)

func overHTTP(kind, encoding string, encode func(ptraceotlp.ExportRequest) ([]byte, error)) func(*testing.B, string) exporter {
	return func(_ *testing.B, address string) exporter {
		return func(request ptraceotlp.ExportRequest) func() bool {
			body := st.Must(encode(request))
			return func() bool {
				post := st.Must(http.NewRequest(http.MethodPost, "http://"+address+"/v1/traces", bytes.NewReader(body)))
				post.Header = http.Header{"Content-Type": {kind}, "Content-Encoding": {encoding}}
				response, err := http.DefaultClient.Do(post)
				return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
			}
		}
	}
}

func gzipped(request ptraceotlp.ExportRequest) ([]byte, error) {
	var body bytes.Buffer
	packer := gzip.NewWriter(&body)
	st.Must(packer.Write(st.Must(request.MarshalProto())))
	err := packer.Close()
	return body.Bytes(), err
}

func overGRPC(b *testing.B, address string) exporter {
	connection := st.Must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	b.Cleanup(func() { connection.Close() })
	return func(request ptraceotlp.ExportRequest) func() bool {
		return func() bool {
			_, err := ptraceotlp.NewGRPCClient(connection).Export(b.Context(), request)
			return err == nil
		}
	}
}

// BenchmarkWatchOTLP sends half of -events, as spans wait twice as long. It times
// four clients that send as fast as they are answered, from the first request until
// the last is acknowledged, and until it is analysed.
func BenchmarkWatchOTLP(b *testing.B) {
	requests, load := asSpans(*benchEvents / 2)
	for _, protocol := range []struct {
		name    string
		connect func(*testing.B, string) exporter
	}{
		{"http", overHTTP("application/x-protobuf", "identity", ptraceotlp.ExportRequest.MarshalProto)},
		{"http-gzip", overHTTP("application/x-protobuf", "gzip", gzipped)},
		{"http-json", overHTTP("application/json", "identity", ptraceotlp.ExportRequest.MarshalJSON)},
		{"grpc", overGRPC},
	} {
		b.Run(protocol.name, func(b *testing.B) {
			s := newSite(b)
			s.appendText("policy.yaml", "identity: {tenant: tenant}\n")
			p := s.benchWatch("--otlp", "0", "--policy", "policy.yaml")
			p.awaitReadiness(http.StatusOK)
			export, sends := protocol.connect(b, p.logs(`receiving OTLP" address=(\S+)`)), make([]func() bool, len(requests))
			for i, request := range requests {
				sends[i] = export(request)
			}
			var clients errgroup.Group
			clients.SetLimit(4)
			start := time.Now()
			for _, send := range sends {
				clients.Go(func() error {
					// A full spool pushes back, and exporters then try again.
					for range 60 {
						if send() {
							return nil
						}
						time.Sleep(time.Second)
					}
					return errors.New("a request was refused for a minute")
				})
			}
			if err := clients.Wait(); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(load.made)/time.Since(start).Seconds(), "acknowledged/s")
			p.analysed(load.made)
			b.ReportMetric(float64(load.made)/time.Since(start).Seconds(), "events/s")
			reportCPU(b, p, load)
		})
	}
}
