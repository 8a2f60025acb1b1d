package feed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

// ErrRefused marks a failure that sending the same message again cannot mend.
var ErrRefused = errors.New("refused")

// Sink is one place that findings go to.
type Sink struct {
	// Name is safe for logs and metrics: it holds no path, query or credential.
	Name string
	// File is the path that a file sink writes to.
	File string

	// id names the sink's cursor in an outbox.
	id        string
	least     trace.Severity
	rollUp    bool
	batch     int
	encode    func(report.Notice) []byte
	transport transport
}

// A transport is safe for concurrent use. It delivers all of a batch or fails.
type transport interface {
	send(ctx context.Context, messages []message) error
	Close() error
}

type message struct {
	report.Notice
	body []byte
}

// Producer writes to one Kafka topic.
type Producer interface {
	Send(ctx context.Context, keys, values [][]byte) error
	Close() error
}

// Dialers connect the sinks that need more than this package has.
type Dialers struct {
	// Kafka takes a kafka://BROKERS/TOPIC URL.
	Kafka func(url string) (Producer, error)
}

// Close releases the sink's connection, once no feed uses it.
func (s Sink) Close() error { return s.transport.Close() }

func (s Sink) wants(f *trace.Finding) bool { return f.Severity >= s.least && f.Suppressed == "" }

// ParseSink reads a sink's address, with any options after a #:
//
//	file:alerts.cef#format=cef,min-severity=medium
func ParseSink(spec string, dialers Dialers) (Sink, error) {
	address, rest, _ := strings.Cut(spec, "#")
	scheme, target, _ := strings.Cut(address, ":")
	opts, err := parseOptions(rest)
	if err != nil {
		return Sink{}, fmt.Errorf("sink %s: %w", scheme, err)
	}
	sum := sha256.Sum256([]byte(spec))
	sink := Sink{Name: scheme, id: fmt.Sprintf("%x", sum[:8]), least: opts.least, batch: 50, encode: formats[cmp.Or(opts.format, "json")]}
	if at, err := url.Parse(address); err == nil && at.Host != "" {
		if at.User != nil {
			return Sink{}, fmt.Errorf("sink %s: a password in the address would show in the process list; use #secret-env=NAME or #secret-file=PATH", scheme)
		}
		sink.Name += "://" + at.Host
	}
	// Files and topics are records for programs, so they get every finding.
	sink.rollUp = opts.rollUp == "on" || opts.rollUp == "" && scheme != "file" && scheme != "kafka"

	switch kind, web, _ := strings.Cut(address, "+"); {
	case scheme == "stdout":
		sink.transport = &stream{out: os.Stdout}
	case scheme == "file":
		sink.File = strings.TrimPrefix(target, "//")
		sink.transport, err = newFile(sink.File)
	case scheme == "kafka" && dialers.Kafka != nil:
		var producer Producer
		producer, err = dialers.Kafka(address)
		sink.transport = topic{producer}
	case scheme == "syslog+tcp" || scheme == "syslog+tls":
		sink.transport, err = newSyslog(strings.TrimPrefix(target, "//"), scheme == "syslog+tls", opts)
	case scheme == "http" || scheme == "https":
		sink.batch = 1
		sink.transport, err = newWebhook(address, opts)
	case scheme == "slack":
		sink.batch, sink.encode = 1, report.Slack
		sink.transport, err = newSlack(opts)
	case kind == "splunk":
		sink.transport, err = newSplunk(web, opts)
	case kind == "elastic":
		sink.transport, err = newElastic(web, opts)
	default:
		err = errors.New("unknown kind: use stdout, file:, kafka://, https://, slack:, syslog+tcp://, syslog+tls://, splunk+https:// or elastic+https://")
	}
	if err != nil {
		return Sink{}, fmt.Errorf("sink %s: %w", sink.Name, err)
	}
	return sink, nil
}
