package engine

import (
	"encoding/gob"
	"fmt"
	"io"
)

// Snapshot writes the engine's state. It holds secrets, so encrypt it. Records
// that wait to be published are not part of it: call Publish first.
func (e *Engine) Snapshot(w io.Writer) error {
	if err := gob.NewEncoder(w).Encode(&e.state); err != nil {
		return fmt.Errorf("save state: %w", err)
	}
	return nil
}

// Restore returns an engine that goes on where a snapshot left off.
func Restore(config Config, r io.Reader) (*Engine, error) {
	e := New(config)
	if err := gob.NewDecoder(r).Decode(&e.state); err != nil {
		return nil, fmt.Errorf("restore state: %w", err)
	}
	for name, t := range e.state.Tenants {
		if len(t.ChangedRuns)+len(t.ChangedFindings) > 0 {
			e.changed[name] = t
		}
	}
	return e, nil
}
