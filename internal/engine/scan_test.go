package engine_test

import (
	"cmp"
	"os"
	"testing"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/internal/enginetest"
)

// BenchmarkScan is for profiles. TRACEWATCH_BENCH_INPUT names an input in place of the samples.
func BenchmarkScan(b *testing.B) {
	config := enginetest.Config()
	config.Records = false
	b.ReportAllocs()
	for b.Loop() {
		scan := engine.NewScan(config)
		tally, err := ingest.Read(b.Context(), []string{cmp.Or(os.Getenv("TRACEWATCH_BENCH_INPUT"), samples)}, ingest.Options{}, scan)
		if _, stats := scan.Finish(); err != nil || stats.Events == 0 {
			b.Fatal(err, stats)
		}
		b.SetBytes(tally.Bytes)
	}
}
