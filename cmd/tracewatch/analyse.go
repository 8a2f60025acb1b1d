package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/internal/store"
	"tracewatch/trace"
)

// analyse runs the engine over the inputs, and keeps the results if there is a store.
func analyse(ctx context.Context, paths []string, config engine.Config, reading ingest.Options, storeDir string) (_ trace.Results, _ *closing, err error) {
	var keeper *store.Writer
	if storeDir != "" {
		// A wrong key or a store in use is said before the scan, not after.
		if keeper, err = store.OpenWriter(storeDir, config.Key, store.Shard{}); err != nil {
			return nil, nil, err
		}
	}
	progress := newProgress(os.Stderr)
	reading.Progress = progress.show
	scan := engine.NewScan(config)
	tally, err := ingest.Read(ctx, paths, reading, scan)
	batch, stats := scan.Finish()
	progress.clear()
	results := trace.InMemory(batch)
	var more iter.Seq2[[]trace.Record, error]
	if scan.Overflowed() {
		reading.Progress = nil
		more = scan.Reread(ctx, func(ctx context.Context, again *engine.Rereader) error {
			_, err := ingest.Read(ctx, paths, reading, again)
			return err
		})
		results = engine.WithRecords(results, more)
	}
	if keeper != nil {
		if err == nil {
			err = keepInStore(keeper, batch, more)
		}
		err = errors.Join(err, keeper.Close())
	}
	return results, &closing{tally, stats, len(batch.Runs)}, err
}

// keepInStore adds a scan to a store. More, if set, yields the records that the batch had no room for.
func keepInStore(w *store.Writer, batch trace.Batch, more iter.Seq2[[]trace.Record, error]) (err error) {
	if more != nil {
		for records, failed := range more {
			if err = failed; err == nil {
				err = w.Publish(trace.Batch{Records: records})
			}
			if err != nil {
				break
			}
		}
	}
	if err == nil {
		err = w.Import(batch)
	}
	if err != nil {
		return fmt.Errorf("the scan was not added to the store: %w", err)
	}
	return w.Tidy(0)
}
