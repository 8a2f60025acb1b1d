package main

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"

	st "tracewatch/ingest/source/sourcetest"
)

// A limit on file sizes makes the process's writes fail as a full disk would, and needs no privileges.
func TestAFullDiskPausesReadingAndLosesNothing(t *testing.T) {
	t.Parallel()
	events, _ := slowLeaks()
	s, thirds := newSite(t), parts(events, 3)
	s.append("agent.jsonl", thirds[0])
	p := s.watch("agent.jsonl", "--checkpoint-every", "100ms")
	p.awaitEvents(len(thirds[0]))

	var usual unix.Rlimit
	st.Must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	st.Must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: usual.Max}, nil))
	s.append("agent.jsonl", thirds[1])
	p.awaitMetric("tracewatch_paused", 1)
	p.awaitReadiness(http.StatusServiceUnavailable)
	s.append("agent.jsonl", thirds[2])
	if status, _ := p.get("/healthz"); status != http.StatusOK {
		t.Error("a restart would not help, but /healthz says", status)
	}

	st.Must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	p.awaitEvents(len(events))
	p.awaitReadiness(http.StatusOK)
	p.stop()
	s.expectScanOf(events)
}
