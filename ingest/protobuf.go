package ingest

import (
	"bytes"
	"errors"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// isProtobuf tells an OTLP request from text. Its first byte is also a line feed,
// but JSON cannot hold the control bytes that follow.
func isProtobuf(data []byte) bool {
	return len(data) > 0 && data[0] == '\n' && bytes.ContainsAny(data[:min(len(data), 512)], "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x10\x12\x1a")
}

var errProtobuf = errors.New("not OTLP traces or logs in protobuf")

// protobufAsJSON lets one reader serve both encodings. Spans and log records differ
// in their wire types, so neither decodes as the other.
func protobufAsJSON(data []byte) ([]byte, error) {
	if traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data); err == nil {
		return new(ptrace.JSONMarshaler).MarshalTraces(traces)
	}
	if logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(data); err == nil {
		return new(plog.JSONMarshaler).MarshalLogs(logs)
	}
	return nil, errProtobuf
}
