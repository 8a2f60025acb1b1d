package store

import (
	"errors"
	"testing"

	"tracewatch/trace"
)

// scanned is what a scan of only those steps gives: it counts them from 1.
func scanned(run string, from, to int) trace.Batch {
	batch := steps(run, from, to)
	for i, r := range batch.Records {
		r.Event.Step = i + 1
	}
	batch.Runs[0].Start, batch.Runs[0].Events = batch.Records[0].Event.Time, len(batch.Records)
	return batch
}

func imported(t *testing.T, dir string, batches ...trace.Batch) *Reader {
	t.Helper()
	for _, batch := range batches {
		w := open(t, dir, Shard{})
		check(t, errors.Join(w.Import(batch), w.Close()))
	}
	intact(t, dir)
	return must(Open(dir))
}

func TestImportingTwiceChangesNoByte(t *testing.T) {
	dir := t.TempDir()
	batch := scanned("r1", 1, 3)
	batch.Findings, batch.Runs[0].Findings, batch.Runs[0].Severity = []trace.Finding{finding("f1", 1, "r1")}, 1, trace.High
	batch.Secrets = []trace.Secret{{Tenant: "acme", Fingerprint: "9c1e02ab"}}
	imported(t, dir, batch)
	before := contents(t, dir)
	imported(t, dir, batch)
	same(t, "files", contents(t, dir), before)
}

func TestAnImportWithMoreEventsWins(t *testing.T) {
	dir := t.TempDir()
	whole := scanned("r1", 1, 6)
	whole.Findings, whole.Runs[0].Findings, whole.Runs[0].Severity = []trace.Finding{finding("f1", 1, "r1")}, 1, trace.High
	part := scanned("r1", 4, 6)
	part.Records[0].Event.Content = "an unrecognised piece"
	part.Findings = []trace.Finding{finding("f1", 3, "r1")}
	part.Findings[0].Summary = "an unrecognised piece"
	r := imported(t, dir, part, whole)
	same(t, "steps", must(r.Steps("acme", "r1")), whole.Records)
	same(t, "runs", must(r.Runs()), whole.Runs)
	same(t, "findings", must(r.Findings()), whole.Findings)
	same(t, "the piece is on disk", onDisk(t, dir, "unrecognised"), false)
}

func TestAPartNeverUndoesTheWhole(t *testing.T) {
	dir := t.TempDir()
	whole, second := scanned("r1", 1, 4), scanned("r2", 1, 2)
	whole.Records, whole.Runs = append(whole.Records, second.Records...), append(whole.Runs, second.Runs...)
	whole.Findings = []trace.Finding{finding("f1", 5, "r1", "r2")}
	for i := range whole.Runs {
		whole.Runs[i].Findings, whole.Runs[i].Severity = 1, trace.High
	}
	whole.Secrets = []trace.Secret{{Tenant: "acme", Fingerprint: "9c1e02ab", Channels: []trace.Channel{trace.ChannelModel, trace.ChannelOutside}}}
	imported(t, dir, whole)
	before := contents(t, dir)

	start := scanned("r1", 1, 2)
	start.Findings = []trace.Finding{finding("f1", 1, "r1")}
	start.Secrets = []trace.Secret{{Tenant: "acme", Fingerprint: "9c1e02ab", Channels: []trace.Channel{trace.ChannelModel}}}
	// Without the run that read the secret, a scan cannot know its pieces.
	alone := scanned("r2", 1, 2)
	alone.Records[0].Event.Content = "an unrecognised piece"
	imported(t, dir, start, alone)
	same(t, "files", contents(t, dir), before)
}

func TestPartsOfARunAddUp(t *testing.T) {
	late := scanned("r1", 4, 5)
	late.Findings, late.Runs[0].Findings, late.Runs[0].Severity = []trace.Finding{finding("f1", 1, "r1")}, 1, trace.High
	r := imported(t, t.TempDir(), late, scanned("r1", 1, 3), late)
	want := steps("r1", 1, 5).Runs
	want[0].Findings, want[0].Severity = 1, trace.High
	same(t, "runs", must(r.Runs()), want)
	var ids []string
	for _, record := range must(r.Steps("acme", "r1")) {
		ids = append(ids, record.Event.ID)
	}
	same(t, "order", ids, []string{"e1", "e2", "e3", "e4", "e5"})
}
