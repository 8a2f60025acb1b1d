package ingest_test

import (
	"cmp"
	"os"
	"testing"

	"tracewatch/ingest"
	"tracewatch/trace"
)

type discard struct{}

func (discard) Consume([]*trace.Event) {}
func (discard) Reset()                 {}

// BenchmarkRead reads TRACEWATCH_BENCH_INPUT, or else the sample traces.
func BenchmarkRead(b *testing.B) {
	input := cmp.Or(os.Getenv("TRACEWATCH_BENCH_INPUT"), "../testdata")
	for b.Loop() {
		tally, err := ingest.Read(b.Context(), []string{input}, ingest.Options{}, discard{})
		if err != nil {
			b.Fatal(err)
		}
		b.SetBytes(tally.Bytes)
	}
}
