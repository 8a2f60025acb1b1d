package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/internal/ruletest"
	"tracewatch/queries"
	"tracewatch/trace"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules [ID]",
		Short: "List the rules, explain one, or test your own",
		Example: `  tracewatch rules
  tracewatch rules injection.hijack
  tracewatch rules test my-rules/`,
		Args: cobra.MaximumNArgs(1),
	}
	rulesDir := cmd.Flags().String("rules", "", "`folder` of your own jq rules")
	format := addFormat(cmd, "text", "jsonl")
	cmd.RunE = func(_ *cobra.Command, ids []string) error {
		all, err := loadAnalyzers(*rulesDir)
		if err != nil {
			return err
		}
		rules := slices.DeleteFunc(queries.Catalogue(all), func(r *trace.Rule) bool { return len(ids) > 0 && r.ID != ids[0] })
		switch {
		case len(rules) == 0:
			return fmt.Errorf("no rule has the id %q: 'tracewatch rules' lists them", ids[0])
		case *format == "jsonl":
			return report.JSONLines(os.Stdout, rules)
		case len(ids) > 0:
			return report.Rule(os.Stdout, rules[0], stdoutStyle())
		}
		return report.Rules(os.Stdout, rules, stdoutStyle())
	}
	cmd.AddCommand(rulesTestCommand())
	return cmd
}

func rulesTestCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "test DIR", Short: "Run the test cases in your own rules; exit 1 if one fails", Args: cobra.ExactArgs(1)}
	policyFile := cmd.Flags().String("policy", "", "policy `file` to run the cases under")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		rules, err := queries.LoadRules(args[0])
		if err != nil {
			return err
		}
		pol, err := loadPolicy(*policyFile, queries.Analyzers(rules...))
		if err != nil {
			return err
		}
		passed, failed, untested := 0, 0, 0
		for _, rule := range rules {
			if len(rule.Tests) == 0 {
				untested++
				fmt.Println(trace.Printable(fmt.Sprintf("none  %s: %s has no tests", rule.Place, rule.ID)))
			}
			for _, test := range rule.Tests {
				line := fmt.Sprintf("ok    %s: %s", rule.ID, test.Name)
				if err := ruletest.Run(rule, test, pol); err != nil {
					failed++
					line = fmt.Sprintf("FAIL  %s: %s: %s: %v", test.Place, rule.ID, test.Name, err)
				} else {
					passed++
				}
				fmt.Println(trace.Printable(line))
			}
		}
		fmt.Printf("%d passed, %d failed, %s without tests\n", passed, failed, english.Plural(untested, "rule", ""))
		if failed > 0 {
			return exitFound
		}
		return nil
	}
	return cmd
}
