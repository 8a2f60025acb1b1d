package engine_test

import (
	"testing"

	"tracewatch/analyzers"
	"tracewatch/internal/enginetest"
	"tracewatch/trace"
)

// flowOf makes one flow whose sinks are all the calls.
func flowOf(events ...*trace.Event) trace.Finding {
	config := enginetest.Config()
	config.Analyzers = []*analyzers.Analyzer{{Kinds: []trace.Kind{trace.KindToolCall}, Check: func(p *analyzers.Pass) {
		p.Report(analyzers.Claim{Rule: analyzers.ExfilDirect, Path: []trace.Hop{p.Call.Hop}})
	}}}
	return enginetest.Scan(config, events...).Findings[0]
}

func failure() *trace.Event {
	return &trace.Event{Kind: trace.KindToolResult, Tool: "post", Error: "exit 7"}
}

func TestASinkPastThePathsEndDecidesTheOutcome(t *testing.T) {
	var events []*trace.Event
	for range trace.MaxHops + 5 {
		events = append(events, enginetest.Call("post"), failure())
	}
	if got := flowOf(events...).Outcome; got != trace.Attempted {
		t.Errorf("every call failed: %s", got)
	}
	if got := flowOf(append(events, enginetest.Call("post"), enginetest.Result("post", "ok"))...).Outcome; got != trace.Completed {
		t.Errorf("the last call went through: %s", got)
	}
}

func TestAnErrorKeepsTheBlockOfAGuardThatNamedNoCall(t *testing.T) {
	guard := &trace.Event{Kind: trace.KindGuard, Layer: trace.LayerEgress, Decision: "block"}
	if f := flowOf(enginetest.Call("post"), guard, failure()); f.Outcome != trace.Intercepted || f.Path[0].Outcome != trace.Intercepted {
		t.Errorf("the flow is %s, and its sink %s", f.Outcome, f.Path[0].Outcome)
	}
}
