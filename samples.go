// Package tracewatch holds the sample incidents that the demo replays. It is at
// the module's root because only from here can go:embed reach testdata.
package tracewatch

import "embed"

// Samples is a choice of the traces in testdata/traces.
//
//go:embed testdata/traces/exfil.direct-staged-file.jsonl
//go:embed testdata/traces/honest-weather.jsonl
var Samples embed.FS
