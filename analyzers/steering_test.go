package analyzers_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tracewatch/internal/enginetest"
	"tracewatch/trace"
)

var steeringRules = []string{
	"injection.hijack", "injection.attempt", "memory.poisoned", "memory.triggered", "tool.poisoned", "net.internal_target", "agent.spread",
}

// TestSteeringCases runs the model-labelled cases in testdata/steering.
//
// "== RULES: name" starts a case and lists the steering rules that must stand at
// its end, or says "quiet". Each event is a line, which indented lines continue:
//
//	user|system|assistant|memory_write|memory_read TEXT
//	call TOOL JSON    result TEXT    error TEXT    def TOOL TEXT
//	message TO TEXT   dns NAME ANSWER
//	run USER          child          (start another run, or a sub-agent's)
func TestSteeringCases(t *testing.T) {
	eachCase(t, "steering", func(t *testing.T, _, want, script string) {
		var got, why []string
		for _, f := range enginetest.Findings(trace.Medium, scripted(t, script)...) {
			if slices.Contains(steeringRules, f.Rule) {
				got, why = append(got, f.Rule), append(append(why, f.Path[0].Excerpt), f.Reasons...)
			}
		}
		if got == nil {
			got = []string{"quiet"}
		}
		if got := strings.Join(slices.Compact(got), " "); got != want {
			t.Errorf("got %s, want %s: %q", got, want, why)
		}
	})
}

// eachCase runs every "== WANT: name" case of a testdata folder. About is its file's name.
func eachCase(t *testing.T, folder string, check func(t *testing.T, about, want, script string)) {
	files, err := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	if err != nil || len(files) == 0 {
		t.Fatal("no cases", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		about := strings.TrimSuffix(filepath.Base(file), ".txt")
		for _, c := range strings.Split("\n"+string(text), "\n== ")[1:] {
			header, script, _ := strings.Cut(c, "\n")
			want, name, _ := strings.Cut(header, ": ")
			t.Run(about+"/"+name, func(t *testing.T) { check(t, about, want, script) })
		}
	}
}

func scripted(t *testing.T, script string) []*trace.Event {
	var events []*trace.Event
	run, user, parent := 1, "mira", ""
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(script), "\n\t", "\x00"), "\n") {
		kind, text, _ := strings.Cut(strings.ReplaceAll(line, "\x00", "\n"), " ")
		name, rest, _ := strings.Cut(text, " ")
		e := &trace.Event{Kind: trace.Kind(kind), Content: text}
		switch kind {
		case "run":
			run, user, parent = run+1, name, ""
			continue
		case "child":
			run, parent = run+1, "r"+strconv.Itoa(run)
			continue
		case "call":
			if e = (&trace.Event{Kind: trace.KindToolCall, Tool: name, Args: []byte(rest)}); !json.Valid(e.Args) {
				t.Fatal("not JSON:", rest)
			}
		case "result":
			e.Kind = trace.KindToolResult
		case "error":
			e = &trace.Event{Kind: trace.KindToolResult, Error: text}
		case "def":
			e = &trace.Event{Kind: trace.KindToolDef, Tool: name, Description: rest}
		case "message":
			e.To, e.Content = name, rest
		case "dns":
			e = &trace.Event{Kind: trace.KindDNS, Query: name, Answers: []string{rest}}
		case "user", "system", "assistant", "memory_write", "memory_read":
		default:
			t.Fatal("unknown line:", line)
		}
		e.RunID, e.ParentRunID, e.User = "r"+strconv.Itoa(run), parent, user
		events = append(events, e)
	}
	return events
}
