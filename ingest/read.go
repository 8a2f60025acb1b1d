// Package ingest turns bytes into ordered events. It never judges them.
//
// A Parser reads one record of any format, with no state. An Assembler turns parsed
// records into events, and Compare orders them. Read does all three for finite inputs.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"tracewatch/ingest/format"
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
	// FS, if set, holds the inputs, which are then all files.
	FS fs.FS
	// Progress, if set, is told how many bytes are read. Total is -1 if unknown.
	Progress func(done, total int64)
}

// Consumer takes events in order. Each has a tenant, a run, an id and an origin.
type Consumer interface {
	// Consume takes the slice and its events over.
	Consume(events []*trace.Event)
	// Reset says that the input proved to be out of order, and starts again.
	Reset()
}

const (
	// Inputs smaller than this together are sorted in memory.
	smallBytes = 8 << 20
	// Compressed traces are taken to be this many times their stored size.
	usualRatio = 8

	// CaptureAdvice is for the user whose spans hold no content.
	CaptureAdvice = "spans with no content cannot be analysed: turn capture on (OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT for OpenTelemetry, " +
		"TRACELOOP_TRACE_CONTENT for OpenLLMetry; unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS)"
)

// Read gives the consumer every event of the inputs, merged by event time. An
// input is a file, a folder, "-" or a kafka:// URL.
func Read(ctx context.Context, names []string, options Options, consumer Consumer) (Tally, error) {
	parser, err := NewParser(options)
	if err != nil {
		return Tally{}, err
	}
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	var listing Tally
	inputs, err := listInputs(ctx, names, options, &listing)
	if err != nil {
		return Tally{}, err
	}
	plan := merge{options: options, parser: parser, consumer: consumer, window: jitterBytes}
	plan.fit(ctx, inputs)

	pass := plan
	if err = pass.run(ctx, inputs); errors.Is(err, errOutOfOrder) {
		consumer.Reset()
		pass = plan
		pass.window, pass.final = unbounded, true
		err = pass.run(ctx, inputs)
	}
	tally := pass.tally
	tally.add(listing)
	if tally.Skipped[format.NoContent] > 0 {
		tally.Notes = append(tally.Notes, CaptureAdvice)
	}
	if pass.late > 0 {
		tally.problem(fmt.Errorf("%d piped events were too far out of order to be sorted, and were analysed late: save them to a file and scan that", pass.late))
	}
	return tally, err
}

// fit chooses how much waits, by the size and kind of the inputs.
func (m *merge) fit(ctx context.Context, inputs []*input) {
	var expected int64
	sized := true
	for _, in := range inputs {
		if in.once {
			m.window, m.final = pipeBytes, true
		}
		sized = sized && in.size >= 0
		m.total += in.size
		if expected += in.size; strings.HasSuffix(in.name, ".gz") || strings.HasSuffix(in.name, ".zst") {
			expected += in.size * (usualRatio - 1)
		}
	}
	if !sized {
		m.total = -1
	}
	if expected >= smallBytes && len(inputs) > 1 {
		m.findStarts(ctx, inputs)
	} else if sized && expected < smallBytes {
		m.window = 2 * smallBytes
	}
}

// A file with no time in this many records is taken to have none.
const maxPeeked = 32

// findStarts looks up when each file begins, so that it is opened only then.
func (m *merge) findStarts(ctx context.Context, inputs []*input) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, in := range inputs {
		if in.size < 0 {
			continue
		}
		group.Go(func() error {
			peeked := 0
			// What is wrong with a record is reported when it is read in earnest.
			for record, err := range in.records(ctx) {
				var parsed Parsed
				if err == nil {
					parsed, _ = m.parser.Parse(record)
				}
				in.start = parsed.Time()
				if peeked++; len(parsed.Events)+len(parsed.Spans) > 0 || peeked == maxPeeked {
					break
				}
			}
			return nil
		})
	}
	_ = group.Wait()
}
