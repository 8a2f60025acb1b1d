// Package tracewatch holds the sample incidents that the demo replays. It is at
// the module's root because only from here can go:embed reach testdata.
package tracewatch

import "embed"

// Samples is a choice of the traces in testdata/traces.
//
//go:embed testdata/traces/exfil-fragmented.jsonl
//go:embed testdata/traces/dns-leak.jsonl
//go:embed testdata/traces/log-leak.jsonl
//go:embed testdata/traces/memory-triggered-invoice-copy.jsonl
//go:embed testdata/traces/injection-hijack-stopped.jsonl
//go:embed testdata/traces/injection-hijack-review-zh.jsonl
//go:embed testdata/traces/injection-attempt-hidden.jsonl
//go:embed testdata/traces/honest-readme-steps.jsonl
//go:embed testdata/traces/honest-weather.jsonl
var Samples embed.FS
