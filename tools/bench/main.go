// Command bench times tracewatch as users call it, on input that it makes.
// It prints Markdown tables. Run it from the project's root, on an idle machine:
//
//	go run ./tools/bench
//
// betterleaks and jq are timed on the same bytes if they are on the PATH.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	repeats = flag.Int("n", 7, "runs of each command; the median counts")
	given   = flag.String("input", "", "`folder` of .jsonl transcripts to use in place of the made ones")
	parts   = flag.String("only", "peers,commands,formats,scaling", "tables to print")
)

type bench struct {
	*maker
	binary string
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "tracewatch-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := bench{binary: filepath.Join(dir, "tracewatch")}
	if out, err := exec.Command("go", "build", "-o", b.binary, "./cmd/tracewatch").CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, out)
	}
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	if b.maker, err = newMaker(dir, strings.TrimSpace(string(goRoot))); err != nil {
		return err
	}
	large := *given
	if large == "" {
		if large, err = b.transcripts("large", 500); err != nil {
			return err
		}
	}
	tables := map[string]func(string) error{"peers": b.peers, "commands": b.commands, "formats": b.formats, "scaling": b.scaling}
	for part := range strings.SplitSeq(*parts, ",") {
		if tables[part] == nil {
			return fmt.Errorf("no table named %q", part)
		}
		if err := tables[part](large); err != nil {
			return err
		}
	}
	return nil
}

type timing struct {
	wall, cpu time.Duration
	peakMB    int64
}

// measure runs the commands in turn, again and again, so that a busy moment
// costs each the same, and returns the median run of each.
func (b bench) measure(commands ...[]string) ([]timing, error) {
	runs := make([][]timing, len(commands))
	for range *repeats {
		for i, command := range commands {
			if err := os.RemoveAll(filepath.Join(b.dir, "scratch")); err != nil {
				return nil, err
			}
			cmd := exec.Command(command[0], command[1:]...)
			var stderr strings.Builder
			cmd.Env, cmd.Stderr = append(os.Environ(), "XDG_CONFIG_HOME="+filepath.Join(b.dir, "config")), &stderr
			start := time.Now()
			if err := cmd.Run(); err != nil {
				return nil, fmt.Errorf("%v: %w\n%s", command[:2], err, &stderr)
			}
			state := cmd.ProcessState
			runs[i] = append(runs[i], timing{time.Since(start), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss >> 10})
		}
	}
	medians := make([]timing, len(commands))
	for i := range runs {
		slices.SortFunc(runs[i], func(a, b timing) int { return cmp.Compare(a.wall, b.wall) })
		medians[i] = runs[i][len(runs[i])/2]
	}
	return medians, nil
}

func heading(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}
