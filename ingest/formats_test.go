package ingest_test

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"tracewatch/ingest"
	"tracewatch/internal/enginetest"
	"tracewatch/trace"
)

func samples(t testing.TB) (names []string) {
	entries, err := os.ReadDir("../testdata/formats")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// story has one line an event: its kind, with ! if untrusted, then what it says.
func story(events []*trace.Event) string {
	var lines []string
	for _, e := range events {
		kind := string(e.Kind)
		if e.Trust == trace.Untrusted {
			kind += "!"
		}
		if e.ParentRunID != "" {
			kind = "> " + kind
		}
		if e.Error != "" {
			kind += " failed"
		}
		parts := []string{kind, e.Tool, e.Key, string(e.Layer), string(e.Decision), e.URL, e.Query, string(e.Args), e.Content, e.Error}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	return strings.Join(lines, "\n")
}

func TestOneIncidentInEveryFormat(t *testing.T) {
	tell := func(events []*trace.Event) string {
		var alerts []string
		for _, f := range enginetest.Findings(trace.High, events...) {
			if strings.HasPrefix(f.Rule, "exfil.") || events[0].Kind != trace.KindToolCall {
				alerts = append(alerts, fmt.Sprint(f.Rule, " ", f.Severity, " ", f.Destination, " ", len(f.Path)))
			}
		}
		return story(slices.DeleteFunc(slices.Clone(events), func(e *trace.Event) bool { return e.Tool == "" })) + "\n" + strings.Join(alerts, "\n")
	}
	native := clean(t, "../testdata/formats/native.jsonl")
	if !strings.Contains(tell(native), "exfil.fragmented critical alder-creek.example 4") {
		t.Fatal(tell(native))
	}
	for _, name := range samples(t) {
		want := tell(native)
		if name == "mcp.jsonl" {
			want = tell(native[2:]) // MCP has no prompt.
		}
		if got := tell(clean(t, "../testdata/formats/"+name)); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestSpansInAnyOrderAndTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"otel-genai.jsonl", "otel-logs.jsonl", "openinference-flat.jsonl", "openai-agents.jsonl", "langfuse.jsonl", "langsmith.jsonl", "chat-requests.jsonl"} {
		text := sample(t, name)
		want, lines := placeless(clean(t, file(t, text))), slices.Collect(strings.Lines(text+text))
		for range 5 {
			random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			if got := placeless(clean(t, folder(t, "a.jsonl", strings.Join(lines[:5], ""), "b.jsonl", strings.Join(lines[5:], "")))); got != want {
				t.Fatalf("%s: got\n%s\nwant\n%s", name, got, want)
			}
		}
	}
}

// The assembler is saved and restored before each record, and lets each go at once.
func TestStreamingTellsTheSameStory(t *testing.T) {
	parser, _ := ingest.NewParser(ingest.Options{})
	for _, name := range samples(t) {
		for _, wait := range []time.Duration{0, time.Hour} {
			var events []*trace.Event
			assembler, now := &ingest.Assembler{}, time.Unix(1, 0)
			for record, err := range ingest.FileRecords(t.Context(), "../testdata/formats/"+name) {
				var saved bytes.Buffer
				if err == nil {
					err = gob.NewEncoder(&saved).Encode(assembler)
				}
				if assembler = new(ingest.Assembler); err != nil || gob.NewDecoder(&saved).Decode(assembler) != nil {
					t.Fatal(name, err)
				}
				parsed, _ := parser.Parse(record)
				events = slices.Concat(events, assembler.Add("s", parsed, now), assembler.Flush(now, wait))
			}
			events = append(events, assembler.Flush(now, 0)...)
			slices.SortStableFunc(events, ingest.Compare)
			got, want := strings.Split(story(once(events)), "\n"), strings.Split(story(clean(t, "../testdata/formats/"+name)), "\n")
			if wait == 0 { // A prompt may come before or after the system text.
				slices.Sort(got[:2])
				slices.Sort(want[:2])
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s, waiting %s: got\n%s", name, wait, strings.Join(got, "\n"))
			}
		}
	}
}

func TestCollectorProtobuf(t *testing.T) {
	for _, name := range []string{"otel-genai.jsonl", "otel-logs.jsonl"} {
		var bare, framed, packed []byte
		for line := range strings.Lines(sample(t, name)) {
			traces, _ := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(line))
			message, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
			if logs, _ := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(line)); logs.LogRecordCount() > 0 {
				message, _ = new(plog.ProtoMarshaler).MarshalLogs(logs)
			}
			small := zstded(string(message))
			bare = append(bare, message...)
			framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(message))), message...)
			packed = append(binary.BigEndian.AppendUint32(packed, uint32(len(small))), small...)
		}
		want := placeless(clean(t, "../testdata/formats/"+name))
		for _, content := range [][]byte{bare, framed, packed} {
			if got := placeless(clean(t, file(t, string(content)))); got != want {
				t.Errorf("%s: got\n%s", name, got)
			}
		}
	}
}

func TestIdentity(t *testing.T) {
	parser, _ := ingest.NewParser(ingest.Options{Identity: ingest.Identity{Tenant: "org", User: "who"}})
	for data, want := range map[string]string{
		`{"run_id":"r","kind":"log"}`:                                                                   "header/",
		`{"run_id":"r","kind":"log","tenant":"own","who":"ana"}`:                                        "own/ana",
		`{"metadata":{"org":"meta"},"messages":[{"role":"user","content":"hi"}]}`:                       "meta/",
		`{"span_id":"1","name":"x","attributes":{"tool.name":"t"},"resource":{"org":"res","who":"bo"}}`: "res/bo",
	} {
		parsed, err := parser.Parse(ingest.Record{Data: []byte(data), Origin: "t/0@7", Headers: map[string]string{"org": "header"}})
		var a ingest.Assembler
		events := append(a.Add("s", parsed, time.Time{}), a.Flush(time.Time{}, 0)...)
		if err != nil || len(events) != 1 || events[0].Tenant+"/"+events[0].User != want || events[0].Origin != "t/0@7" {
			t.Errorf("%s: got %s, %v", data, placeless(events), err)
		}
	}
}

func TestAssemblerKeepsToItsBudget(t *testing.T) {
	parser, _ := ingest.NewParser(ingest.Options{})
	a, calls := ingest.Assembler{MaxBytes: 256 << 10}, 0
	for i := range 3000 {
		parsed, _ := parser.Parse(ingest.Record{Data: fmt.Appendf(nil, `{"trace_id":"t%d","span_id":"a","name":"x","attributes":{"tool.name":"t"}}`, i)})
		calls += len(a.Add("s", parsed, time.Unix(int64(i), 0)))
	}
	if kept := len(a.Traces) + len(a.Runs); kept > 600 || calls+len(a.Flush(time.Time{}, 0)) != 3000 {
		t.Errorf("%d traces and runs kept, %d calls let go", kept, calls)
	}
	if a.Expire(time.Unix(3000, 0)); len(a.Traces)+len(a.Runs)+len(a.Streams) > 0 {
		t.Error("state outlived its horizon")
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range samples(f) {
		f.Add(sample(f, name))
	}
	for _, c := range cases(f) {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, content string) {
		var c collector
		if _, err := ingest.Read(t.Context(), []string{"f"}, ingest.Options{FS: fstest.MapFS{"f": {Data: []byte(content)}}}, &c); err != nil {
			t.Fatal(err)
		}
		for _, e := range c.events {
			if e.Tenant == "" || e.RunID == "" || e.ID == "" || e.Origin == "" || !slices.Contains(trace.Kinds, e.Kind) || !utf8.Valid(e.AppendJSON(nil)) {
				t.Errorf("incomplete or invalid: %q", e.AppendJSON(nil))
			}
		}
	})
}

type testCase struct{ name, input, story string }

// cases reads testdata/*.txtar, in which each input is followed by its story.
func cases(t testing.TB) (all []testCase) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for pair := range slices.Chunk(archive.Files, 2) {
			all = append(all, testCase{pair[0].Name, string(pair[0].Data), strings.TrimSpace(string(pair[1].Data))})
		}
	}
	return all
}

func TestCases(t *testing.T) {
	for _, c := range cases(t) {
		read, tally := read(t, ingest.Options{}, file(t, c.input))
		got, runs := story(once(slices.Clone(read.events))), map[string]bool{}
		for _, e := range read.events {
			runs[e.RunID] = true
		}
		if len(runs) > 1 {
			got += fmt.Sprintf("\n(%d runs)", len(runs))
		}
		for _, cause := range slices.Sorted(maps.Keys(tally.Skipped)) {
			got += fmt.Sprintf("\n(%d %s)", tally.Skipped[cause], cause)
		}
		if strings.TrimSpace(got) != c.story || tally.Unreadable > 0 {
			t.Errorf("%s: %v, got\n%s", c.name, tally.Problems, got)
		}
	}
}
