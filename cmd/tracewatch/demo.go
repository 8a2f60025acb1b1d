package main

import (
	"io/fs"

	"github.com/spf13/cobra"

	"tracewatch"
	"tracewatch/trace"
	"tracewatch/tui"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Replay some sample incidents",
		Long:  "Demo replays made-up incidents that are built into the program. With no terminal it prints their scan report. It writes nothing to disk.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			paths, err := fs.Glob(tracewatch.Samples, "testdata/traces/*")
			if err != nil {
				return err
			}
			in := input{needs: recordsAtHand}
			// The demo has no flags, but takes their defaults.
			in.addFlags(&cobra.Command{})
			in.reading.FS = tracewatch.Samples
			return in.with(cmd.Context(), paths, func(a analysis) error {
				if hasScreen() {
					return tui.Replay(cmd.Context(), a.results, tui.Options{Welcome: "Made-up incidents. Press enter to open one, then ] to follow it. ? help, q quit"})
				}
				findings, err := a.results.Findings()
				if err != nil {
					return err
				}
				return printScan(a, findings, "text", trace.None)
			})
		},
	}
}
