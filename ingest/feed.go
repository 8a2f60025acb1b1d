package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"tracewatch/ingest/format"
)

// chunk is some records of one input, which are parsed while earlier ones are merged.
type chunk struct {
	parsing sync.WaitGroup
	// The bytes of the records lie in data.
	records  []Record
	data     []byte
	outcomes []outcome
}

type outcome struct {
	Parsed
	err error
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func (c *chunk) add(record Record, err error) {
	start := len(c.data)
	c.data = appendDoubling(c.data, record.Data)
	record.Data = c.data[start:len(c.data):len(c.data)]
	c.records, c.outcomes = append(c.records, record), append(c.outcomes, outcome{err: err})
}

// appendDoubling leaves less garbage behind than append's own growth, up to an ordinary size.
func appendDoubling(to, more []byte) []byte {
	if len(to)+len(more) > cap(to) {
		to = slices.Grow(to, min(len(to), maxChunkBytes)+len(more))
	}
	return append(to, more...)
}

func (c *chunk) parse(parser *Parser) {
	defer c.parsing.Done()
	for i, record := range c.records {
		if o := &c.outcomes[i]; o.err == nil {
			o.Parsed, o.err = parser.Parse(record)
		}
	}
}

func (c *chunk) recycle() {
	clear(c.records)
	clear(c.outcomes)
	if c.records, c.outcomes, c.data = c.records[:0], c.outcomes[:0], c.data[:0]; cap(c.data) <= 4*maxChunkBytes {
		chunks.Put(c)
	}
}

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

// begin reads ahead by that many chunks, and hands each to the parsers.
func (f *feed) begin(ctx context.Context, unparsed chan<- *chunk, chunkBytes, ahead int) {
	f.chunks = make(chan *chunk, ahead)
	send := func(c *chunk) bool {
		c.parsing.Add(1)
		for _, to := range [...]chan<- *chunk{unparsed, f.chunks} {
			select {
			case to <- c:
			case <-ctx.Done():
				return false
			}
		}
		return true
	}
	go func() {
		defer close(f.chunks)
		c := chunks.Get().(*chunk)
		for record, err := range f.records(ctx) {
			if c.add(record, err); len(c.data)+64*len(c.records) < chunkBytes {
				continue
			}
			if !send(c) {
				return
			}
			c = chunks.Get().(*chunk)
		}
		send(c)
	}()
}

// startParsers parses the chunks that it is sent on all cores, until the context ends.
// A chunk that it has taken is always finished.
func startParsers(ctx context.Context, parser *Parser, cores int) chan<- *chunk {
	unparsed := make(chan *chunk)
	for range cores {
		go func() {
			for {
				select {
				case c := <-unparsed:
					c.parse(parser)
				case <-ctx.Done():
					return
				}
			}
		}()
	}
	return unparsed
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
