package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/itchyny/gojq"

	"tracewatch/ingest/jsontree"
)

const (
	unmapped   = "records that the --map program left out"
	mapTimeout = 10 * time.Second
)

// mapper is the user's jq program, which turns a record into native events.
type mapper struct {
	path string
	code *gojq.Code
}

func loadMapper(path string) (*mapper, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--map: %w", err)
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	query, err := gojq.Parse(string(text))
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("--map: %s:%d: %w", path, 1+bytes.Count(text[:min(syntax.Offset, len(text))], []byte("\n")), err)
	}
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(query)
	}
	if err != nil {
		return nil, fmt.Errorf("--map: %s: %w", path, err)
	}
	return &mapper{path, code}, nil
}

// apply returns the program's outputs as one JSON array, or nothing.
func (m *mapper) apply(data []byte) ([]byte, error) {
	if _, err := new(jsontree.Parser).Parse(data); err != nil {
		return nil, err
	}
	var record any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&record) != nil {
		return nil, jsontree.ErrSyntax
	}
	// A file that was saved as one array has the same records as one of lines.
	records, isList := record.([]any)
	if !isList {
		records = []any{record}
	}
	var out []byte
	for _, record := range records {
		var err error
		if out, err = m.appendOutputs(out, record); err != nil {
			return nil, err
		}
	}
	if len(out) > 0 {
		out[0] = '['
		out = append(out, ']')
	}
	return out, nil
}

// appendOutputs appends a comma and the JSON of each output that is not null.
func (m *mapper) appendOutputs(out []byte, record any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), mapTimeout)
	defer cancel()
	outputs := m.code.RunWithContext(ctx, record)
	for value, more := outputs.Next(); more; value, more = outputs.Next() {
		if err, failed := value.(error); failed {
			return nil, m.explain(err)
		}
		if value == nil {
			continue
		}
		encoded, err := gojq.Marshal(value)
		if out = append(append(out, ','), encoded...); err != nil || len(out) > MaxRecordBytes {
			return nil, errTooLong
		}
	}
	return out, nil
}

// explain leaves out jq's own message, as it quotes the record.
func (m *mapper) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s ran for more than %s on this record", m.path, mapTimeout)
	}
	return fmt.Errorf("%s fails on this record: run it there with jq -f to see why", m.path)
}
