package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tracewatch/internal/report"
	"tracewatch/internal/report/html"
	"tracewatch/trace"
)

func scanCommand() *cobra.Command {
	var in input
	var least, failOn trace.Severity
	cmd := &cobra.Command{
		Use:   "scan INPUT...",
		Short: "Find leaks, injections and poisoned memory",
		Long:  "Scan rebuilds the flows in traces and reports each with its path, worst first.\n\n" + inputHelp,
		Example: `  tracewatch scan traces/
  tracewatch scan --local --since 7d
  tracewatch scan traces/ --format html > incident.html
  tracewatch scan traces/ --format sarif --fail-on high
  tracewatch scan traces/ --store case-17    keep the results for replay and query`,
	}
	in.addFlags(cmd)
	format := addFormat(cmd, "text", "jsonl", "ocsf", "cef", "sarif", "html")
	cmd.Flags().TextVar(&least, "min-severity", trace.None, "show findings from this `severity` up; text and html start at medium")
	cmd.Flags().TextVar(&failOn, "fail-on", trace.None, "exit with 1 if a finding reaches this `severity`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.with(cmd.Context(), paths, func(a analysis) error {
			findings, err := a.results.Findings()
			// "0 findings" would read as a clean result.
			if a.blank && len(findings) == 0 && *format == "text" {
				return err
			}
			if err == nil {
				err = printScan(a, findings, *format, least)
			}
			fails := func(f trace.Finding) bool { return f.Severity >= failOn && f.Suppressed == "" }
			if err == nil && failOn != trace.None && slices.ContainsFunc(findings, fails) {
				return exitFound
			}
			return err
		})
	}
	return cmd
}

func printScan(a analysis, findings []trace.Finding, format string, least trace.Severity) error {
	if format == "text" || format == "html" {
		least = cmp.Or(least, trace.Medium)
	}
	selection := report.Select(findings, least)
	if format != "text" && selection.Suppressed > 0 {
		fmt.Fprintln(os.Stderr, "findings suppressed by the policy:", selection.Suppressed)
	}
	switch format {
	case "jsonl":
		return report.Lines(os.Stdout, selection.Shown, report.JSON)
	case "ocsf":
		return report.Lines(os.Stdout, selection.Shown, report.OCSF)
	case "cef":
		return report.Lines(os.Stdout, selection.Shown, report.CEF)
	case "sarif":
		return report.SARIF(os.Stdout, selection.Shown)
	case "html":
		return html.Write(os.Stdout, a.results, selection.Shown, a.unreadable)
	}
	secrets, err := a.results.Secrets()
	if err != nil {
		return err
	}
	return report.Text(os.Stdout, selection, secrets, stdoutStyle())
}
