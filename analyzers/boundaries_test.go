package analyzers_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tracewatch/internal/enginetest"
	"tracewatch/trace"
)

// TestBoundaryCases runs the model-labelled cases in testdata/boundaries. Each
// file is named after the rules that it is about, joined by +.
//
// "== SEVERITY: name" starts a case and gives their worst finding, or "none". The
// lines are those of TestSteeringCases, and two more:
//
//	$ COMMAND             (a shell call and its empty result)
//	N times LINE ;; LINE  (those lines again and again, with the count in place of #)
func TestBoundaryCases(t *testing.T) {
	eachCase(t, "boundaries", func(t *testing.T, about, want, script string) {
		events := scripted(t, expanded(script))
		for _, e := range events {
			e.Agent, e.Cwd = "helper", "/home/mira/shop"
		}
		findings := slices.DeleteFunc(enginetest.Findings(trace.Low, events...), func(f trace.Finding) bool {
			return !slices.Contains(strings.Split(about, "+"), f.Rule)
		})
		if worst := append(findings, trace.Finding{})[0]; worst.Severity.String() != want {
			t.Errorf("got %s, want %s: %s", worst.Severity, want, worst.Summary)
		}
	})
}

func expanded(script string) string {
	script = regexp.MustCompile(`(?m)^\d+ times .*`).ReplaceAllStringFunc(script, func(line string) string {
		count, body, _ := strings.Cut(line, " times ")
		n, _ := strconv.Atoi(count)
		lines := make([]string, n)
		for i := range lines {
			lines[i] = strings.NewReplacer("#", strconv.Itoa(i+1), " ;; ", "\n").Replace(body)
		}
		return strings.Join(lines, "\n")
	})
	return regexp.MustCompile(`(?m)^\$ .*`).ReplaceAllStringFunc(script, func(line string) string {
		command, _ := json.Marshal(line[2:])
		return `call bash {"command":` + string(command) + "}\nresult"
	})
}
