package main

import (
	"os"

	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

func scanCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{Use: "scan INPUT...", Short: "Find leaks, injections and poisoned memory"}
	in.addFlags(cmd)
	addFormat(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.with(cmd.Context(), paths, func(results trace.Results) error {
			findings, err := results.Findings()
			if err != nil {
				return err
			}
			return report.JSONLines(os.Stdout, findings)
		})
	}
	return cmd
}
