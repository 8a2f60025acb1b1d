package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/trace"
)

// closing is the account of what was read, so that silence never passes for safety.
type closing struct {
	tally ingest.Tally
	stats engine.Stats
	runs  int
}

// nothing reports whether there was nothing to analyse, which must not read as a clean result.
func (c *closing) nothing() bool { return c.stats.Events == 0 }

// close writes the account to stderr. Unreadable input outranks any other exit status.
func (c *closing) close(err error) error {
	for _, problem := range c.tally.Problems {
		complain(problem)
	}
	if more := c.tally.Unreadable - len(c.tally.Problems); more > 0 {
		complain(fmt.Errorf("and %d more that could not be read", more))
	}
	fmt.Fprintf(os.Stderr, "read %s in %s from %s (%s)\n", english.Plural(c.stats.Events, "event", ""),
		english.Plural(c.runs, "run", ""), english.Plural(c.tally.Files, "input", ""), humanize.Bytes(uint64(c.tally.Bytes)))
	skipped := map[string]int{"redelivered events": c.stats.Redelivered}
	maps.Copy(skipped, c.tally.Skipped)
	printCounts("skipped ", skipped)
	printCounts("at a limit, ", c.stats.Cuts)
	for _, note := range c.tally.Notes {
		fmt.Fprintln(os.Stderr, trace.Printable(note))
	}
	if c.stats.WithContent == 0 && c.tally.Unreadable == 0 {
		fmt.Fprintln(os.Stderr, "there was nothing to analyse: the input holds no message content")
	}
	if c.tally.Unreadable > 0 && (err == nil || errors.Is(err, exitFound)) {
		return exitTrouble
	}
	return err
}

// printCounts puts each count after its cause, which is plural, so that one reads as well as many.
func printCounts(heading string, counts map[string]int) {
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		if counts[cause] > 0 {
			fmt.Fprintf(os.Stderr, "%s%s: %d\n", heading, trace.Printable(cause), counts[cause])
		}
	}
}
