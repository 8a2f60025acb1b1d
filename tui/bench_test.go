package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tracewatch/internal/store"
	"tracewatch/trace"
)

func BenchmarkKeyOnARunOf10000Steps(b *testing.B) {
	long := incident()
	long.run("long", monday, trace.High, "Work through the backlog")
	f := long.Findings[0]
	f.ID, f.Runs, f.Path = "long", []string{"long"}, nil
	for i := 1; i < 10_000; i++ {
		hop := long.add(result("read_file", strings.Repeat("A line of the file, 文件的一行.\n", 100)), trace.Facts{Untrusted: true})
		if hop.Covers = []trace.Range{{Start: i % 20, End: i%20 + 1}}; i%20 == 0 {
			f.Path = append(f.Path, hop.As(trace.Sink))
		}
	}
	long.Findings = append(long.Findings, f)
	for name, keys := range map[string]string{"step": "jk", "hop": "][", "ends": "gG"} {
		b.Run(name, func(b *testing.B) {
			s := replaying(b, long, "long").resize(160, 50)
			for i := 0; b.Loop(); i++ {
				s.press(keys[i%2 : i%2+1])
			}
		})
	}
}

// The store holds 20,000 runs of 50 events, and a finding for one run in ten.
func BenchmarkFirstScreenOnAMillionEvents(b *testing.B) {
	dir := b.TempDir()
	writer, err := store.OpenWriter(dir, make([]byte, 32), store.Shard{})
	if err != nil {
		b.Fatal(err)
	}
	finding := incident().Findings[0]
	for part := range 20 {
		batch := &builder{}
		for i := part * 1000; i < (part+1)*1000; i++ {
			id := fmt.Sprint("run-", i)
			run := batch.run(id, monday.Add(time.Duration(i)*time.Minute), trace.None, "Look up order "+id)
			for range 49 {
				batch.add(result("get_order", "The order has shipped."), trace.Facts{Untrusted: true})
			}
			if i%10 == 0 {
				finding.ID, finding.Runs, run.Severity = id, []string{id}, finding.Severity
				batch.Findings = append(batch.Findings, finding)
			}
		}
		if err := writer.Publish(batch.Batch); err != nil {
			b.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		results, err := store.Open(dir)
		if err != nil {
			b.Fatal(err)
		}
		start(b, results, Options{})
		results.Close()
	}
}
