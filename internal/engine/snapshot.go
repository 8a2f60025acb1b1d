package engine

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"io"

	"tracewatch/reassembly"
)

// Snapshot writes the engine's state. It holds secrets, so encrypt it. Records
// that wait to be published are not part of it: call Publish first.
func (e *Engine) Snapshot(w io.Writer) error {
	if err := e.save(gob.NewEncoder(w)); err != nil {
		return fmt.Errorf("save state: %w", err)
	}
	return nil
}

// save writes each tenant and each run by itself, as gob holds all of a value in memory.
func (e *Engine) save(out *gob.Encoder) error {
	if err := cmp.Or(out.Encode(&e.state.Stats), out.Encode(len(e.state.Tenants))); err != nil {
		return err
	}
	for _, t := range e.state.Tenants {
		if err := t.save(out); err != nil {
			return err
		}
	}
	return nil
}

func (t *tenant) save(out *gob.Encoder) error {
	runs := t.Facts.Runs
	t.Facts.Runs = nil
	defer func() { t.Facts.Runs = runs }()
	if err := cmp.Or(out.Encode(t), out.Encode(len(runs))); err != nil {
		return err
	}
	for _, r := range runs {
		if err := out.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

// Restore returns an engine that goes on where a snapshot left off.
func Restore(config Config, r io.Reader) (*Engine, error) {
	e := New(config)
	if err := e.load(gob.NewDecoder(r)); err != nil {
		return nil, fmt.Errorf("restore state: %w", err)
	}
	return e, nil
}

func (e *Engine) load(in *gob.Decoder) error {
	if err := in.Decode(&e.state.Stats); err != nil {
		return err
	}
	return loadEach(in, func(t *tenant) error {
		if e.state.Tenants[t.Name] = t; len(t.ChangedRuns) > 0 {
			e.changed[t.Name] = t
		}
		t.Facts.Runs = map[string]*reassembly.Run{}
		return loadEach(in, func(r *reassembly.Run) error {
			t.Facts.Runs[r.ID] = r
			return nil
		})
	})
}

// loadEach reads a count, and then that many values.
func loadEach[T any](in *gob.Decoder, take func(*T) error) error {
	var count int
	err := in.Decode(&count)
	for ; count > 0 && err == nil; count-- {
		value := new(T)
		if err = in.Decode(value); err == nil {
			err = take(value)
		}
	}
	return err
}
