// Command tracewatch finds leaks, injections and poisoned memory in the traces
// of AI agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

// exitStatus ends the program with that status, once all has been said.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitFound   exitStatus = 1
	exitTrouble exitStatus = 2
)

func main() { os.Exit(run()) }

func run() int {
	err := rootCommand().ExecuteContext(context.Background())
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	complain(err)
	return int(exitTrouble)
}

func complain(err error) {
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(os.Stderr, "tracewatch:", trace.Printable(line))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tracewatch",
		Short: "Trace forensics and streaming anomaly detection for AI agents",
		Example: `  tracewatch demo               replay some sample incidents
  tracewatch scan traces/       find leaks and injections in a folder
  tracewatch scan --local       do so in your own coding agents' history`,
		Version:       report.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		demoCommand(),
		scanCommand(),
		replayCommand(),
		runsCommand(),
		eventsCommand(),
		traceCommand(),
		watchCommand(),
		layersCommand(),
		rulesCommand(),
		policyCommand(),
		queryCommand(),
		storeCommand(),
	)
	return root
}
