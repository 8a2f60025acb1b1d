package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/itchyny/gojq"
	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/queries/jq"
	"tracewatch/trace"
)

func eventsCommand() *cobra.Command {
	in := input{needs: recordsInOrder}
	cmd := &cobra.Command{
		Use:   "events INPUT...",
		Short: "Print the events in the native format, masked",
		Long:  "Events prints what was read, in any format, as native events in the order of analysis.\n\n" + inputHelp,
		Example: `  tracewatch events spans.json
  tracewatch events traces/ --run r-17 --jq 'select(.kind == "tool_call") | {tool, facts}'`,
	}
	in.addFlags(cmd)
	addFormat(cmd, "jsonl")
	program := cmd.Flags().String("jq", "", "print what this jq `filter` makes of each event; its facts are in .facts")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		write := writeEvent
		if *program != "" {
			filter, err := jq.Compile(*program)
			if err != nil {
				return fmt.Errorf("--jq: %w", err)
			}
			write = func(out *bufio.Writer, r trace.Record) error { return writeFiltered(out, r, filter) }
		}
		return in.with(cmd.Context(), paths, func(a analysis) error {
			out := bufio.NewWriterSize(os.Stdout, 1<<16)
			defer out.Flush()
			for r, err := range a.results.Records() {
				if err == nil {
					err = write(out, r)
				}
				if err != nil {
					return err
				}
			}
			return out.Flush()
		})
	}
	return cmd
}

func writeEvent(out *bufio.Writer, r trace.Record) error {
	return report.WriteJSONLine(out, r.Event.AppendJSON(out.AvailableBuffer()))
}

func writeFiltered(out *bufio.Writer, r trace.Record, filter *jq.Filter) error {
	event := jq.NewInput(r.Event, &r.Facts)
	defer event.Release()
	outputs, err := filter.Run(event)
	if err != nil {
		return fmt.Errorf("--jq, at %s: %w", r.Event.Origin, err)
	}
	for _, output := range outputs {
		line, err := gojq.Marshal(output)
		if err == nil {
			err = report.WriteJSONLine(out, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
