package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tracewatch/ingest/assemble"
	"tracewatch/ingest/format"
	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

// MaxRecordBytes is the size of the largest line, document or message that is read.
const MaxRecordBytes = 128 << 20

var errTooLong = fmt.Errorf("the record is larger than %d MiB", MaxRecordBytes>>20)

// ErrTorn is in the error for a record that ends before it is complete.
var ErrTorn = jsontree.ErrTorn

type (
	// Identity names the attributes or headers that hold an event's tenant, user and agent.
	Identity = format.Identity
	// Source says where a record was read.
	Source = format.Source
	// Parsed is what one record holds, for an Assembler.
	Parsed = format.Parsed
	// Assembler turns parsed records into events.
	Assembler = assemble.Assembler
)

// Record is a line, a Kafka message or an OTLP request, as JSON or protobuf.
type Record struct {
	Data []byte
	Source
}

// Parser reads records of any format. It has no state, and is safe for concurrent use.
type Parser struct {
	reader *format.Reader
	mapper *mapper
}

// NewParser checks the options' format and compiles their jq program.
func NewParser(options Options) (*Parser, error) {
	reader, err := format.NewReader(options.Format, options.Identity)
	if err != nil {
		return nil, err
	}
	p := &Parser{reader: reader}
	if options.MapFile != "" {
		p.mapper, err = loadMapper(options.MapFile)
	}
	return p, err
}

var trees = sync.Pool{New: func() any { return new(jsontree.Parser) }}

const byteOrderMark = "\uFEFF"

// Parse reads one record, and keeps nothing of its bytes. An error names the origin
// and the cause, and quotes nothing; what could be read is returned with it.
func (p *Parser) Parse(record Record) (Parsed, error) {
	data, err := p.asJSON(record.Data)
	if err != nil {
		return Parsed{}, fmt.Errorf("%s: %w", record.At(0), err)
	}
	if len(data) == 0 {
		return Parsed{}, nil
	}
	if p.mapper != nil {
		if data, err = p.mapper.apply(data); err != nil {
			return Parsed{}, fmt.Errorf("%s: %w", record.At(0), err)
		}
		if len(data) == 0 {
			return Parsed{Known: true, Skipped: map[string]int{unmapped: 1}}, nil
		}
	}
	if parsed, ok := p.reader.ReadNative(data, record.Source); ok {
		return parsed, nil
	}
	tree := trees.Get().(*jsontree.Parser)
	defer trees.Put(tree)
	value, err := tree.Parse(data)
	if err != nil {
		return Parsed{Known: wasTrace(data)}, fmt.Errorf("%s: %w", record.At(tree.Line()), err)
	}
	return p.reader.Read(value, record.Source)
}

// wasTrace reports whether broken JSON starts like a trace, so that it is not passed
// over as just another file.
func wasTrace(data []byte) bool {
	head := data[:min(len(data), 4<<10)]
	return startsLikeJSON(head) && slices.ContainsFunc([]string{`"run_id"`, `"role"`, `"sessionId"`, `"traceId"`, `"trace_id"`, `"ATIF-`, `"jsonrpc"`, `"resourceSpans"`},
		func(key string) bool { return bytes.Contains(head, []byte(key)) })
}

func (p *Parser) asJSON(data []byte) ([]byte, error) {
	switch {
	case len(data) > MaxRecordBytes:
		return nil, errTooLong
	case isProtobuf(data):
		return protobufAsJSON(data)
	}
	return trimmed(data), nil
}

func trimmed(text []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))
}

// Compare orders events by time, then by run. Sort with it stably, so that a run's
// events keep their places. Events with no time come first, as they were read.
func Compare(a, b *trace.Event) int {
	if order := a.Time.Compare(b.Time); order != 0 || a.Time.IsZero() {
		return order
	}
	return cmp.Or(strings.Compare(a.RunID, b.RunID), strings.Compare(a.Tenant, b.Tenant))
}
