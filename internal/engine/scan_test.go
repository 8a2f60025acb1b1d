package engine_test

import (
	"cmp"
	"context"
	"os"
	"slices"
	"testing"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/internal/enginetest"
	"tracewatch/trace"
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

func TestRecordsThatOutgrowMemoryAreMadeAgain(t *testing.T) {
	config := enginetest.Config()
	want := enginetest.Scan(config, enginetest.Read(t, samples)...).Records

	config.Rereadable, config.MaxMemory = true, 6<<20
	scan := engine.NewScan(config)
	scan.Consume(enginetest.Read(t, samples))
	batch, _ := scan.Finish()
	if !scan.Overflowed() || len(batch.Records) > 0 {
		t.Fatalf("%d records were kept", len(batch.Records))
	}
	appended := &trace.Event{Tenant: "new", RunID: "r", ID: "1", Kind: trace.KindUser, Content: "written since"}
	results := engine.WithRecords(trace.InMemory(batch), scan.Reread(t.Context(), func(_ context.Context, again *engine.Rereader) error {
		for events := range slices.Chunk(append(enginetest.Read(t, samples), appended), 50) {
			again.Consume(events)
		}
		return nil
	}))
	var got []trace.Record
	for record, err := range results.Records() {
		if got = append(got, record); err != nil {
			t.Fatal(err)
		}
	}
	if asJSON(t, trace.Batch{Records: got}) != asJSON(t, trace.Batch{Records: want}) {
		t.Errorf("%d records from the second reading differ from the %d that were kept", len(got), len(want))
	}
}
