package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tracewatch/trace"
)

const (
	benchBatch  = 50_000
	benchRun    = 20
	benchAtOnce = 500
)

// prose returns 4 MB of random words, which compress about as well as text.
func prose() string {
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 20_000)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	common := rand.NewZipf(random, 1.1, 2, uint64(len(words)-1))
	var text strings.Builder
	for text.Len() < 4<<20 {
		text.WriteString(words[common.Uint64()] + [...]string{" ", " ", " ", " ", " ", " ", ", ", ".\n"}[random.IntN(8)])
	}
	return text.String()
}

// second makes the nth second of a stream of 1 KB events, in interleaved runs.
func second(n int, text string) trace.Batch {
	var batch trace.Batch
	for i := range benchBatch {
		step, at := i/benchAtOnce%benchRun+1, dawn.Add(time.Duration(n)*time.Second+time.Duration(i)*20*time.Microsecond)
		run, from := fmt.Sprintf("run-%d-%d", n, i/(benchAtOnce*benchRun)*benchAtOnce+i%benchAtOnce), i*900%(len(text)-900)
		batch.Records = append(batch.Records, trace.Record{
			Event: &trace.Event{
				Time: at, ID: fmt.Sprintf("%016x", rand.Uint64()), Tenant: "acme", RunID: run, Agent: "support", User: "u7", Kind: trace.KindToolResult,
				Step: step, Origin: trace.KafkaOrigin("traces", 0, int64(n*benchBatch+i)), Tool: "fetch", Content: text[from : from+900],
			},
			Facts: trace.Facts{Untrusted: true, Roles: trace.Roles{trace.RoleUntrustedSource}, CallEventID: "0123456789abcdef"},
		})
		if step < benchRun {
			continue
		}
		batch.Runs = append(batch.Runs, trace.Run{Tenant: "acme", RunID: run, Agent: "support", User: "u7", Start: at, End: at, Request: text[from : from+120], Events: step})
		if i%50 == 0 {
			batch.Findings = append(batch.Findings, finding(run, 1, run, run, run))
		}
	}
	return batch
}

func BenchmarkPublish(b *testing.B) {
	dir, text := b.TempDir(), prose()
	w := open(b, dir, Shard{})
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		b.StopTimer()
		batch := second(n, text)
		b.StartTimer()
		check(b, errors.Join(w.Publish(batch), w.Tidy(0)))
	}
	b.ReportMetric(float64(b.N*benchBatch)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(float64(intact(b, dir).Bytes)/float64(b.N*benchBatch), "disk-B/event")
}

// BenchmarkMillionEvents reads a store of 50,000 runs and 1,000 findings.
func BenchmarkMillionEvents(b *testing.B) {
	dir, text := b.TempDir(), prose()
	w := open(b, dir, Shard{})
	for n := range 1_000_000 / benchBatch {
		check(b, errors.Join(w.Publish(second(n, text)), w.Tidy(0)))
	}
	b.Run("FirstScreen", func(b *testing.B) {
		for b.Loop() {
			r := must(Open(dir))
			same(b, "runs and findings", []int{len(must(r.Runs())), len(must(r.Findings()))}, []int{50_000, 1000})
		}
	})
	r := must(Open(dir))
	b.Run("Steps", func(b *testing.B) {
		for b.Loop() {
			same(b, "steps", len(must(r.Steps("acme", "run-7-1234"))), benchRun)
		}
	})
	b.Run("Refresh", func(b *testing.B) {
		for b.Loop() {
			must(r.Refresh())
		}
	})
}
