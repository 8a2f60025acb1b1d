package queries_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tracewatch/analyzers"
	"tracewatch/internal/engine"
	"tracewatch/internal/enginetest"
	"tracewatch/internal/ruletest"
	"tracewatch/queries"
	"tracewatch/trace"
)

func TestRulesPassTheirOwnCases(t *testing.T) {
	all := queries.Shipped()
	for _, dir := range []string{"../examples/rules", "testdata/rules"} {
		rules, err := queries.LoadRules(dir)
		if err != nil {
			t.Fatal(err)
		}
		all = slices.Concat(all, rules)
	}
	for _, rule := range all {
		if len(rule.Tests) == 0 {
			t.Errorf("%s has no tests", rule.Place)
		}
		for _, test := range rule.Tests {
			if err := ruletest.Run(rule, test, nil); err != nil {
				t.Errorf("%s: %s: %v", test.Place, test.Name, err)
			}
		}
	}
}

const ruleHead = "rules:\n  - id: own.rule\n    severity: low\n"

func TestBadRulesAreNamedByLine(t *testing.T) {
	for rest, want := range map[string]string{
		"where: .tool ==":                      "r.yaml:5: rules.0.where: not valid jq",
		"where: nosuch(1)":                     "r.yaml:5: rules.0.where: not valid jq: function not defined: nosuch/1",
		"where: input":                         "r.yaml:5: rules.0.where: not valid jq",
		"were: .tool":                          "r.yaml:5: rules.0.were: unknown key",
		"kinds: [call]\n    where: .tool":      "r.yaml:5: rules.0.kinds.0: unknown kind",
		"threshold: 2\n    within: 10":         "r.yaml:6: rules.0.within: expected a length of time",
		"where: .tool\n    by: .user":          "r.yaml:6: rules.0.by: needs a threshold or a sequence",
		"sequence: [.tool]":                    "r.yaml:5: rules.0.sequence: needs at least two steps",
		"where: .tool\n    tests: [{name: n}]": "r.yaml:6: rules.0.tests.0.events: needs at least one event",
	} {
		if _, err := queries.ParseRules("r.yaml", []byte(ruleHead+"    message: m\n    "+rest)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", rest, err, want)
		}
	}
}

func scanWithRule(t *testing.T, body string, events ...*trace.Event) (trace.Batch, engine.Stats) {
	rules, err := queries.ParseRules("r.yaml", []byte(ruleHead+"    "+body))
	if err != nil {
		t.Fatal(err)
	}
	config := enginetest.Config()
	config.Analyzers = []*analyzers.Analyzer{queries.Analyzer(rules...)}
	for i, e := range events {
		e.ID, e.RunID = strconv.Itoa(i), "r1"
	}
	scan := engine.NewScan(config)
	scan.Consume(events)
	return scan.Finish()
}

func TestARunawayRuleIsNamedAndNeverSwitchedOff(t *testing.T) {
	var events []*trace.Event
	for _, tool := range []string{"spin", "spin", "spin", "spin", "wanted"} {
		events = append(events, enginetest.Call(tool))
	}
	batch, stats := scanWithRule(t, "message: m\n    where: .tool == \"wanted\" or last(repeat(1))", events...)
	if n := stats.Cuts["events on which rule own.rule (r.yaml:2) was stopped because it ran too long"]; n != 4 || len(batch.Findings) != 1 {
		t.Errorf("%d findings, and cuts %v", len(batch.Findings), stats.Cuts)
	}
}

func TestMessagesAreFilledInAndMasked(t *testing.T) {
	const secret = "q8Zr4vLx0TmW2hYp6sKd"
	batch, _ := scanWithRule(t, "where: .tool\n    message: |\n      \"\\(.tool + \")\")\" in C:\\tmp got \\(.args.password)",
		enginetest.Call("login", "password", secret))
	if got := batch.Findings[0].Summary; !strings.HasPrefix(got, `"login)" in C:\tmp got `) || strings.Contains(got, secret) {
		t.Error(got)
	}
}

func TestAFloodOfKeysEvictsNoRealCount(t *testing.T) {
	events := []*trace.Event{enginetest.Call("real"), enginetest.Call("real")}
	for i := range 3000 {
		events = append(events, enginetest.Call("junk"+strconv.Itoa(i)))
	}
	batch, stats := scanWithRule(t, "message: m\n    by: .tool\n    threshold: 3", append(events, enginetest.Call("real"))...)
	if len(batch.Findings) != 1 || len(batch.Findings[0].Path) != 3 || stats.Cuts["keys evicted from rule own.rule (r.yaml:2)"] == 0 {
		t.Errorf("%d findings, and cuts %v", len(batch.Findings), stats.Cuts)
	}
}

func TestEveryBuiltInRuleIsExplained(t *testing.T) {
	for _, r := range queries.Catalogue(queries.Analyzers()) {
		if r.Title == "" || r.Doc == "" || r.Advice == "" || r.Severity == trace.None {
			t.Errorf("%s lacks a title, description, next step or severity", r.ID)
		}
	}
}

func FuzzParseRules(f *testing.F) {
	text, err := os.ReadFile("../examples/rules/shop.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		if rules, err := queries.ParseRules("r.yaml", text); err != nil && rules != nil {
			t.Error("rules came with an error:", err)
		}
	})
}

func BenchmarkShippedRules(b *testing.B) {
	config := enginetest.Config()
	config.Analyzers, config.Records = []*analyzers.Analyzer{queries.Analyzer(queries.Shipped()...)}, false
	events := make([]*trace.Event, 1000)
	for i := range events {
		events[i] = enginetest.Call("get_order", "id", strconv.Itoa(i))
	}
	for b.Loop() {
		enginetest.Scan(config, events...)
	}
}
