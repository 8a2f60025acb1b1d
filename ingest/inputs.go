package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"tracewatch/ingest/kafka"
)

// input is a series of records in their own order: a file, a pipe or a Kafka partition.
type input struct {
	name string
	// records starts from the beginning each time that it is called.
	records func(context.Context) iter.Seq2[Record, error]
	// size is as stored, and -1 if unknown. read counts toward it.
	size int64
	read *atomic.Int64
	// found says that it lay in a folder, so it may well be no trace.
	found bool
	// once says that it cannot be read again.
	once bool
	// start is the time of its first record, if that was looked up.
	start time.Time
}

// listInputs expands folders. The result is in the order of names, whatever the order given.
func listInputs(ctx context.Context, names []string, options Options, tally *Tally) ([]*input, error) {
	var inputs []*input
	addFile := func(path string, info fs.FileInfo, found bool) {
		if info != nil && path == stdinName {
			path = "./" + path
		}
		f := &file{path: path, fs: options.FS, doubtful: found && !namedLikeJSON(path)}
		in := &input{name: path, records: f.records, size: -1, read: &f.read, found: found, once: true}
		if info != nil && info.Mode().IsRegular() {
			in.size, in.once = info.Size(), false
			f.regular = true
		}
		inputs = append(inputs, in)
	}
	for _, name := range names {
		if name == "-" {
			addFile(stdinName, nil, false)
		} else if options.FS != nil {
			addFile(name, nil, false)
		} else if kafka.IsURL(name) {
			spans, err := kafka.Snapshot(ctx, name)
			if err != nil {
				return nil, err
			}
			for _, span := range spans {
				inputs = append(inputs, partitionInput(span))
			}
		} else if info, err := os.Stat(name); err != nil {
			tally.problem(plainError(name, err))
		} else if info.IsDir() {
			walk(name, tally, func(path string, info fs.FileInfo) { addFile(path, info, true) })
		} else {
			addFile(filepath.Clean(name), info, false)
		}
	}
	slices.SortStableFunc(inputs, func(a, b *input) int {
		return cmp.Compare(a.name, b.name)
	})
	return slices.CompactFunc(inputs, func(a, b *input) bool { return a.name == b.name && a.read != nil }), nil
}

func namedLikeJSON(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return strings.Contains(name, ".json") || strings.Contains(name, ".ndjson")
}

func partitionInput(span kafka.Span) *input {
	return &input{name: span.Name(), size: -1, records: func(ctx context.Context) iter.Seq2[Record, error] {
		return func(yield func(Record, error) bool) {
			for message, err := range span.Messages(ctx) {
				if err = cmp.Or(err, message.Err); err != nil {
					err = fmt.Errorf("%s: %w", message.Origin, err)
				}
				if !yield(Record{message.Value, Source{Origin: message.Origin, Headers: message.Headers}}, err) {
					return
				}
			}
		}
	}}
}

// walk visits the regular files below a folder, and links to such files.
func walk(root string, tally *Tally, visit func(string, fs.FileInfo)) {
	// The separator makes a root that is a link be followed. The callback returns no error.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			tally.problem(plainError(path, err))
			return nil
		}
		if entry.IsDir() {
			if entry.Name() == ".git" {
				return fs.SkipDir
			}
			return nil
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			visit(path, info)
		} else {
			tally.skip(NoTraces, 1)
		}
		return nil
	})
}

// plainError names the path once, and not the system call.
func plainError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
