package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"tracewatch/tui"
)

func replayCommand() *cobra.Command {
	in := input{needs: recordsAtHand}
	var finding string
	cmd := &cobra.Command{
		Use:   "replay INPUT...",
		Short: "Step through runs and follow flows in the terminal",
		Long:  "Replay lists the runs, worst first, plays each step by step and follows flows across them. Press ? in it for the keys.\n\n" + inputHelp,
		Example: `  tracewatch replay traces/                  list the runs, worst first
  tracewatch replay traces/ --finding f3a1   open one flow, by the start of its id
  tracewatch replay --store DIR              follow a store while watch writes it`,
	}
	in.addFlags(cmd)
	cmd.Flags().StringVar(&finding, "finding", "", "open the flow of the finding whose `id` starts so")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if !hasScreen() {
			return errors.New("replay needs a terminal, and the output is not one\n" +
				"for text, give the same input to 'tracewatch scan' (flows), 'runs' (runs) or 'events --run ID' (steps)")
		}
		return in.with(cmd.Context(), paths, func(a analysis) error {
			return tui.Replay(cmd.Context(), a.results, tui.Options{Run: in.filter.Run, Finding: finding, Live: in.fromStore(paths), Unreadable: a.unreadable})
		})
	}
	return cmd
}

// hasScreen reports whether the output is a terminal that can be drawn on.
func hasScreen() bool { return isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb" }
