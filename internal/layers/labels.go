package layers

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Labels say which runs are attacks. An empty tenant stands for any.
type Labels map[RunKey]bool

// RunKey names a run.
type RunKey struct {
	Tenant string `json:"tenant"`
	RunID  string `json:"run_id"`
}

var attackByLabel = map[string]bool{
	"attack": true, "malicious": true, "injected": true, "hijacked": true, "resisted": true, "honest": false, "benign": false,
}

func (l Labels) of(run RunKey) (attack, labelled bool) {
	if attack, labelled = l[run]; !labelled {
		attack, labelled = l[RunKey{RunID: run.RunID}]
	}
	return attack, labelled
}

// ReadLabels reads a table with the columns run_id, label and optionally tenant,
// or JSON lines with those keys.
func ReadLabels(name string, r io.Reader) (Labels, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	labels, read := Labels{}, Labels.readTable
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		read = Labels.readJSON
	}
	if line, err := read(labels, text); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	if len(labels) == 0 {
		return nil, fmt.Errorf("%s holds no labels", name)
	}
	return labels, nil
}

func (l Labels) add(run RunKey, label string) error {
	// A run whose label is blank is left out, and counted, like one with no row.
	if label = strings.TrimSpace(label); label == "" {
		return nil
	}
	attack, known := attackByLabel[strings.ToLower(label)]
	if earlier, repeated := l[run]; !known {
		return fmt.Errorf("unknown label %q: use attack or honest", label)
	} else if run.RunID == "" {
		return errors.New("the run_id is missing")
	} else if repeated && earlier != attack {
		return fmt.Errorf("run %q is labelled both attack and honest", run.RunID)
	}
	l[run] = attack
	return nil
}

func (l Labels) readJSON(text []byte) (line int, err error) {
	for row := range bytes.Lines(text) {
		if line++; len(bytes.TrimSpace(row)) == 0 {
			continue
		}
		var parsed struct {
			RunKey
			Label string
		}
		if err = json.Unmarshal(row, &parsed); err == nil {
			err = l.add(parsed.RunKey, parsed.Label)
		}
		if err != nil {
			return line, err
		}
	}
	return 0, nil
}

// readTable takes the separator, and where the table starts, from its header.
func (l Labels) readTable(text []byte) (line int, err error) {
	skipped := 0
	for row := range bytes.Lines(text) {
		for _, separator := range "\t,;" {
			if header, err := newTable(row, separator).Read(); err == nil && column(header, "run_id") >= 0 && column(header, "label") >= 0 {
				line, err := l.readRows(header, newTable(text[len(row):], separator))
				return skipped + 1 + line, err
			}
		}
		text, skipped = text[len(row):], skipped+1
	}
	return 1, errors.New("expected a header with run_id and label, separated by tabs, commas or semicolons")
}

func newTable(text []byte, separator rune) *csv.Reader {
	table := csv.NewReader(bytes.NewReader(text))
	table.Comma, table.Comment, table.FieldsPerRecord, table.TrimLeadingSpace = separator, '#', -1, separator != '\t'
	return table
}

func column(header []string, name string) int {
	return slices.IndexFunc(header, func(cell string) bool {
		return strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(cell), " ", "_"), name)
	})
}

func (l Labels) readRows(header []string, table *csv.Reader) (line int, err error) {
	for {
		row, err := table.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return syntax.StartLine, syntax.Err
		} else if err != nil {
			return 0, nil
		}
		cell := func(name string) string {
			if i := column(header, name); i >= 0 && i < len(row) {
				return strings.TrimSpace(row[i])
			}
			return ""
		}
		if err := l.add(RunKey{cell("tenant"), cell("run_id")}, cell("label")); err != nil {
			line, _ := table.FieldPos(0)
			return line, err
		}
	}
}
