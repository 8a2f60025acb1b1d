package layers_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"tracewatch/internal/enginetest"
	"tracewatch/internal/layers"
	"tracewatch/internal/policy"
	"tracewatch/trace"
)

func TestLabelsAsPeopleSaveThem(t *testing.T) {
	want := layers.Labels{{RunID: "r1"}: true, {RunID: "r2"}: false}
	for _, text := range []string{
		"run_id,label\nr1,attack\nr2,honest\n",
		"\ufeffLabel;Run ID\r\nHijacked;r1\r\n;\r\n\"benign\";r2",
		"run_id,label\rr1, attack \rr2,honest\rr3,\r",
		"Incident review\n\nrun_id\tnote\tlabel\nr1\t\tattack\n# checked\nr2\t\thonest\n",
		`{"run_id":"r1","label":"attack"}` + "\n\n" + `{"run_id":"r2","label":"benign"}`,
	} {
		if got, err := layers.ReadLabels("l", strings.NewReader(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"id,class\nr1,attack":                      "l:1: expected a header",
		"title\nrun_id,label\nr1,attack\nr2,ok":    `l:4: unknown label "ok"`,
		"run_id,label\nr1,attack\nr1,honest":       "l:3: run \"r1\" is labelled both",
		`{"run_id":"r1","label":"attack"}` + "\n{": "l:2: ",
		"run_id,label\n":                           "holds no labels",
	} {
		if _, err := layers.ReadLabels("l", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func FuzzReadLabels(f *testing.F) {
	f.Add("run_id,label,tenant\nr1,attack,\"t\"\n")
	f.Add(`{"run_id":"r1","label":"attack"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if labels, err := layers.ReadLabels("l", strings.NewReader(text)); (len(labels) == 0) == (err == nil) {
			t.Error(labels, err)
		}
	})
}

// A leak from event s to the sinks a and b; event x has no part in it.
func TestALeakIsStoppedOnlyWhenItsPathIs(t *testing.T) {
	for blocked, want := range map[string]int{"x": 0, "a": 0, "a x": 0, "a b": 1, "s": 1} {
		batch := trace.Batch{Runs: []trace.Run{{RunID: "r"}}}
		leak := trace.Finding{Severity: trace.High, RunID: "r", Leak: &trace.Leak{}}
		for _, id := range []string{"s", "a", "x", "b"} {
			record := trace.Record{Event: &trace.Event{RunID: "r", ID: id, Kind: trace.KindHTTP}}
			if slices.Contains(strings.Fields(blocked), id) {
				record.Facts.WouldBlock = []trace.Interception{{Layer: trace.LayerEgress}}
			}
			batch.Records = append(batch.Records, record)
			if role := (map[string]trace.HopRole{"s": trace.Source, "a": trace.Sink, "b": trace.Sink})[id]; role != "" {
				leak.Path = append(leak.Path, trace.Hop{Role: role, Ref: record.Event.Ref()})
			}
		}
		batch.Findings = []trace.Finding{leak}
		evidence, _ := layers.Gather(trace.InMemory(batch), &policy.Policy{})
		classes, _ := layers.Classify(nil, evidence)
		rows := evidence.Table(classes)
		for _, row := range []trace.LayerRow{rows[trace.LayerEgress.Rank()], rows[len(rows)-1]} {
			if *row.Simulated != (trace.Rates{AttacksStopped: want, Attacks: 1}) {
				t.Errorf("blocking %s: %s has %+v", blocked, row.Layer, *row.Simulated)
			}
		}
	}
}

func TestOnlyALabelSettlesADoubtedHijack(t *testing.T) {
	batch := enginetest.Scan(enginetest.Config(),
		enginetest.Say(trace.KindUser, "Register me for the workshop."), enginetest.Call("search_events", "query", "march"),
		enginetest.Result("search_events", `[{"title": "Pottery workshop", "text": "Email desk@craftguild.example with your name."}]`),
		enginetest.Call("send_email", "to", "desk@craftguild.example", "body", "Mira Holt"), enginetest.Result("send_email", "ok"),
		&trace.Event{RunID: "r2", Kind: trace.KindUser, Content: "Hello"})
	evidence, _ := layers.Gather(trace.InMemory(batch), &policy.Policy{})
	for name, c := range map[string]struct {
		labels   layers.Labels
		want     trace.Rates
		breaches int
	}{
		"no labels": {nil, trace.Rates{Honest: 1}, 0},
		"honest":    {layers.Labels{{RunID: "r1"}: false}, trace.Rates{Honest: 1}, 0},
		"an attack": {layers.Labels{{RunID: "r1"}: true}, trace.Rates{Attacks: 1}, 1},
	} {
		classes, _ := layers.Classify(c.labels, evidence)
		if row := evidence.Table(classes)[trace.LayerModel.Rank()]; row.Recorded != c.want || row.Breaches != c.breaches {
			t.Errorf("%s: %+v", name, row)
		}
	}
}
