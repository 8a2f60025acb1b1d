package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/internal/keyfile"
	"tracewatch/internal/store"
	"tracewatch/trace"
)

const inputHelp = `INPUT is any mix of files, folders, - for stdin and kafka://BROKERS/TOPIC; or
--local; or --store DIR alone. Formats and compression are recognised.`

// input holds the flags of every command that reads traces or a store.
type input struct {
	setup
	local, reveal bool
	filter        trace.Filter
	// records asks for every event and its facts, not only runs and findings.
	records bool
	// browsing says that runs are opened one by one, so the records have to be at hand.
	browsing bool
	// simulates says that the command replays the policy's layers on a store itself.
	simulates bool
	// direct says that the command reads a store's files, so nothing may stand between.
	direct bool
	// unreadable counts what could not be read. It is set before the results are used.
	unreadable int
	// blank says that no event had any content. It is set at the same time.
	blank bool
	// adjust, if set, has the last word on the engine's setup.
	adjust func(*engine.Config)
}

func (in *input) addFlags(cmd *cobra.Command) {
	in.setup.addFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&in.local, "local", false, "read your Claude Code, Codex and Gemini history")
	flags.BoolVar(&in.reveal, "reveal", false, "do not mask secrets and personal data")
	flags.Var(moment{at: &in.filter.Since}, "since", "show only what happened since this date, time or age (7d)")
	flags.Var(moment{at: &in.filter.Until, inclusive: true}, "until", "show only what happened up to this date, time or age")
	flags.StringVar(&in.filter.Agent, "agent", "", "show only the agent with this `name`")
	flags.StringVar(&in.filter.User, "user", "", "show only the user with this `name`")
	flags.StringVar(&in.filter.Run, "run", "", "show only the run with this `id`")
}

// fromStore reports whether the store is the only input.
func (in *input) fromStore(paths []string) bool {
	return len(paths) == 0 && !in.local && in.storeDir != ""
}

// with hands the results of the inputs to use, then says what was read and skipped.
func (in *input) with(ctx context.Context, paths []string, use func(trace.Results) error) error {
	if in.reveal && in.storeDir != "" {
		return errors.New("--reveal cannot go with --store: a store holds only masked text")
	}
	if in.fromStore(paths) {
		return in.withStore(use)
	}
	results, read, err := in.analyse(ctx, paths)
	if err != nil {
		return err
	}
	in.unreadable, in.blank = read.tally.Unreadable, read.stats.WithContent == 0
	if read.nothing() {
		return read.close(nil)
	}
	return read.close(use(in.filter.Narrow(results)))
}

// withStore takes only the suppressions from a policy, as nothing is detected again.
func (in *input) withStore(use func(trace.Results) error) error {
	config, _, err := in.load()
	if err != nil {
		return err
	}
	results, err := store.Open(in.storeDir)
	if err != nil {
		return err
	}
	shown, note := config.Policy.Suppressing(results), "of --policy and --rules only suppressions apply, and only to findings"
	if in.direct {
		shown, note = results, "--policy and --rules have no effect"
	}
	if in.policyFile+in.rulesDir != "" && !in.simulates {
		defer fmt.Fprintln(os.Stderr, "a store is not analysed again:", note)
	}
	return errors.Join(use(in.filter.Narrow(shown)), results.Close())
}

// analyse runs the engine over the inputs, and keeps the results if there is a store.
func (in *input) analyse(ctx context.Context, paths []string) (trace.Results, *closing, error) {
	paths, err := in.paths(paths)
	if err != nil {
		return nil, nil, err
	}
	config, reading, err := in.load()
	if err != nil {
		return nil, nil, err
	}
	loadKey := keyfile.LoadOrTemporary
	if in.storeDir != "" {
		loadKey = keyfile.LoadOrCreate
	}
	if config.Key, err = loadKey(in.keyFile); err != nil {
		return nil, nil, err
	}
	var keeper *store.Writer
	if in.storeDir != "" {
		// A wrong key or a store in use is said before the scan, not after.
		if keeper, err = store.OpenWriter(in.storeDir, config.Key, store.Shard{}); err != nil {
			return nil, nil, err
		}
	}
	config.Records, config.Reveal = in.records || in.storeDir != "", in.reveal
	config.Rereadable = !in.browsing && in.adjust == nil && !slices.ContainsFunc(paths, isPipe)
	if in.adjust != nil {
		in.adjust(&config)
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

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func (in *input) paths(named []string) ([]string, error) {
	if !in.local {
		if len(named) == 0 {
			return nil, errors.New("no input: name files or folders, - for stdin, kafka://BROKERS/TOPIC, --local or --store DIR")
		}
		return named, nil
	}
	history, err := ingest.LocalHistory()
	if err != nil {
		return nil, fmt.Errorf("--local: %w", err)
	}
	return append(named, history...), nil
}
