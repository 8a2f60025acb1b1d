package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestCompactionKeepsEveryRowInFewFiles(t *testing.T) {
	const publications = 40
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	live := must(Open(dir))
	for step := 1; step <= publications; step++ {
		check(t, errors.Join(w.Publish(steps("r1", step, step)), w.Tidy(0)))
		must(live.Refresh())
		same(t, "the run's events", must(live.Runs())[0].Events, step)
	}
	same(t, "records", records(t, dir), steps("r1", 1, publications).Records)
	w.now = func() time.Time { return dawn.Add(retirement) }
	check(t, w.Tidy(0))
	if v := intact(t, dir); v.Segments > 2*mergeCount || v.Leftovers > 0 {
		t.Errorf("%d segments and %d leftovers remain", v.Segments, v.Leftovers)
	}
}

func TestSegmentsStayFewWhateverTheirSizes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var segments []segment
		var total, rewritten int64
		for _, bits := range rapid.SliceOfN(rapid.IntRange(6, 25), 300, 300).Draw(t, "sizes") {
			segments, total = append(segments, segment{Size: 1 << bits, Published: total}), total+1<<bits
			if due := dueToMerge(segments); due != nil {
				merged := due[0]
				for _, s := range due[1:] {
					merged.Size += s.Size
				}
				at := slices.IndexFunc(segments, func(s segment) bool { return s.Published == merged.Published })
				segments, rewritten = slices.Replace(segments, at, at+len(due), merged), rewritten+merged.Size
			}
		}
		if int64(len(segments)) > 3*mergeCount+total/fullBytes*mergeCount || rewritten > 20*total {
			t.Fatalf("%d segments hold %d bytes, after rewriting %d", len(segments), total, rewritten)
		}
	})
}

func TestRetentionGoesByTheTimeOfWriting(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	check(t, errors.Join(w.Publish(steps("old", 1, 2)), w.Reject([]DeadLetter{{Origin: "a:1"}}), w.Checkpoint(saving("state"))))
	r := must(Open(dir))
	same(t, "runs", len(must(r.Runs())), 1)

	now := dawn.Add(40 * day)
	w.now = func() time.Time { return now }
	// These events are as old as the first, and were only just written.
	for step := 1; step <= mergeCount; step++ {
		check(t, errors.Join(w.Publish(steps("new", step, step)), w.Tidy(0)))
	}
	check(t, w.Tidy(30*day))
	same(t, "changed", must(r.Refresh()), true)
	same(t, "runs", must(r.Runs()), steps("new", 1, mergeCount).Runs)
	same(t, "dead letters", len(must(r.DeadLetters())), 0)
	now = now.Add(retirement)
	check(t, w.Tidy(30*day))
	same(t, "expired rows are on disk", onDisk(t, dir, "of old"), false)
	state := resume(t, w)
	same(t, "state", state, "state")
}

func TestTheManifestIsAppendedToAndStaysBounded(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	live := must(Open(dir))
	restarts := 0
	var before []byte
	for step := 1; step <= 40; step++ {
		check(t, errors.Join(w.commit(strings.Repeat("long", 4<<10), func(c *change) error {
			f, err := w.manifest.writeFile("checkpoint", ".enc", func(string, io.Writer) error { return nil })
			c.Checkpoint = &f
			return err
		}), w.Publish(steps("r1", step, step))))
		text := must(os.ReadFile(filepath.Join(dir, "shards/main/manifest")))
		if !bytes.HasPrefix(text, before) {
			restarts++
		}
		if before = text; len(text) > 2*manifestSlack {
			t.Fatalf("the manifest has %d bytes", len(text))
		}
		must(live.Refresh())
		same(t, "the run's events", must(live.Runs())[0].Events, step)
	}
	if restarts == 0 || restarts > 4 {
		t.Errorf("the manifest started afresh %d times", restarts)
	}
	same(t, "events", intact(t, dir).Events, 40)
}
