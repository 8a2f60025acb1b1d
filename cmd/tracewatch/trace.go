package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tracewatch/internal/keyfile"
	"tracewatch/internal/report"
	"tracewatch/internal/store"
	"tracewatch/internal/trail"
	"tracewatch/trace"
)

func traceCommand() *cobra.Command {
	in := input{needs: recordsAtHand}
	cmd := &cobra.Command{
		Use:   "trace VALUE INPUT...",
		Short: "Show where a secret, address, host or phrase entered, and everywhere it went",
		Long: `Trace answers "never seen", "read but not sent" or "sent", and lists each step
that held the value, in any encoding. Give a secret as -, on stdin, to keep it
out of your shell's history. A store is searched by fingerprint, which takes its key.

` + inputHelp,
		Example: `  tracewatch trace drop.example traces/
  tracewatch trace - --store case-17 < pasted-key.txt`,
	}
	in.addFlags(cmd)
	format := addFormat(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		value, err := tracedValue(args)
		if err != nil {
			return err
		}
		search, err := trail.New(value)
		if err != nil {
			return err
		}
		search.Reveal = in.reveal
		show := func(a analysis) error {
			found, err := search.Follow(a.results)
			if err != nil {
				return err
			}
			if *format == "text" {
				return report.Trail(os.Stdout, found, stdoutStyle())
			}
			return report.JSONLines(os.Stdout, []trace.Trail{found})
		}
		paths := args[1:]
		if in.storeDir == "" {
			return in.withTraces(cmd.Context(), paths, search.Join, show)
		}
		if !in.fromStore(paths) {
			return errors.New("trace reads either traces or a store: leave one out")
		}
		key, err := keyfile.Load(in.keyFile)
		if err != nil {
			return fmt.Errorf("a store is searched with its key (--key-file): %w", err)
		}
		if err := store.CheckKey(in.storeDir, key); err != nil {
			return err
		}
		search.UseKey(key)
		return in.with(cmd.Context(), paths, show)
	}
	return cmd
}

func tracedValue(args []string) (string, error) {
	switch {
	case len(args) == 0:
		return "", errors.New("name the value to trace, or - to read it from stdin")
	case args[0] != "-":
		return args[0], nil
	case slices.Contains(args[1:], "-"):
		return "", errors.New("stdin cannot hold both the value and the traces")
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Paste the value, then press Enter and Ctrl-D.")
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, 1<<20))
	return string(value), err
}
