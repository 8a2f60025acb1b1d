package main

import (
	"errors"

	"tracewatch/internal/store"
	"tracewatch/trace"
)

func openStore(dir string) (trace.Results, error) { return store.Open(dir) }

func keepInStore(dir string, key []byte, batch trace.Batch) error {
	w, err := store.OpenWriter(dir, key, store.Shard{})
	if err != nil {
		return err
	}
	return errors.Join(w.Publish(batch), w.Close())
}
