package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// onDisk reports whether any row of any Parquet file, listed or not, holds text.
func onDisk(t *testing.T, dir, text string) bool {
	t.Helper()
	for _, path := range must(filepath.Glob(filepath.Join(dir, "shards/*/data/*.parquet"))) {
		for _, r := range must(parquet.ReadFile[row](path)) {
			if strings.Contains(string(r.Doc)+string(r.Facts), text) {
				return true
			}
		}
	}
	return false
}

func TestLateMaskingLeavesNoCopy(t *testing.T) {
	const piece, label = "Zq7xK2", "‹piece 1 of 9c1e02ab›"
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	check(t, w.Publish(steps("earlier", 1, 2)))
	leak := steps("r1", 1, 1)
	leak.Records[0].Event.Content = "GET /c?v=" + piece
	leak.Runs[0].FirstInterception = &trace.Interception{Layer: trace.LayerEgress, Reason: "refused /c?v=" + piece}
	leak.Findings = []trace.Finding{finding("f1", 1, "r1")}
	leak.Findings[0].Path[0].Excerpt = "v=" + piece
	check(t, w.Publish(leak))
	echo := steps("r1", 2, 2)
	echo.Runs, echo.Records[0].Event.Content, echo.Records[0].Facts.CallEventID = nil, "no page "+piece, "e1"
	check(t, w.Publish(echo))
	for step := 1; step <= mergeCount; step++ {
		check(t, errors.Join(w.Publish(steps("later", step, step)), w.Tidy(0)))
	}
	r := must(Open(dir))
	same(t, "before", must(r.Findings())[0].Path[0].Excerpt, "v="+piece)
	same(t, "on disk before", onDisk(t, dir, piece), true)

	redaction := trace.Redaction{Tenant: "acme", RunID: "r1", EventID: "e1", Text: piece, Label: label}
	check(t, w.Publish(trace.Batch{Redactions: []trace.Redaction{redaction}}))
	same(t, "on disk after", onDisk(t, dir, piece), false)
	// The reader's segments are gone, and it finds their successors by itself.
	same(t, "event", must(r.Steps("acme", "r1"))[0].Event.Content, "GET /c?v="+label)
	same(t, "changed", must(r.Refresh()), true)
	same(t, "finding", must(r.Findings())[0].Path[0].Excerpt, "v="+label)
	same(t, "events", len(records(t, dir)), 4+mergeCount)

	check(t, w.Publish(leak))
	same(t, "event after a replay", must(must(Open(dir)).Steps("acme", "r1"))[0].Event.Content, "GET /c?v="+label)
	intact(t, dir)
}

func TestABatchIsMaskedOnItsWayIn(t *testing.T) {
	const piece = "Zq7xK2"
	leak := steps("r1", 1, 1)
	leak.Records[0].Event.Content = "GET /c?v=" + piece
	leak.Findings = []trace.Finding{finding("f1", 1, "r1")}
	leak.Findings[0].Path[0].Excerpt = "v=" + piece
	masked := leak
	masked.Redactions = []trace.Redaction{{Tenant: "acme", RunID: "r1", EventID: "e1", Text: piece, Label: "‹piece›"}}
	for name, batches := range map[string][]trace.Batch{"new": {masked}, "replayed": {leak, masked}} {
		dir := t.TempDir()
		w := open(t, dir, Shard{})
		for _, batch := range batches {
			check(t, w.Publish(batch))
		}
		same(t, name+" on disk", onDisk(t, dir, piece), false)
		same(t, name+" rewritten", w.manifest.edition > 0, len(batches) > 1)
	}
}

func TestMaskingCopiesTheOtherRowGroups(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	var batch trace.Batch
	for _, run := range []string{"a", "b", "c"} {
		part := steps(run, 1, 4)
		for _, r := range part.Records {
			r.Event.Content = "piece-" + run + strings.Repeat(" ", groupBytes/4)
		}
		batch.Records = append(batch.Records, part.Records...)
	}
	check(t, w.Publish(batch))
	check(t, w.Publish(trace.Batch{Redactions: []trace.Redaction{{Tenant: "acme", RunID: "b", EventID: "e2", Text: "piece-b", Label: "‹piece›"}}}))
	var got []string
	for _, run := range []string{"a", "b", "c"} {
		for _, r := range must(must(Open(dir)).Steps("acme", run)) {
			got = append(got, strings.TrimSpace(r.Event.Content))
		}
	}
	same(t, "contents", strings.Join(got, " "), strings.Repeat("piece-a ", 4)+"piece-b ‹piece› piece-b piece-b"+strings.Repeat(" piece-c", 4))
}

func TestACopyThatACrashLeftIsDeleted(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	check(t, w.Publish(steps("r1", 1, 1)))
	path := must(Open(dir)).EventFiles()[0]
	unmasked := must(os.ReadFile(path))
	check(t, w.Publish(trace.Batch{Redactions: []trace.Redaction{{Tenant: "acme", RunID: "r1", EventID: "e1", Text: "of r1", Label: "‹piece›"}}}))
	check(t, errors.Join(w.Close(), os.WriteFile(path, unmasked, fileMode)))
	same(t, "leftovers", intact(t, dir).Leftovers, 1)
	open(t, dir, Shard{})
	same(t, "on disk", onDisk(t, dir, "of r1"), false)
}
