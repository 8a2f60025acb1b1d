//go:build unix

package store

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"tracewatch/trace"
)

// withRoom lets no file grow past a size, as on a disk that fills up.
func withRoom(t *testing.T, size uint64, write func() error) error {
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	return write()
}

func TestAFullDiskLeavesTheStoreWhole(t *testing.T) {
	// The limit would also hit the log that go test keeps of this process.
	dir := os.Getenv(writerEnv)
	if dir == "" {
		if out, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	w := open(t, dir, Shard{})
	// The manifest is now larger than a segment, so that either can be what fails.
	check(t, w.Publish(steps("r1", 1, 2)))
	for w.manifest.size < 20_000 {
		check(t, w.Checkpoint(saving("state")))
	}
	masking := trace.Batch{Redactions: []trace.Redaction{{Tenant: "acme", RunID: "r1", EventID: "e1", Text: "of r1", Label: "‹piece›"}}}
	for _, write := range []func() error{
		func() error { return w.Publish(steps("r1", 3, 4)) },
		func() error { return w.Publish(masking) },
		func() error { return w.Checkpoint(saving("later state")) },
	} {
		before := contents(t, dir)
		for _, room := range []int64{0, 500, w.manifest.size + 40} {
			if err := withRoom(t, uint64(room), write); !errors.Is(err, syscall.EFBIG) {
				t.Fatalf("with room for %d bytes: %v", room, err)
			}
			same(t, "files", contents(t, dir), before)
		}
		check(t, write())
	}
	same(t, "events", intact(t, dir).Events, 4)
	state := resume(t, w)
	same(t, "state", state, "later state")
}

const writerEnv = "TRACEWATCH_TEST_WRITE_TO"

// child runs the test again in a process of its own, which writes to dir.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), writerEnv+"="+dir)
	return cmd
}

// writeUntilKilled is the child process: it goes on from its checkpoint, and
// prints each step once that is published.
func writeUntilKilled(t *testing.T, dir string) {
	w := open(t, dir, Shard{})
	step := 0
	if state := resume(t, w); state != "" {
		must(fmt.Sscan(state, &step))
	}
	for {
		step++
		check(t, errors.Join(w.Publish(steps("r1", step, step)), w.Tidy(0)))
		if step%5 == 0 {
			check(t, w.Checkpoint(saving(fmt.Sprint(step))))
		}
		// Replaced files go at once, which is hardest on readers.
		w.endRetirement()
		must(fmt.Println(step))
	}
}

func TestKillingTheWriterLosesAndRepeatsNothing(t *testing.T) {
	if dir := os.Getenv(writerEnv); dir != "" {
		writeUntilKilled(t, dir)
	}
	dir := t.TempDir()
	check(t, open(t, dir, Shard{}).Close())
	live := must(Open(dir))
	whole := func(least int) {
		must(live.Refresh())
		got := must(live.Steps("acme", "r1"))
		same(t, "steps", got, steps("r1", 1, max(least, len(got))).Records)
		intact(t, dir)
	}
	for round := range 8 {
		child := child(t, dir)
		published := bufio.NewReader(must(child.StdoutPipe()))
		check(t, child.Start())
		var step int
		for range 6 {
			must(fmt.Fscanln(published, &step))
		}
		whole(step)
		time.Sleep(time.Duration(round) * 700 * time.Microsecond)
		check(t, child.Process.Kill())
		_ = child.Wait()
		whole(step)
	}
	same(t, "records", len(records(t, dir)), len(must(live.Steps("acme", "r1"))))
}
