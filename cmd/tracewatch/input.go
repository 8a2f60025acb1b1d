package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/internal/keyfile"
	"tracewatch/internal/policy"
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
	needs         need
}

// need is how much of an analysis a command uses.
type need int

const (
	// summaries are the runs, findings and secrets.
	summaries need = iota
	// recordsInOrder adds every event with its facts. If they do not fit in memory, the input is analysed again.
	recordsInOrder
	// recordsAtHand keeps them in memory, for a command that jumps about or cannot have a second analysis.
	recordsAtHand
)

// analysis is the results, with what a command may have to say about them.
type analysis struct {
	results trace.Results
	policy  *policy.Policy
	// unreadable counts what could not be read, and blank says that no event had any content.
	unreadable int
	blank      bool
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
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if in.reveal && in.storeDir != "" {
			return errors.New("--reveal cannot go with --store: a store holds only masked text")
		}
		return nil
	}
}

// fromStore reports whether the store is the only input.
func (in *input) fromStore(paths []string) bool {
	return len(paths) == 0 && !in.local && in.storeDir != ""
}

// with hands use the results of the store or the traces, within the filter.
func (in *input) with(ctx context.Context, paths []string, use func(analysis) error) error {
	if !in.fromStore(paths) {
		return in.withTraces(ctx, paths, nil, use)
	}
	return in.withStore(func(stored *store.Reader, pol *policy.Policy) error {
		defer in.sayOfPolicy("of --policy and --rules only suppressions apply, and only to findings")
		return use(in.shown(stored, pol))
	})
}

func (in *input) withStore(use func(*store.Reader, *policy.Policy) error) error {
	config, _, err := in.load()
	if err != nil {
		return err
	}
	stored, err := store.Open(in.storeDir)
	if err != nil {
		return err
	}
	return errors.Join(use(stored, config.Policy), stored.Close())
}

// shown takes only the suppressions from a policy, as nothing in a store is detected again.
func (in *input) shown(stored *store.Reader, pol *policy.Policy) analysis {
	return analysis{results: in.filter.Narrow(pol.Suppressing(stored)), policy: pol}
}

func (in *input) sayOfPolicy(effect string) {
	if in.policyFile+in.rulesDir != "" {
		fmt.Fprintln(os.Stderr, "a store is not analysed again:", effect)
	}
}

// withTraces analyses the inputs for use, then says what was read and skipped.
// Adjust, if set, has the last word on the engine's setup.
func (in *input) withTraces(ctx context.Context, paths []string, adjust func(*engine.Config), use func(analysis) error) error {
	paths, err := in.paths(paths)
	if err != nil {
		return err
	}
	config, reading, err := in.configure(paths)
	if err != nil {
		return err
	}
	if adjust != nil {
		adjust(&config)
	}
	results, read, err := analyse(ctx, paths, config, reading, in.storeDir)
	if err != nil {
		return err
	}
	if read.nothing() {
		return read.close(nil)
	}
	return read.close(use(analysis{in.filter.Narrow(results), config.Policy, read.tally.Unreadable, read.stats.WithContent == 0}))
}

func (in *input) configure(paths []string) (config engine.Config, reading ingest.Options, err error) {
	if config, reading, err = in.load(); err != nil {
		return config, reading, err
	}
	config.Records, config.Reveal = in.needs != summaries || in.storeDir != "", in.reveal
	config.Rereadable = in.needs != recordsAtHand && !slices.ContainsFunc(paths, isPipe)
	if in.storeDir != "" {
		config.Key, err = keyfile.LoadOrCreate(in.keyFile)
	} else {
		config.Key, err = keyfile.LoadOrTemporary(in.keyFile)
	}
	return config, reading, err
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
