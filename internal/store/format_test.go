package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tracewatch/trace"
)

// versionOne copies the store in testdata, which version 1 wrote under testKey.
// Never write that store again: it stands for those on users' disks.
func versionOne(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return dir
}

func TestAVersionOneStoreStillOpens(t *testing.T) {
	dir := versionOne(t)
	same(t, "events", intact(t, dir).Events, 3)
	want := steps("r1", 1, 3)
	want.Records[0].Event.Content = "第 1 页 ‹piece›"
	r := must(Open(dir))
	same(t, "steps", must(r.Steps("acme", "r1")), want.Records)
	same(t, "runs", must(r.Runs()), want.Runs)
	same(t, "findings", must(r.Findings()), []trace.Finding{finding("f1", 2, "r1")})
	same(t, "secret", must(r.Secrets())[0].Name, "DB_PASSWORD")
	same(t, "dead letters", must(r.DeadLetters()), []DeadLetter{{"traces/0@7", "not JSON", dawn}})

	w := open(t, dir, Shard{})
	same(t, "checkpoint", resume(t, w), "state")
	more := steps("r1", 1, 4)
	more.Findings = []trace.Finding{finding("f1", 3, "r1")}
	check(t, w.Publish(more))
	must(r.Refresh())
	same(t, "events after a replay", intact(t, dir).Events, 4)
	same(t, "runs after a replay", must(r.Runs()), more.Runs)
	same(t, "findings after a replay", must(r.Findings()), more.Findings)
}

func TestANewerFormatIsRefused(t *testing.T) {
	for _, name := range []string{markerFile, "shards/main/manifest"} {
		dir := versionOne(t)
		check(t, editFile(filepath.Join(dir, name), func(text []byte) []byte {
			return bytes.Replace(text, []byte(`"format":1`), []byte(`"format":2`), 1)
		}))
		_, reading := Open(dir)
		_, writing := OpenWriter(dir, testKey, Shard{})
		for _, err := range []error{reading, writing} {
			if err == nil || !strings.Contains(err.Error(), "format version 2, and this release reads up to 1: upgrade") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

// FuzzSegment reads a damaged segment, which may fail and must not crash.
func FuzzSegment(f *testing.F) {
	paths := must(filepath.Glob("testdata/v1/shards/main/data/*.parquet"))
	for i, path := range paths {
		size := uint16(must(os.Stat(path)).Size())
		for _, at := range []uint16{4, 30, size / 4, size / 2, size - 200, size - 6} {
			f.Add(uint8(i), at, []byte{0xff, 0x7f})
		}
	}
	// These crash the Parquet library's own row reader.
	f.Add(uint8(1), uint16(17), []byte{0})
	f.Add(uint8(1), uint16(1994), []byte{0})
	f.Fuzz(func(t *testing.T, which uint8, at uint16, damage []byte) {
		dir := versionOne(t)
		check(t, editFile(filepath.Join(dir, strings.TrimPrefix(paths[int(which)%len(paths)], "testdata/v1")), func(content []byte) []byte {
			copy(content[int(at)%len(content):], damage)
			return content
		}))
		r := must(Open(dir))
		_, stepsErr := r.Steps("acme", "r1")
		_, runsErr := r.Runs()
		_, lettersErr := r.DeadLetters()
		if err := errors.Join(stepsErr, runsErr, lettersErr); err != nil && len(must(Verify(dir, testKey))[0].Problems) == 0 {
			t.Errorf("the store verifies and cannot be read: %v", err)
		}
	})
}
