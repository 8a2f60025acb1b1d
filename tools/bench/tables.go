package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (b bench) scan(input string) []string {
	return []string{b.binary, "scan", "--format", "jsonl", input}
}

func (b bench) peers(large string) error {
	files, err := filepath.Glob(filepath.Join(large, "*.jsonl"))
	if err != nil {
		return err
	}
	names, commands := []string{"`tracewatch scan`"}, [][]string{b.scan(large)}
	for _, peer := range []struct {
		name    string
		command []string
	}{
		{"`tracewatch scan`, one core", append([]string{"taskset", "-c", "0"}, b.scan(large)...)},
		{"`betterleaks dir`", []string{"betterleaks", "dir", "--exit-code", "0", large}},
		{"`jq -c .`", append([]string{"jq", "-c", "."}, files...)},
	} {
		if _, err := exec.LookPath(peer.command[0]); err == nil {
			names, commands = append(names, peer.name), append(commands, peer.command)
		}
	}
	times, err := b.measure(commands...)
	heading("Command", "Wall, ms", "CPU, ms", "Peak MB", "Times as long as `scan`")
	for i, t := range times {
		fmt.Printf("| %s | %d | %d | %d | %.2f |\n", names[i], t.wall.Milliseconds(), t.cpu.Milliseconds(), t.peakMB, t.wall.Seconds()/times[0].wall.Seconds())
	}
	return err
}

func (b bench) commands(large string) error {
	small, err := b.traffic("small", shape{calls: 4, runs: 1, destinations: 2, tenants: 1})
	if err != nil {
		return err
	}
	stores := map[string]string{small: filepath.Join(b.dir, "small-store"), large: filepath.Join(b.dir, "large-store")}
	key := filepath.Join(b.dir, "key")
	for input, store := range stores {
		if out, err := exec.Command(b.binary, "scan", input, "--store", store, "--key-file", key).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	heading("Command", "Nine lines, ms", "Transcripts, ms", "Peak MB")
	for _, line := range []string{
		"scan INPUT", "scan INPUT --format sarif", "scan INPUT --format html", "scan INPUT --policy examples/policy.yaml",
		"scan INPUT --rules examples/rules", "scan INPUT --store NEW", "runs INPUT", "events INPUT", "events INPUT --jq .kind",
		"trace site1.example INPUT", "layers INPUT --policy examples/policy.yaml", "policy init INPUT", "query rotate INPUT",
		"scan --store STORE", "events --store STORE", "trace site1.example --store STORE", "query rotate --store STORE", "store verify --store STORE",
	} {
		command := func(input string) []string {
			words := strings.Fields(line)
			for i := range words {
				words[i] = strings.NewReplacer("INPUT", input, "STORE", stores[input], "NEW", filepath.Join(b.dir, "scratch")).Replace(words[i])
			}
			return slices.Concat([]string{b.binary}, words, []string{"--key-file", key})
		}
		times, err := b.measure(command(small), command(large))
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %d | %d | %d |\n", line, times[0].wall.Milliseconds(), times[1].wall.Milliseconds(), times[1].peakMB)
	}
	return nil
}

// scaling grows the traffic tenfold, and with it one thing that state is kept for.
func (b bench) scaling(string) error {
	heading("Ten times the", "Before, ms", "After, ms", "Ratio", "Peak MB after")
	for _, c := range []struct {
		name          string
		before, after shape
	}{
		{"input", shape{10000, 500, 20, 50, 1}, shape{100000, 5000, 20, 50, 1}},
		{"run length", shape{5000, 1, 20, 50, 1}, shape{50000, 1, 20, 50, 1}},
		{"live secrets", shape{5000, 100, 1000, 50, 1}, shape{50000, 1000, 10000, 50, 1}},
		{"destinations", shape{5000, 100, 20, 5000, 1}, shape{50000, 1000, 20, 50000, 1}},
		{"tenants", shape{5000, 500, 500, 50, 500}, shape{50000, 5000, 5000, 50, 5000}},
	} {
		before, err := b.traffic("before", c.before)
		if err != nil {
			return err
		}
		after, err := b.traffic("after", c.after)
		if err != nil {
			return err
		}
		times, err := b.measure(b.scan(before), b.scan(after))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d | %d | %.1f | %d |\n", c.name, times[0].wall.Milliseconds(), times[1].wall.Milliseconds(), times[1].wall.Seconds()/times[0].wall.Seconds(), times[1].peakMB)
	}
	return nil
}
