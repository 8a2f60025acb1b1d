package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"tracewatch/trace"
)

func TestAReaderSeesWhatIsPublished(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	r := must(Open(dir))
	batch := steps("r1", 1, 3)
	batch.Findings = []trace.Finding{finding("f1", 1, "r1"), finding("f2", 1, "r1")}
	batch.Secrets = []trace.Secret{{Tenant: "acme", Name: "DB_PASSWORD", Fingerprint: "9c1e02ab", Channels: []trace.Channel{trace.ChannelModel}}}
	check(t, w.Publish(batch))
	same(t, "changed", must(r.Refresh()), true)
	same(t, "runs", must(r.Runs()), batch.Runs)
	same(t, "findings", must(r.Findings()), batch.Findings)
	same(t, "secrets", must(r.Secrets()), batch.Secrets)

	next := steps("r1", 4, 5)
	next.Findings = []trace.Finding{finding("f1", 2, "r1"), finding("f2", 2, "r1")}
	next.Findings[1].SupersededBy = "f1"
	check(t, w.Publish(next))
	check(t, w.Publish(steps("r2", 1, 2)))
	same(t, "changed", must(r.Refresh()), true)
	same(t, "run", must(r.Runs())[0], next.Runs[0])
	same(t, "findings", must(r.Findings()), next.Findings[:1])
	same(t, "steps", must(r.Steps("acme", "r1")), steps("r1", 1, 5).Records)
	same(t, "another tenant's steps", len(must(r.Steps("other", "r1"))), 0)

	check(t, w.Checkpoint(saving("state")))
	same(t, "changed by a checkpoint", must(r.Refresh()), false)
}

func TestAReplayAddsNothingTwice(t *testing.T) {
	times := map[string]func(*trace.Event){
		"timed":   func(*trace.Event) {},
		"untimed": func(e *trace.Event) { e.Time = time.Time{} },
		"wild":    func(e *trace.Event) { e.Time = e.Time.AddDate(e.Step%7*100-300, 0, 0) },
	}
	for name, retime := range times {
		t.Run(name, func(t *testing.T) {
			part := func(from, to int) trace.Batch {
				batch := steps("r1", from, to)
				for _, r := range batch.Records {
					retime(r.Event)
				}
				return batch
			}
			dir := t.TempDir()
			w := open(t, dir, Shard{})
			for from := 1; from < 20; from += 2 {
				check(t, errors.Join(w.Publish(part(from, from+1)), w.Tidy(0)))
			}
			check(t, w.Close())
			w = open(t, dir, Shard{})
			replay := part(5, 25)
			replay.Records = append(replay.Records, replay.Records...)
			check(t, w.Publish(replay))
			same(t, "records", records(t, dir), part(1, 25).Records)
		})
	}
}

func TestACheckpointIsEncryptedAndResumes(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	same(t, "with no checkpoint", resume(t, w), "")
	check(t, w.Checkpoint(saving("old state")))
	check(t, w.Checkpoint(saving("half of a secret")))
	check(t, w.Close())

	same(t, "resumed", resume(t, open(t, dir, Shard{})), "half of a secret")
	same(t, "checkpoint files", len(must(filepath.Glob(filepath.Join(dir, "shards/main/data/*")))), 1)
	for path, content := range contents(t, dir) {
		if strings.Contains(content, "secret") {
			t.Errorf("%s holds the state in clear", path)
		}
	}
}

func TestEverythingIsPrivate(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o755))
	w := open(t, dir, Shard{})
	check(t, errors.Join(w.Publish(steps("r1", 1, 1)), w.Checkpoint(saving("state"))))
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestWritersAreRefused(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	if _, err := OpenWriter(dir, testKey, Shard{}); !errors.Is(err, ErrLocked) {
		t.Errorf("a second writer got %v", err)
	}
	check(t, w.Close())
	if err := w.Publish(steps("r1", 1, 1)); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a closed writer got %v", err)
	}
	if _, err := OpenWriter(dir, bytes.Repeat([]byte{8}, 32), Shard{}); !errors.Is(err, ErrWrongKey) {
		t.Errorf("a wrong key got %v", err)
	}
	if _, err := OpenWriter(dir, testKey, Shard{Name: "../out"}); err == nil {
		t.Error("a shard may lie outside the store")
	}
	if _, err := OpenWriter(filepath.Join(dir, "shards"), testKey, Shard{}); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("a folder with other files got %v", err)
	}
}

func TestALaterGenerationFencesAnEarlierOne(t *testing.T) {
	dir := t.TempDir()
	stale := open(t, dir, PartitionShard("traces", 0, 4))
	check(t, errors.Join(stale.Publish(steps("r1", 1, 2)), stale.Checkpoint(saving("two"))))
	check(t, open(t, dir, PartitionShard("traces", 1, 4)).Publish(steps("r2", 1, 1)))

	next := open(t, dir, PartitionShard("traces", 0, 5))
	state := resume(t, next)
	same(t, "the state that follows the partition", state, "two")
	_, reopened := OpenWriter(dir, testKey, PartitionShard("traces", 0, 4))
	for _, err := range []error{stale.Publish(steps("r1", 3, 9)), stale.Checkpoint(saving("nine")), stale.Tidy(1), reopened} {
		if !errors.Is(err, ErrFenced) {
			t.Errorf("a stale writer got %v", err)
		}
	}
	check(t, errors.Join(stale.Close(), next.Publish(steps("r1", 3, 3))))
	same(t, "events of both shards", len(records(t, dir)), 4)

	check(t, next.Close())
	check(t, open(t, dir, PartitionShard("traces", 0, 1)).Publish(steps("r1", 4, 4)))
	same(t, "events after the group was made anew", len(records(t, dir)), 5)
}

func TestDeadLettersAreKeptOnce(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir, Shard{})
	first, second := DeadLetter{"traces/0@7", "not JSON", dawn}, DeadLetter{"traces/0@9", "too large", dawn}
	check(t, errors.Join(w.Reject([]DeadLetter{first}), w.Reject([]DeadLetter{first, second})))
	same(t, "letters", must(must(Open(dir)).DeadLetters()), []DeadLetter{first, second})
}

func TestALargeBatchComesBackWhole(t *testing.T) {
	dir := t.TempDir()
	batch := steps("r1", 1, 5000)
	for _, r := range batch.Records {
		r.Event.Content += strings.Repeat("-", r.Event.Step%2000)
	}
	check(t, open(t, dir, Shard{}).Publish(batch))
	if !reflect.DeepEqual(must(must(Open(dir)).Steps("acme", "r1")), batch.Records) {
		t.Error("the records differ")
	}
}
