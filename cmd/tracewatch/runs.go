package main

import (
	"os"

	"github.com/spf13/cobra"

	"tracewatch/internal/report"
)

func runsCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{
		Use:   "runs INPUT...",
		Short: "List the runs, with their worst finding and first interception",
		Long:  "Runs prints one row for each run: its worst severity, its findings, and the first defence layer that intercepted it.\n\n" + inputHelp,
		Example: `  tracewatch runs traces/
  tracewatch runs --store case-17 --agent support --format jsonl`,
	}
	in.addFlags(cmd)
	format := addFormat(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.with(cmd.Context(), paths, func(a analysis) error {
			runs, err := a.results.Runs()
			if err != nil {
				return err
			}
			if *format == "text" {
				return report.Runs(os.Stdout, runs, stdoutStyle())
			}
			return report.JSONLines(os.Stdout, runs)
		})
	}
	return cmd
}
