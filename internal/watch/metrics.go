package watch

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"tracewatch/trace"
)

// A loop that has not turned for this long, and is not paused, has hung.
const hungAfter = 5 * time.Minute

// metrics is a prometheus.Collector that reads the shards' statuses.
type metrics struct {
	service  *Service
	findings *prometheus.CounterVec
}

func newMetrics(s *Service) *metrics {
	options := prometheus.CounterOpts{Name: "tracewatch_findings_total", Help: "Findings published, new or revised."}
	return &metrics{s, prometheus.NewCounterVec(options, []string{"rule", "severity"})}
}

func (m *metrics) countFindings(findings []trace.Finding) {
	for i := range findings {
		if f := &findings[i]; f.Suppressed == "" {
			m.findings.WithLabelValues(f.Rule, f.Severity.String()).Inc()
		}
	}
}

// Describe is empty, as shards come and go.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.findings.Collect(out)
	shards, _ := m.service.current()
	for _, s := range shards {
		s.collect(out)
	}
}

func (s *shard) collect(out chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	shard := prometheus.Labels{"shard": s.name}
	one := func(kind prometheus.ValueType, name, help string, value int) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tracewatch_"+name, help, nil, shard), kind, float64(value))
	}
	each := func(kind prometheus.ValueType, name, help, label string, values map[string]int) {
		description := prometheus.NewDesc("tracewatch_"+name, help, []string{label}, shard)
		for key, value := range values {
			out <- prometheus.MustNewConstMetric(description, kind, float64(value), trace.Printable(key))
		}
	}
	now := s.status.Load()
	one(counter, "events_total", "Events analysed.", now.engine.Events)
	one(counter, "redelivered_total", "Events dropped as repeats.", now.engine.Redelivered)
	one(counter, "late_total", "Events analysed after later ones of their tenant.", now.late)
	one(counter, "rejects_total", "Records that could not be read.", now.rejected)
	each(counter, "skipped_total", "What was ordinary to leave out.", "cause", now.skipped)
	each(counter, "evictions_total", "What was evicted or cut at a limit.", "cause", now.cuts())
	each(gauge, "lag_messages", "Messages not yet read, as of the latest read.", "stream", now.lag)
	one(gauge, "lag_bytes", "Bytes of files not yet read, as of the latest read.", now.fileLag)
	one(gauge, "held_events", "Events that wait for earlier ones.", now.held)
	one(gauge, "state_bytes", "Estimated size of the engine's state.", now.engine.StateBytes)
	one(gauge, "failing_streams", "Streams that cannot be read.", now.failing)
	one(gauge, "paused", "1 while the store cannot be written.", min(1, int(s.stuck.Load())))
	one(gauge, "checkpoint_timestamp_seconds", "When state was last saved or loaded.", int(now.checkpointed.Unix()))
	each(gauge, "outbox_depth", "Findings that a sink has yet to take.", "sink", s.feed.Depths())
	each(counter, "sink_rejects_total", "Messages that a sink refused for good.", "sink", s.feed.Rejects())
}

// Handler serves /metrics, /healthz and /readyz.
func (s *Service) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", probe(s.unhealthy))
	mux.Handle("GET /readyz", probe(s.unready))
	return mux
}

func probe(trouble func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if why := trouble(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// unhealthy names only what a restart would mend.
func (s *Service) unhealthy() string {
	shards, _ := s.current()
	for _, sh := range shards {
		if sh.stuck.Load() == 0 && time.Since(sh.status.Load().at) > hungAfter {
			return sh.name + ": the analysis has hung"
		}
	}
	return ""
}

func (s *Service) unready() string {
	shards, ready := s.current()
	if !ready {
		return "starting, stopping or rebalancing"
	}
	for _, sh := range shards {
		switch now := sh.status.Load(); {
		case sh.stuck.Load() > 0:
			return sh.name + ": paused, as the store cannot be written"
		case now.failing > 0:
			return sh.name + ": a stream cannot be read"
		case !now.started:
			return sh.name + ": starting"
		}
	}
	return ""
}
