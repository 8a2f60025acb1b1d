package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	st "tracewatch/ingest/source/sourcetest"
	"tracewatch/internal/store"
	"tracewatch/trace"
)

func TestWatchOfTheSamplesEqualsScan(t *testing.T) {
	t.Parallel()
	s, samples := newSite(t), st.Must(filepath.Abs("../../testdata/traces"))
	events := bytes.Count(st.Must(s.command("events", samples).Output()), []byte("\n"))
	p := s.watch(samples)
	p.awaitEvents(events)
	p.stop()
	s.expectScan(events, samples)
}

func TestWatchFollowsAFolderThatHoldsItsOwnOutput(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s, written := newSite(t), 0
	s.appendText("README.md", "No trace, and no error either.\n")
	p := s.watch(".")
	for i, part := range parts(events, 4) {
		name := "agent.jsonl"
		switch i {
		case 1:
			st.Must(0, os.Rename(s.path(name), s.path(name+".1")))
		case 2:
			st.Must(0, os.Truncate(s.path(name), 0))
		case 3:
			name = "new/folder/agent.jsonl"
		}
		s.append(name, part)
		written += len(part)
		p.awaitEvents(written)
	}
	if rejects, repeats := p.metric("tracewatch_rejects_total"), p.metric("tracewatch_redelivered_total"); rejects+repeats > 0 {
		t.Errorf("%d rejects, %d repeats", rejects, repeats)
	}
	p.stop()
	s.expectScanOf(events)
}

func TestWatchOfManyFilesEqualsScanWithTimesOrWithout(t *testing.T) {
	t.Parallel()
	for _, timed := range []bool{true, false} {
		events, _ := slowLeaks()
		s := newSite(t)
		for i, e := range events {
			// With times, the files' names say nothing of the order.
			name := fmt.Sprint("traces/", crc32.ChecksumIEEE([]byte(e.RunID)))
			if !timed {
				e.Time, name = time.Time{}, fmt.Sprintf("traces/%05d", i/5)
			}
			s.append(name, events[i:i+1])
		}
		p := s.watch("traces", "--lateness", "0")
		p.awaitEvents(len(events))
		p.stop()
		s.expectScanOf(events)
	}
}

func TestHeldEventsOutliveAStop(t *testing.T) {
	t.Parallel()
	events, secrets := slowLeaks()
	s := newSite(t)
	s.append("agent.jsonl", events)
	p := s.watch("agent.jsonl", "--lateness", "1h", "--checkpoint-every", "20ms")
	p.awaitMetric("tracewatch_held_events", len(events))
	p.logs("msg=checkpoint")
	p.stop()
	s.expectNoTraceOf(p, secrets...)

	st.Must(0, os.Truncate(s.path("agent.jsonl"), 0))
	p = s.watch("agent.jsonl")
	p.awaitEvents(len(events))
	p.stop()
	s.expectScanOf(events)
	s.expectNoTraceOf(p, secrets...)
}

// expectNoTraceOf looks in the log, in the store's files and in what the store says.
func (s *site) expectNoTraceOf(p *process, texts ...string) {
	s.Helper()
	stored, _ := s.command("events", "--store", "store").Output()
	places := map[string]string{"the log": p.stderr.String(), "the events": string(stored)}
	st.Must(0, filepath.WalkDir(s.path("store"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[path] = string(st.Must(os.ReadFile(path)))
		}
		return err
	}))
	for place, content := range places {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(content, text) }) {
			s.Errorf("%s shows what it must not", place)
		}
	}
}

func TestAnUnreadableRecordLeavesItsPositionAndNoPayload(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s := newSite(t)
	s.append("agent.jsonl", events[:2])
	s.appendText("agent.jsonl", `{"run_id":"r","kind":"log","content":"plum-velvet-payload" oops}`+"\n")
	s.append("agent.jsonl", events[2:])
	p := s.watch("agent.jsonl")
	p.awaitEvents(len(events))
	p.awaitMetric("tracewatch_rejects_total", 1)
	p.stop()
	s.expectScanOf(events)
	s.expectNoTraceOf(p, "plum-velvet")
	results := st.Must(store.Open(s.path("store")))
	defer results.Close()
	if letters := st.Must(results.DeadLetters()); len(letters) != 1 || letters[0].Origin != "agent.jsonl:3" || letters[0].Cause == "" {
		t.Errorf("got %v", letters)
	}
}

func TestAWildTimestampExpiresNothing(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s, halves := newSite(t), parts(events, 2)
	wild := &trace.Event{Time: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC), Tenant: events[0].Tenant, RunID: "wild", Kind: trace.KindLog, Content: "tick"}
	s.append("agent.jsonl", append(slices.Clone(halves[0]), wild))
	p := s.watch("agent.jsonl")
	p.awaitEvents(len(halves[0]) + 1)
	s.append("agent.jsonl", halves[1])
	p.awaitEvents(len(events) + 1)
	p.stop()
	s.expectScanOf(append(events, wild))
}

func TestASinkThatIsDownDelaysNothingAndMissesNothing(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var received st.Buffer
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if up.Load() {
			st.Must(received.Write(st.Must(io.ReadAll(r.Body))))
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer hook.Close()
	events, _ := slowLeaks()
	s := newSite(t)
	s.append("agent.jsonl", events)
	args := []string{"agent.jsonl", "--sink", hook.URL + "#rollup=off"}
	p := s.watch(args...)
	p.awaitEvents(len(events))
	p.awaitMetric("tracewatch_outbox_depth", 1)
	if *long {
		time.Sleep(time.Minute)
	}
	p.stop()
	want := s.expectScanOf(events)

	// The restart reads nothing new, so all must come from the outbox.
	p = s.watch(args...)
	p.logs("sink=http")
	up.Store(true)
	for _, f := range want {
		p.await(f.ID, func() bool { return !f.Severity.IsAlert() || strings.Contains(received.String(), f.ID) })
	}
	p.stop()
}

func TestHangUpReloadsThePolicyAndKeepsAGoodOneOverABadOne(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s, halves := newSite(t), parts(events, 2)
	s.append("agent.jsonl", halves[0])
	s.appendText("policy.yaml", "own_domains: [office.example]\n")
	p := s.watch("agent.jsonl", "--policy", "policy.yaml")
	p.awaitEvents(len(halves[0]))
	s.appendText("policy.yaml", "severities: {exfil.direct: low}\n")
	p.signal(syscall.SIGHUP)
	p.logs("reloaded the policy")
	s.appendText("policy.yaml", "no_such_setting: 1\n")
	p.signal(syscall.SIGHUP)
	p.logs("not reloaded")
	s.append("agent.jsonl", halves[1])
	p.awaitEvents(len(events))
	p.stop()
	// The file was staged before the reload, and uploaded after it.
	if !slices.ContainsFunc(s.scan("--store", "store"), func(f trace.Finding) bool { return f.Rule == "exfil.direct" && f.Severity == trace.Low }) {
		t.Error("no finding has the severity of the new policy")
	}
}

func TestASecondWatchOnOneStoreIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.appendText("agent.jsonl", "")
	first := s.watch("agent.jsonl")
	first.awaitReadiness(http.StatusOK)
	s.watch("agent.jsonl").logs("another process is writing")
	first.stop()
}
