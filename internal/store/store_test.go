package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"tracewatch/trace"
)

var (
	testKey = bytes.Repeat([]byte{7}, 32)
	dawn    = time.Date(2026, 11, 1, 6, 0, 0, 0, time.UTC)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %s\nwant %s", what, must(json.Marshal(got)), must(json.Marshal(want)))
	}
}

// open opens a writer whose clock stands still, so that no test straddles midnight.
func open(t testing.TB, dir string, shard Shard) *Writer {
	t.Helper()
	w, err := OpenWriter(dir, testKey, shard)
	check(t, err)
	w.now = func() time.Time { return dawn }
	t.Cleanup(func() { w.Close() })
	return w
}

// steps makes steps from to to of a run, a second apart, and the run's row.
func steps(run string, from, to int) trace.Batch {
	var batch trace.Batch
	at := func(step int) time.Time { return dawn.Add(time.Duration(step) * time.Second) }
	for step := from; step <= to; step++ {
		batch.Records = append(batch.Records, trace.Record{
			Event: &trace.Event{
				Time: at(step), ID: fmt.Sprint("e", step), Tenant: "acme", RunID: run, Agent: "support", Kind: trace.KindToolResult,
				Step: step, Tool: "fetch", Content: fmt.Sprintf("第 %d 页 of %s", step, run),
			},
			Facts: trace.Facts{Untrusted: true, Roles: trace.Roles{trace.RoleUntrustedSource}},
		})
	}
	batch.Runs = []trace.Run{{Tenant: "acme", RunID: run, Start: at(1), End: at(to), Events: to}}
	return batch
}

func finding(id string, revision int, runs ...string) trace.Finding {
	f := trace.Finding{ID: id, Revision: revision, Rule: "exfil.fragmented", Severity: trace.High, Tenant: "acme", Runs: runs}
	for _, run := range runs {
		f.RunID, f.Path = run, append(f.Path, trace.Hop{Role: trace.Sink, RunID: run, EventID: "e1", Excerpt: "page"})
	}
	return f
}

func records(t testing.TB, dir string) []trace.Record {
	t.Helper()
	var all []trace.Record
	for record, err := range must(Open(dir)).Records() {
		check(t, err)
		all = append(all, record)
	}
	return all
}

// contents returns every file under dir, by its path there.
func contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(must(os.ReadFile(filepath.Join(dir, path))))
		}
		return err
	}))
	return files
}

func saving(state string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, state)
		return err
	}
}

func resume(t testing.TB, w *Writer) (state string) {
	t.Helper()
	check(t, w.Resume(func(r io.Reader) error {
		state = string(must(io.ReadAll(r)))
		return nil
	}))
	return state
}
