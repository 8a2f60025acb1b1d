package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tracewatch/internal/layers"
	"tracewatch/internal/policy"
	"tracewatch/internal/report"
	"tracewatch/internal/store"
	"tracewatch/trace"
)

type layersJob struct {
	input
	labelsFile, baselineFile string
	format                   *string
}

func layersCommand() *cobra.Command {
	job := layersJob{needs: recordsInOrder}
	cmd := &cobra.Command{
		Use:   "layers INPUT...",
		Short: "Show what each defence layer stopped, and what a policy would have",
		Long: "Layers counts, for each defence layer, the attacks and the honest runs that it stopped,\n" +
			"and simulates the layers of --policy on the same runs.\n\n" + inputHelp,
		Example: `  tracewatch layers traces/ --policy policy.yaml
  tracewatch layers traces/ --labels labels.csv --policy new.yaml --baseline old.yaml`,
		RunE: func(cmd *cobra.Command, paths []string) error { return job.run(cmd.Context(), paths) },
	}
	job.addFlags(cmd)
	job.format = addFormat(cmd, "text", "jsonl")
	addLabels(cmd, &job.labelsFile)
	cmd.Flags().StringVar(&job.baselineFile, "baseline", "", "policy `file` to compare with: exit 1 if --policy stops fewer attacks or more honest runs")
	return cmd
}

func addLabels(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "labels", "", "CSV, TSV or JSONL `file` of run_id and label (attack or honest); default: by the findings")
}

func loadLabels(path string) (layers.Labels, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return layers.ReadLabels(path, file)
}

func (job *layersJob) run(ctx context.Context, paths []string) error {
	labels, err := loadLabels(job.labelsFile)
	if err != nil {
		return err
	}
	if job.baselineFile == "" {
		return gather(ctx, job.input, paths, func(e *layers.Evidence) error { return job.print(labels, e) })
	}
	switch {
	case job.policyFile == "":
		return errors.New("--baseline needs a --policy to compare with")
	case slices.Contains(paths, "-"):
		return errors.New("--baseline reads the input once for each policy, so save stdin to a file first")
	}
	// A policy also sets roles and own domains, so each gets an analysis of its own.
	before := job.input
	if before.policyFile = job.baselineFile; !job.fromStore(paths) {
		before.storeDir = ""
	}
	judged := false
	err = gather(ctx, job.input, paths, func(changed *layers.Evidence) error {
		return gather(ctx, before, paths, func(baseline *layers.Evidence) error {
			judged = true
			return job.print(labels, changed, baseline)
		})
	})
	if err == nil && !judged {
		return errors.New("the policies were not compared, as the input gave no events: a pipe cannot be read twice")
	}
	return err
}

func gather(ctx context.Context, in input, paths []string, use func(*layers.Evidence) error) error {
	judge := func(simulate func(trace.Results, *policy.Policy) (*layers.Evidence, error), a analysis) error {
		evidence, err := simulate(a.results, a.policy)
		if err != nil {
			return err
		}
		return use(evidence)
	}
	if in.fromStore(paths) {
		return in.withStore(func(stored *store.Reader, pol *policy.Policy) error {
			return judge(layers.Replay, in.shown(stored, pol))
		})
	}
	return in.withTraces(ctx, paths, nil, func(a analysis) error { return judge(layers.Gather, a) })
}

// print takes the policy's evidence, then the baseline's if there is one.
func (job *layersJob) print(labels layers.Labels, evidence ...*layers.Evidence) error {
	classes, err := layers.Classify(labels, evidence...)
	if err != nil {
		return err
	}
	if left := evidence[0].Runs() - len(classes); left > 0 {
		why := "have no label"
		if labels == nil {
			why = "have only a hijack that is in doubt; --labels can settle them"
		}
		fmt.Fprintf(os.Stderr, "left out %d of %d runs, which %s\n", left, evidence[0].Runs(), why)
	}
	basis := "by the findings (--labels is more exact)"
	if labels != nil {
		basis = "by " + job.labelsFile
	}
	if rows := evidence[0].Table(classes); *job.format == "text" {
		err = report.Layers(os.Stdout, rows, basis, stdoutStyle())
	} else {
		err = report.JSONLines(os.Stdout, rows)
	}
	if err != nil || len(evidence) == 1 {
		return err
	}
	if !evidence[0].Complete() || !evidence[1].Complete() {
		return errors.New("the comparison cannot be evaluated on a store, as a policy has settings that need raw text: read the traces themselves")
	}
	comparison := layers.Compare(evidence[1], evidence[0], classes)
	if *job.format == "text" {
		err = report.Comparison(os.Stdout, comparison, stdoutStyle())
	} else {
		err = report.JSONLines(os.Stdout, []trace.Comparison{comparison})
	}
	if err == nil && comparison.Worse {
		return exitFound
	}
	return err
}
