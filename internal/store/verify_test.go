package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func intact(t testing.TB, dir string) Verdict {
	t.Helper()
	verdicts := must(Verify(dir, testKey))
	for _, v := range verdicts {
		check(t, errors.Join(v.Problems...))
	}
	return verdicts[0]
}

func editFile(path string, edit func([]byte) []byte) error {
	return os.WriteFile(path, edit(must(os.ReadFile(path))), fileMode)
}

func flip(content []byte) []byte {
	content[len(content)/2] ^= 1
	return content
}

func TestVerifyShowsTampering(t *testing.T) {
	lines := func(edit func([][]byte) [][]byte) func(string, []string) error {
		return func(shard string, _ []string) error {
			return editFile(filepath.Join(shard, manifestFile), func(text []byte) []byte {
				return bytes.Join(edit(slices.Collect(bytes.Lines(text))), nil)
			})
		}
	}
	dropLast := lines(func(l [][]byte) [][]byte { return l[:len(l)-1] })
	for name, c := range map[string]struct {
		tamper func(shard string, events []string) error
		want   string
		// stopsWriter says that writing on would hide it.
		stopsWriter bool
	}{
		"edited segment": {func(_ string, e []string) error { return editFile(e[0], flip) }, "edited or swapped", false},
		"longer segment": {func(_ string, e []string) error {
			return editFile(e[0], func(b []byte) []byte { return append(b, 0) })
		}, "edited or swapped", false},
		"swapped segments": {func(_ string, e []string) error {
			return errors.Join(os.Rename(e[0], e[0]+"x"), os.Rename(e[1], e[0]), os.Rename(e[0]+"x", e[1]))
		}, "edited or swapped", false},
		"missing segment": {func(_ string, e []string) error { return os.Remove(e[1]) }, "is missing", false},
		"extra segment": {func(shard string, e []string) error {
			return os.Link(e[0], filepath.Join(shard, dataDir, "events-00000009-0123456789abcdef-01234567.parquet"))
		}, "is extra", false},
		"edited checkpoint": {func(shard string, _ []string) error {
			return editFile(must(filepath.Glob(shard + "/data/checkpoint*"))[0], flip)
		}, "edited or swapped", false},
		"edited entry": {lines(func(l [][]byte) [][]byte {
			l[1] = bytes.Replace(l[1], []byte(`"rows":2`), []byte(`"rows":1`), 1)
			return l
		}), "manifest:2: the entry was edited", true},
		"removed entry":      {lines(func(l [][]byte) [][]byte { return slices.Delete(l, 2, 3) }), "chain is broken", true},
		"removed start":      {lines(func(l [][]byte) [][]byte { return l[1:] }), "start of the manifest", true},
		"removed last entry": {dropLast, "was cut", true},
		"cut in a line":      {lines(func(l [][]byte) [][]byte { return append(l[:2], l[2][:99]) }), "was cut", true},
		"emptied manifest":   {lines(func([][]byte) [][]byte { return nil }), "was cut", true},
		"removed manifest":   {func(shard string, _ []string) error { return os.Remove(shard + "/manifest") }, "manifest: no such file", true},
		"edited head":        {func(shard string, _ []string) error { return editFile(shard+"/head", flip) }, "head was edited", true},
		"cut, with no head": {func(shard string, _ []string) error {
			return errors.Join(dropLast(shard, nil), os.Remove(shard+"/head"))
		}, "head: no such file", true},
		"cut to the start, with no head": {func(shard string, _ []string) error {
			return errors.Join(lines(func(l [][]byte) [][]byte { return l[:1] })(shard, nil), os.Remove(shard+"/head"))
		}, "head: no such file", true},
		"no manifest and no head": {func(shard string, _ []string) error {
			return errors.Join(os.Remove(shard+"/manifest"), os.Remove(shard+"/head"))
		}, "head: no such file", true},
		"renamed shard": {func(shard string, _ []string) error { return os.Rename(shard, shard+"2") }, "another shard", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			w := open(t, dir, Shard{})
			check(t, errors.Join(w.Publish(steps("r1", 1, 2)), w.Publish(steps("r2", 1, 2)), w.Checkpoint(saving("state")), w.Close()))
			same(t, "events", intact(t, dir).Events, 4)
			check(t, c.tamper(filepath.Join(dir, "shards/main"), must(Open(dir)).EventFiles()))

			next, err := OpenWriter(dir, testKey, Shard{})
			if same(t, "a writer is refused", err != nil, c.stopsWriter); err == nil {
				check(t, next.Close())
			}
			var problems error
			for _, v := range must(Verify(dir, testKey)) {
				problems = errors.Join(append(v.Problems, problems)...)
			}
			if problems == nil || !strings.Contains(problems.Error(), c.want) {
				t.Errorf("got %v, want %q", problems, c.want)
			}
		})
	}
}

func TestCompactionDoesNotSignAnEdit(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	for step := 1; step <= mergeCount; step++ {
		check(t, w.Publish(steps("r1", step, step)))
	}
	check(t, editFile(must(Open(dir)).EventFiles()[0], flip))
	if err := w.Tidy(0); err == nil || !strings.Contains(err.Error(), "edited") {
		t.Errorf("got %v", err)
	}
}

func FuzzManifest(f *testing.F) {
	dir := f.TempDir()
	w := open(f, dir, Shard{})
	check(f, errors.Join(w.Publish(steps("r1", 1, 1)), w.Checkpoint(saving(""))))
	f.Add(must(os.ReadFile(w.manifest.path())))
	f.Add([]byte(strings.Repeat("0", macDigits) + ` {"format":1,"add":[{"name":"../../key"}]}` + "\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var m manifest
		for line := range bytes.Lines(text) {
			if m.take(line) != nil {
				break
			}
		}
		for _, listed := range m.whole().files() {
			if !filepath.IsLocal(listed.Name) {
				t.Errorf("the manifest names %q", listed.Name)
			}
		}
	})
}
