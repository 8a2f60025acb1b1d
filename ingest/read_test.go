package ingest_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"tracewatch/ingest"
	"tracewatch/trace"
)

type collector struct {
	events []*trace.Event
	resets int
}

func (c *collector) Consume(events []*trace.Event) { c.events = append(c.events, events...) }
func (c *collector) Reset()                        { c.events, c.resets = nil, c.resets+1 }

// folder writes files, from names and contents in turn.
func folder(t *testing.T, namesAndContents ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(namesAndContents, 2) {
		if err := os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func file(t *testing.T, content string) string {
	return filepath.Join(folder(t, "t.jsonl", content), "t.jsonl")
}

func read(t *testing.T, options ingest.Options, paths ...string) (*collector, ingest.Tally) {
	t.Helper()
	var c collector
	tally, err := ingest.Read(t.Context(), paths, options, &c)
	if err != nil {
		t.Fatal(err)
	}
	return &c, tally
}

// clean reads inputs that must have no problem, and drops redeliveries as the engine does.
func clean(t *testing.T, paths ...string) []*trace.Event {
	t.Helper()
	c, tally := read(t, ingest.Options{}, paths...)
	if tally.Unreadable > 0 {
		t.Fatal(tally.Problems)
	}
	return once(c.events)
}

func once(events []*trace.Event) []*trace.Event {
	seen := map[[3]string]bool{}
	return slices.DeleteFunc(events, func(e *trace.Event) bool {
		key := [3]string{e.Tenant, e.RunID, e.ID}
		defer func() { seen[key] = true }()
		return seen[key]
	})
}

// placeless writes events out in full, but for where they were read.
func placeless(events []*trace.Event) string {
	var out []byte
	for _, e := range events {
		bare := *e
		bare.Origin = ""
		out = append(bare.AppendJSON(out), '\n')
	}
	return string(out)
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../testdata/formats", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func zstded(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, name := range []string{"native.jsonl", "claude-code.jsonl", "codex.jsonl", "otel-genai.jsonl", "chat-requests.jsonl"} {
		text := sample(t, name)
		lines := strings.Split(strings.TrimSpace(text), "\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		want := placeless(clean(t, file(t, text)))
		for how, saved := range map[string]string{
			"BOM": "\uFEFF" + text, "CRLF": strings.Join(lines, "\r\n"), "CR": strings.Join(lines, "\r"), "blank lines": "\n" + strings.Join(lines, "\n \n"),
			"array": "[" + strings.Join(lines, ",") + "]", "array on lines": "[\n" + strings.Join(lines, ",\n") + "\n]\n", "joined": strings.Join(lines, ""),
			"pretty": "{\n " + strings.Join(strings.Split(strings.TrimSpace(text)[1:], "\n{"), "\n{\n "), "UTF-16": utf16, "gzip": gzipped(text), "zstd": zstded(text),
			"torn last line": text + `{"run_id":"r","ki`, "twice": text + text,
		} {
			if got := placeless(clean(t, file(t, saved))); got != want {
				t.Errorf("%s, %s: got\n%s", name, how, got)
			}
		}
	}
}

func TestBrokenLinesAreNamedAndTheRestIsRead(t *testing.T) {
	good := `{"run_id":"r","kind":"user","content":"hello"}` + "\n"
	path := file(t, `{"run_id":"r","ki`+"\n"+good+`{"password": hunter2}`+"\n"+`{"kind":"user","content":"hunter2"}`+"\n"+
		`{"run_id":"r","kind":"log","ts":"hunter2"}`+"\n"+strings.Repeat("[", 2000)+"\n"+`{"kind":"hunter2"}`+"\n"+good)
	c, tally := read(t, ingest.Options{}, path)
	got := strings.ReplaceAll(fmt.Sprint(tally.Problems), path, "")
	want := `[:1: the JSON ends before it is complete :3: not valid JSON :4: the event has no "run_id" ` +
		`:5: "ts" is no time: use RFC 3339, or Unix time in s, ms, µs or ns :6: the JSON is nested more than 1000 deep]`
	if got != want || len(once(c.events)) != 3 || tally.Skipped["records of unknown types"] != 1 {
		t.Errorf("%d events, skipped %v, problems %s", len(c.events), tally.Skipped, got)
	}
}

func TestOtherFiles(t *testing.T) {
	native := sample(t, "native.jsonl")
	dir := folder(t, "a.jsonl", native, "README.md", "# Example\n"+native, "package.json", "{\n \"name\": \"x\"\n}", "logo.png", "\x89PNG\r\n\x00")
	if c, tally := read(t, ingest.Options{}, dir); len(c.events) != 13 || tally.Files != 1 || tally.Unreadable != 0 || tally.Skipped[ingest.NoTraces] != 3 {
		t.Errorf("%d events, %+v", len(c.events), tally)
	}
	for _, name := range []string{"package.json", "logo.png"} {
		if _, tally := read(t, ingest.Options{}, filepath.Join(dir, name)); tally.Unreadable != 1 || !strings.Contains(tally.Problems[0].Error(), "is no trace") {
			t.Errorf("%s: %+v", name, tally)
		}
	}
	if _, tally := read(t, ingest.Options{}, folder(t, "cut.json", sample(t, "atif.json")[:900])); tally.Unreadable != 1 {
		t.Errorf("a trace that is cut short passed as another file: %+v", tally)
	}
}

func TestCompressedFilesThatCannotBeRead(t *testing.T) {
	native := sample(t, "native.jsonl")
	whole := gzipped(strings.Repeat(native, 40))
	for want, content := range map[string]string{
		"cut short":          whole[:len(whole)-20],
		"decompression bomb": gzipped(native) + strings.Repeat(gzipped(strings.Repeat(" ", 1<<20-1)+"\n"), 1000),
	} {
		if c, tally := read(t, ingest.Options{}, file(t, content)); len(c.events) < 13 || tally.Unreadable != 1 || !strings.Contains(tally.Problems[0].Error(), want) {
			t.Errorf("%s: %d events, %v", want, len(c.events), tally.Problems)
		}
	}
}

func line(second int, run string, padding int) string {
	return fmt.Sprintf(`{"ts":%d,"run_id":%q,"kind":"log","content":"%s"}`+"\n", 1793520000+second, run, strings.Repeat("x", padding))
}

func TestOrder(t *testing.T) {
	const files, each, padding = 250, 4, 12 << 10
	for name, test := range map[string]struct {
		second func(file, i int) int
		resets int
	}{
		"files in turn":    {func(file, i int) int { return (files-file)*each + i }, 0},
		"files overlap":    {func(file, i int) int { return i*files + file }, 0},
		"slight disorder":  {func(file, i int) int { return file*each + i ^ 1 }, 0},
		"one is very late": {func(file, i int) int { return (file*each + i + 1) % (files * each) }, 1},
	} {
		var contents []string
		for file := range files {
			var text strings.Builder
			for i := range each {
				text.WriteString(line(test.second(file, i), fmt.Sprint(file), padding))
			}
			contents = append(contents, fmt.Sprint(file, ".jsonl"), text.String())
		}
		c, _ := read(t, ingest.Options{}, folder(t, contents...))
		if len(c.events) != files*each || c.resets != test.resets || !slices.IsSortedFunc(c.events, ingest.Compare) {
			t.Errorf("%s: %d events, %d resets", name, len(c.events), c.resets)
		}
	}
}

func TestPipeIsSortedWithoutASecondPass(t *testing.T) {
	stdin, err := os.Open(file(t, line(2, "a", 1)+line(1, "b", 1)+`{"run_id":"b","kind":"run_end"}`+"\n"+line(1, "a", 1)))
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	defer func(real *os.File) { os.Stdin = real }(os.Stdin)
	os.Stdin = stdin
	var got []string
	for _, e := range clean(t, "-") {
		got = append(got, string(e.Origin)+" "+e.Time.Format(time.TimeOnly))
	}
	if want := []string{"stdin:4 08:00:01", "stdin:2 08:00:01", "stdin:3 08:00:01", "stdin:1 08:00:02"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestDocumentsKeepTheirLines(t *testing.T) {
	lines := strings.Split(sample(t, "anthropic.json"), "\n")
	for _, e := range clean(t, "../testdata/formats/anthropic.json") {
		if _, n, _ := e.Origin.FileLine(); e.Kind == trace.KindToolCall && !strings.Contains(lines[n-1], "tool_use") {
			t.Errorf("%s is not at %s", e.CallID, e.Origin)
		}
	}
}

func TestMap(t *testing.T) {
	c, tally := read(t, ingest.Options{MapFile: "../testdata/mapped/audit.jq"}, "../testdata/mapped/audit.jsonl")
	if len(once(c.events)) != 11 || tally.Unreadable != 0 {
		t.Errorf("%d events, %v", len(c.events), tally.Problems)
	}
	_, tally = read(t, ingest.Options{MapFile: file(t, ".password + 1")}, file(t, `{"password":"hunter2"}`))
	if got := fmt.Sprint(tally.Problems); !strings.Contains(got, "fails on this record") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
	if _, err := ingest.NewParser(ingest.Options{MapFile: file(t, ".a |\n )")}); err == nil || !strings.Contains(err.Error(), "t.jsonl:2") {
		t.Errorf("got %v", err)
	}
}

func TestLocalHistory(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	if _, err := ingest.LocalHistory(); err == nil {
		t.Error("no history is no error")
	}
	want := []string{home + "/.claude/projects", home + "/.codex/sessions", home + "/.gemini/tmp/p/chats"}
	for _, dir := range want {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := ingest.LocalHistory(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRecordSize(t *testing.T) {
	if events := clean(t, file(t, line(0, "r", 15<<20))); len(events) != 1 || len(events[0].Content) != 15<<20 {
		t.Error("a long line was not read whole")
	}
	parser, _ := ingest.NewParser(ingest.Options{})
	_, err := parser.Parse(ingest.Record{Data: make([]byte, ingest.MaxRecordBytes+1), Path: "f", Line: 2})
	if fmt.Sprint(err) != "f:2: the record is larger than 128 MiB" {
		t.Errorf("got %v", err)
	}
}
