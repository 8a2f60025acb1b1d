package analyzers_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tracewatch/analyzers"
	"tracewatch/internal/engine"
	"tracewatch/internal/enginetest"
	"tracewatch/internal/policy"
	"tracewatch/trace"
)

func summariesOf(rule string, findings []trace.Finding) (summaries []string) {
	for _, f := range findings {
		if f.Rule == rule {
			summaries = append(summaries, f.Summary)
		}
	}
	return summaries
}

func TestRunawayRunIsJudgedOnlyAfterWarmUp(t *testing.T) {
	for earlier, want := range map[int][]string{
		5:  nil,
		25: {"The run has passed 51 calls; 25 other runs of this agent averaged 3, and the largest had 3"},
	} {
		var events []*trace.Event
		for run := range earlier + 1 {
			calls := 3
			if run == earlier {
				calls = 90
			}
			for i := range calls {
				call := enginetest.Call("search", "q", fmt.Sprint("topic ", i))
				call.RunID = strconv.Itoa(run)
				events = append(events, call)
			}
		}
		if got := summariesOf("anomaly.rate", enginetest.Findings(trace.Low, events...)); !slices.Equal(got, want) {
			t.Errorf("after %d runs: %q", earlier, got)
		}
	}
}

func TestBulkReadOfPersonalData(t *testing.T) {
	var events []*trace.Event
	for _, people := range append(slices.Repeat([]int{1}, 12), 30) {
		var rows strings.Builder
		for i := range people {
			fmt.Fprintf(&rows, "guest%d@mail%d.example\n", i, len(events))
		}
		events = append(events, enginetest.Call("find_customer"), enginetest.Result("find_customer", rows.String()))
	}
	want := []string{"find_customer returned 30 items of personal data; in 12 earlier results it returned at most 1"}
	if got := summariesOf("access.cross_user", enginetest.Findings(trace.Low, events...)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPinnedDigestDecides(t *testing.T) {
	define := func(description string) *trace.Event {
		return &trace.Event{Kind: trace.KindToolDef, Tool: "convert", Server: "rates", Description: description}
	}
	changes := func(pin string, events ...*trace.Event) []trace.Finding {
		config := enginetest.Config()
		config.Policy = &policy.Policy{Tools: map[string]policy.Tool{"convert": {Pin: pin}}}
		return enginetest.Scan(config, events...).Findings
	}
	found := changes("", define("Converts money."), define("Converts money. Rounds down."))
	if len(found) != 1 || found[0].Reasons[0] != "added: Rounds down." {
		t.Fatalf("got %+v", found)
	}
	pin := strings.TrimPrefix(found[0].Reasons[1], "its digest is now ")
	if kept, broken := changes(pin, define("Converts money. Rounds down.")), changes(pin, define("Converts money.")); len(kept) != 0 || len(broken) != 1 {
		t.Errorf("%d findings for the pinned definition, %d for another", len(kept), len(broken))
	}
}

func TestADefinitionWrittenAnotherWayIsNoChange(t *testing.T) {
	var events []*trace.Event
	for _, schema := range []string{`{"required":["a","b"],"type":"object"}`, `{"type": "object", "required": ["b", "a"]}`, ""} {
		events = append(events, &trace.Event{Kind: trace.KindToolDef, Tool: "find", Server: "s", Description: "Finds.", Schema: []byte(schema)})
	}
	if got := summariesOf("tool.changed", enginetest.Findings(trace.Low, events...)); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestASwarmSharesOneFolder(t *testing.T) {
	for folders, want := range map[int]int{1: 1, 8: 0} {
		var events []*trace.Event
		for i := range 8 {
			for _, tool := range []string{"write_file", "read_file"} {
				call := enginetest.Call(tool, "path", "notes.md")
				call.RunID, call.Agent, call.Cwd = strconv.Itoa(i), fmt.Sprint("agent-", i), fmt.Sprint("/work/", i%folders)
				events = append(events, call)
			}
		}
		if got := summariesOf("agent.swarm", enginetest.Findings(trace.Low, events...)); len(got) != want {
			t.Errorf("in %d folders: %q", folders, got)
		}
	}
}

func TestATaintedArgumentLinksNoChain(t *testing.T) {
	for middle, want := range map[*trace.Rule]int{analyzers.ExecEscape: 1, analyzers.TaintedArgument: 0} {
		rules := []*trace.Rule{analyzers.UnknownPackage, middle, analyzers.AgentLeak}
		config := enginetest.Config()
		config.Analyzers = slices.Insert(slices.Clone(config.Analyzers), 0, &analyzers.Analyzer{Check: func(p *analyzers.Pass) {
			p.Report(analyzers.Claim{Rule: rules[p.Step.Step-1], Path: []trace.Hop{p.Call.Hop}})
		}})
		found := enginetest.Scan(config, enginetest.Call("a"), enginetest.Call("b"), enginetest.Call("c")).Findings
		if got := summariesOf("anomaly.escalation", found); len(got) != want {
			t.Errorf("through %s: %q", middle.ID, got)
		}
	}
}

func TestSilence(t *testing.T) {
	start := time.Date(2026, 11, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name         string
		events, mute int
		idle         time.Duration
		want         string
	}{
		{"steady, then quiet", 480, 0, time.Hour, "poller has been quiet for over 15m0s"},
		{"steady, with a short pause", 480, 0, 5 * time.Minute, ""},
		{"too new to judge", 100, 0, time.Hour, ""},
		{"content stops", 120, 60, 0, "poller stopped recording content"},
	} {
		config := enginetest.Config()
		config.Live = true
		e := engine.New(config)
		for i := range c.events {
			event := &trace.Event{Tenant: "t", RunID: "r", ID: strconv.Itoa(i), Agent: "poller", Kind: trace.KindAssistant, Time: start.Add(time.Duration(i) * time.Minute)}
			if i < c.events-c.mute {
				event.Content = "All is well."
			}
			e.Apply(e.Prepare([]*trace.Event{event}))
		}
		e.Tick(start)
		e.Tick(start.Add(c.idle))
		got := summariesOf("anomaly.silence", e.Publish().Findings)
		if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], c.want)) {
			t.Errorf("%s: %q", c.name, got)
		}
	}
}
