package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"tracewatch/ingest/format"
)

// chunk is some records of one input, which are parsed while earlier ones are merged.
type chunk struct {
	// done is closed once outcomes is filled.
	done     chan struct{}
	outcomes []outcome
	bytes    int
}

type outcome struct {
	Parsed
	err error
}

// unparsed is a chunk's records, whose bytes lie in one buffer that is used again.
type unparsed struct {
	records []Record
	data    []byte
}

var spare = sync.Pool{New: func() any { return new(unparsed) }}

// feed is an input that is being read.
type feed struct {
	*input
	chunks chan *chunk
	// frontier is the time that the input has got to.
	frontier time.Time
	// counted is how many of its bytes are in the tally.
	counted int64

	// Until a record is known the input may be no trace, so what went wrong is held back.
	known  bool
	unsure Tally
}

// begin reads ahead by that many chunks, each parsed on any core.
func (f *feed) begin(ctx context.Context, parser *Parser, chunkBytes, ahead int) {
	f.chunks = make(chan *chunk, ahead)
	go func() {
		defer close(f.chunks)
		var outcomes []outcome
		batch := spare.Get().(*unparsed)
		send := func(last bool) bool {
			c, mine := &chunk{make(chan struct{}), outcomes, len(batch.data)}, batch
			select {
			case f.chunks <- c:
			case <-ctx.Done():
				return false
			}
			if last {
				c.parse(parser, mine)
			} else {
				go c.parse(parser, mine)
				outcomes, batch = nil, spare.Get().(*unparsed)
			}
			return true
		}
		for record, err := range f.records(ctx) {
			start := len(batch.data)
			batch.data = append(batch.data, record.Data...)
			record.Data = batch.data[start:len(batch.data):len(batch.data)]
			batch.records, outcomes = append(batch.records, record), append(outcomes, outcome{err: err})
			if len(batch.data)+64*len(outcomes) >= chunkBytes && !send(false) {
				return
			}
		}
		send(true)
	}()
}

func (c *chunk) parse(parser *Parser, batch *unparsed) {
	defer close(c.done)
	for i, record := range batch.records {
		if o := &c.outcomes[i]; o.err == nil {
			o.Parsed, o.err = parser.Parse(record)
		}
	}
	clear(batch.records)
	if batch.records, batch.data = batch.records[:0], batch.data[:0]; cap(batch.data) <= 4*maxChunkBytes {
		spare.Put(batch)
	}
}

// account counts what went wrong with a record, and reports whether to assemble it.
func (f *feed) account(o *outcome, tally *Tally) bool {
	if o.Known && !f.known {
		f.known = true
		tally.Files++
		tally.add(f.unsure)
	}
	_, refused := errors.AsType[refusal](o.err)
	if !f.known && !refused && !errors.Is(o.err, fs.ErrPermission) {
		tally = &f.unsure
	}
	if errors.Is(o.err, errTornLine) {
		tally.skip(tornLines, 1)
	} else if o.err != nil {
		tally.problem(o.err)
	}
	if !o.Known {
		tally.skip(format.UnknownRecords, o.Skipped[format.UnknownRecords])
	}
	return o.Known
}

// end says what became of an input in which no record was known.
func (f *feed) end(options Options, tally *Tally) {
	unknown, broken := f.unsure.Skipped[format.UnknownRecords], f.unsure.Problems
	switch {
	case f.known:
	case f.found:
		tally.skip(NoTraces, 1)
	case f.read == nil || unknown == 0 && len(broken) == 0:
		tally.Files++
		tally.add(f.unsure)
	default:
		cause := "no record has a known shape"
		if len(broken) > 0 && unknown == 0 {
			cause = strings.TrimPrefix(broken[0].Error(), f.name+": ")
		}
		expected := `JSON events with "run_id" and "kind", or one of ` + strings.Join(format.Names()[1:], ", ") + "; for any other JSON, give --map"
		if options.Format != "" {
			expected = "the format " + options.Format
		} else if options.MapFile != "" {
			expected = options.MapFile + ` to make events with "run_id" and a known "kind"`
		}
		tally.problem(fmt.Errorf("%s is no trace (%s): expected %s", f.name, cause, expected))
	}
}
