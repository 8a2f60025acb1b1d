package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tracewatch/internal/engine"
	"tracewatch/internal/enginetest"
	"tracewatch/internal/policy"
	"tracewatch/trace"
)

const samples = "../../testdata/traces"

func samplePaths(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(samples, "*.jsonl"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no samples", err)
	}
	return paths
}

func eachSample(t *testing.T, test func(t *testing.T, path string)) {
	for _, path := range samplePaths(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, path)
		})
	}
}

// configFor adds the sample's policy, if it has one.
func configFor(t *testing.T, path string) engine.Config {
	config := enginetest.Config()
	name := strings.TrimSuffix(filepath.Base(path), ".jsonl") + ".policy.yaml"
	var err error
	if config.Policy, err = policy.Load(filepath.Join(samples, "../policies", name), time.Time{}, nil); err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	return config
}

// expected reads the "expect" field of each line: the rule and severity of each
// finding whose path ends there.
func expected(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for i, line := range bytes.Split(bytes.TrimSpace(text), []byte("\n")) {
		var marked struct{ Expect []string }
		if err := json.Unmarshal(line, &marked); err != nil {
			t.Fatalf("line %d: %v", i+1, err)
		}
		for _, finding := range marked.Expect {
			want = append(want, fmt.Sprintf("line %d: %s", i+1, finding))
		}
	}
	return want
}

func TestSamplesGiveExactlyTheExpectedFindings(t *testing.T) {
	eachSample(t, func(t *testing.T, path string) {
		want := expected(t, path)
		findings, _ := trace.InMemory(enginetest.Scan(configFor(t, path), enginetest.Read(t, path)...)).Findings()
		for _, f := range findings {
			_, line, _ := f.Path[len(f.Path)-1].Origin.FileLine()
			got := fmt.Sprintf("line %d: %s %s", line, f.Rule, f.Severity)
			if i := slices.Index(want, got); i >= 0 {
				want = slices.Delete(want, i, i+1)
			} else {
				t.Errorf("surplus %s: %s", got, f.Summary)
			}
		}
		if len(want) > 0 {
			t.Errorf("missing %s", strings.Join(want, "; "))
		}
	})
}

func TestSnapshotAtEveryEventChangesNothing(t *testing.T) {
	eachSample(t, func(t *testing.T, path string) {
		config := configFor(t, path)
		config.Records = false
		want := enginetest.Scan(config, enginetest.Read(t, path)...)

		e := engine.New(config)
		for _, event := range enginetest.Read(t, path) {
			e.Apply(e.Prepare([]*trace.Event{event}))
			var saved bytes.Buffer
			err := e.Snapshot(&saved)
			if err == nil {
				e, err = engine.Restore(config, &saved)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		got := e.Publish()
		got.Redactions = nil
		if got, want := asJSON(t, got), asJSON(t, want); got != want {
			t.Errorf("with snapshots:\n%s\nwithout:\n%s", got, want)
		}
	})
}

func asJSON(t *testing.T, batch trace.Batch) string {
	text, err := json.Marshal(batch)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
