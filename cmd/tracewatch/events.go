package main

import (
	"os"

	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

func eventsCommand() *cobra.Command {
	in := input{records: true}
	cmd := &cobra.Command{Use: "events INPUT...", Short: "Print the events in the native format, masked"}
	in.addFlags(cmd)
	addFormat(cmd, "jsonl")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.with(cmd.Context(), paths, func(results trace.Results) error {
			var events []*trace.Event
			for r, err := range results.Records() {
				if err != nil {
					return err
				}
				events = append(events, r.Event)
			}
			return report.JSONLines(os.Stdout, events)
		})
	}
	return cmd
}
