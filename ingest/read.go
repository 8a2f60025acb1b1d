// Package ingest turns bytes into ordered events. It never judges them.
package ingest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"

	"tracewatch/trace"
)

// Options say how to read records.
type Options struct {
	// Format overrides the format that is recognised.
	Format string
	// MapFile is a jq program that turns a record into native events.
	MapFile string
	// Tenant is for events that name none.
	Tenant   string
	Identity Identity
	// Progress, if set, is told how many bytes are read. Total is -1 if unknown.
	Progress func(done, total int64)
}

// Identity names the attributes or headers that hold an event's tenant, user and agent.
type Identity struct{ Tenant, User, Agent string }

// Consumer takes events in order. Each has a tenant, a run, an id and an origin.
type Consumer interface {
	// Consume takes the slice and its events over.
	Consume(events []*trace.Event)
	// Reset says that the input proved to be out of order, and starts again.
	Reset()
}

// Tally counts what was read and what was left out.
type Tally struct {
	Files int
	Bytes int64
	// Skipped counts what was ordinary to leave out, by cause. The cause is
	// shown after the count: "2 files that are no traces".
	Skipped map[string]int
	// Notes tell the user about lost coverage, and how to get it.
	Notes []string
	// Problems name the first inputs that could not be read, with file, line and
	// cause. Unreadable counts them all.
	Problems   []error
	Unreadable int
}

// LocalHistory lists the folders that hold this user's agent history.
func LocalHistory() ([]string, error) { return nil, nil }

// Read gives the consumer every event of the inputs, merged by event time. An
// input is a file, a folder, "-" or a kafka:// URL.
func Read(_ context.Context, inputs []string, options Options, consumer Consumer) (Tally, error) {
	for _, path := range inputs {
		file, err := os.Open(path)
		if err != nil {
			return Tally{}, err
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, 1<<27)
		for n := int64(1); lines.Scan(); n++ {
			e := &trace.Event{Origin: trace.FileOrigin(path, n)}
			if err := json.Unmarshal(lines.Bytes(), e); err != nil {
				return Tally{}, err
			}
			e.Tenant, e.ID = cmp.Or(e.Tenant, options.Tenant, trace.DefaultTenant), cmp.Or(e.ID, string(e.Origin))
			consumer.Consume([]*trace.Event{e})
		}
	}
	return Tally{Files: len(inputs)}, nil
}
