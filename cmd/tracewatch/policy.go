package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tracewatch/internal/layers"
	"tracewatch/trace"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy", Short: "Draft a policy from honest runs, or check one", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(policyInitCommand(), policyCheckCommand())
	return cmd
}

func policyInitCommand() *cobra.Command {
	in := input{needs: recordsInOrder}
	var labelsFile string
	cmd := &cobra.Command{
		Use:     "init INPUT...",
		Short:   "Draft a policy from the tools and hosts of honest runs",
		Long:    "Init prints a commented policy that allows what the honest runs did. Attacked runs are left out.\n\n" + inputHelp,
		Example: "  tracewatch policy init traces/ > policy.yaml",
	}
	in.addFlags(cmd)
	addLabels(cmd, &labelsFile)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		labels, err := loadLabels(labelsFile)
		if err != nil {
			return err
		}
		return in.with(cmd.Context(), paths, func(a analysis) error { return layers.Draft(os.Stdout, a.results, labels) })
	}
	return cmd
}

func policyCheckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check FILE", Short: "Report the mistakes in a policy, by line", Args: cobra.ExactArgs(1)}
	rulesDir := cmd.Flags().String("rules", "", "`folder` of your own jq rules, whose ids the policy may name")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		all, err := loadAnalyzers(*rulesDir)
		if err != nil {
			return err
		}
		pol, err := loadPolicy(args[0], all)
		if err != nil {
			return err
		}
		for _, s := range pol.Suppress {
			if s.Lapsed {
				fmt.Printf("the suppression %q has expired and hides nothing\n", s.Reason)
			}
		}
		fmt.Printf("%s is valid; layers declared: %v\n", trace.Printable(args[0]), pol.Layers.Declared())
		return nil
	}
	return cmd
}
