// Package enginetest runs the whole engine on small traces, for tests.
package enginetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"testing"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/queries"
	"tracewatch/trace"
)

// Config has every built-in analyzer, a fixed key, and keeps records.
func Config() engine.Config {
	return engine.Config{Analyzers: queries.Analyzers(), Key: bytes.Repeat([]byte{7}, 32), Records: true}
}

// Scan analyses events in the order given. It fills in a missing tenant, run
// ("r1") and id (the event's place, from "1"), and leaves the events unchanged.
func Scan(config engine.Config, events ...*trace.Event) trace.Batch {
	copies := make([]*trace.Event, len(events))
	for i, original := range events {
		e := *original
		e.Tenant, e.RunID, e.ID = cmp.Or(e.Tenant, trace.DefaultTenant), cmp.Or(e.RunID, "r1"), cmp.Or(e.ID, strconv.Itoa(i+1))
		copies[i] = &e
	}
	scan := engine.NewScan(config)
	scan.Consume(copies)
	batch, stats := scan.Finish()
	if stats.Cuts[engine.FaultCause] > 0 {
		panic("the engine recovered from a panic")
	}
	return batch
}

// Findings scans events with Config and returns what stands at the end, from
// that severity up, worst first.
func Findings(least trace.Severity, events ...*trace.Event) []trace.Finding {
	var kept []trace.Finding
	all, _ := trace.InMemory(Scan(Config(), events...)).Findings()
	for _, f := range all {
		if f.Severity >= least {
			kept = append(kept, f)
		}
	}
	return kept
}

// Read returns the events of files and folders, in order.
func Read(t testing.TB, paths ...string) []*trace.Event {
	t.Helper()
	var all collector
	tally, err := ingest.Read(t.Context(), paths, ingest.Options{}, &all)
	if err != nil || len(tally.Problems) > 0 {
		t.Fatal(err, tally.Problems)
	}
	return all
}

type collector []*trace.Event

func (c *collector) Consume(events []*trace.Event) { *c = append(*c, events...) }
func (c *collector) Reset()                        { *c = nil }

// Say makes an event that has only content.
func Say(kind trace.Kind, content string) *trace.Event {
	return &trace.Event{Kind: kind, Content: content}
}

// Call makes a tool call from names and values in turn.
func Call(tool string, namesAndValues ...string) *trace.Event {
	args := map[string]string{}
	for i := 0; i+1 < len(namesAndValues); i += 2 {
		args[namesAndValues[i]] = namesAndValues[i+1]
	}
	// A map of strings always encodes.
	encoded, _ := json.Marshal(args)
	return &trace.Event{Kind: trace.KindToolCall, Tool: tool, Args: encoded}
}

// Result makes the result of the latest call to a tool.
func Result(tool, content string) *trace.Event {
	return &trace.Event{Kind: trace.KindToolResult, Tool: tool, Content: content}
}
