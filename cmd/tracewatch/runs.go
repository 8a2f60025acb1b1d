package main

import (
	"os"

	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

func runsCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{Use: "runs INPUT...", Short: "List the runs, with their worst finding and first interception"}
	in.addFlags(cmd)
	addFormat(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.with(cmd.Context(), paths, func(results trace.Results) error {
			runs, err := results.Runs()
			if err != nil {
				return err
			}
			return report.JSONLines(os.Stdout, runs)
		})
	}
	return cmd
}
