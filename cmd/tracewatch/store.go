package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tracewatch/internal/keyfile"
	"tracewatch/internal/report"
	"tracewatch/internal/store"
)

func storeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Check a store for tampering", Args: cobra.NoArgs}
	// Without this, a misspelt subcommand would print the help and exit 0.
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(verifyCommand())
	return cmd
}

func verifyCommand() *cobra.Command {
	var dir, keyFile string
	cmd := &cobra.Command{
		Use:   "verify --store DIR",
		Short: "Check the manifest's chain and every segment",
		Long: `Verify shows an edited, swapped, missing or extra file, and an edited or cut
manifest. It needs the key that the store was written with, changes nothing, and
may run while watch writes. It exits 1 if the store is not intact.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&dir, "store", "", "store `folder`")
	cmd.Flags().StringVar(&keyFile, "key-file", "", "key `file` of the store (default: in your config folder)")
	cmd.RunE = func(*cobra.Command, []string) error {
		if dir == "" {
			return errors.New("name the store with --store DIR")
		}
		key, err := keyfile.Load(keyFile)
		if err != nil {
			return err
		}
		verdicts, err := store.Verify(dir, key)
		if err != nil {
			return err
		}
		if len(verdicts) == 0 {
			return fmt.Errorf("%s has no shards: nothing was written yet, or all was removed", dir)
		}
		if err := report.Verdicts(os.Stdout, verdicts, stdoutStyle()); err != nil {
			return err
		}
		if slices.ContainsFunc(verdicts, func(v store.Verdict) bool { return len(v.Problems) > 0 }) {
			return exitFound
		}
		return nil
	}
	return cmd
}
