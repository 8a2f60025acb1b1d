package engine_test

import (
	"strings"
	"testing"

	"tracewatch/analyzers"
	"tracewatch/internal/engine"
	"tracewatch/internal/enginetest"
	"tracewatch/trace"
)

func TestAFaultCostsOneEventAndIsCounted(t *testing.T) {
	config := enginetest.Config()
	config.Analyzers = append([]*analyzers.Analyzer{{Check: func(p *analyzers.Pass) {
		if p.Step.Step == 1 {
			panic("a fault")
		}
	}}}, config.Analyzers...)
	events := enginetest.Read(t, samples+"/dns-leak.jsonl")
	first := events[0].Content
	scan := engine.NewScan(config)
	scan.Consume(events)
	batch, stats := scan.Finish()

	lost, alerts := stats.Cuts[engine.FaultCause], 0
	for _, f := range batch.Findings {
		if f.Rule == "dns.leak" {
			alerts++
		}
	}
	if lost != len(batch.Runs) || alerts != 1 || first == "" || strings.Contains(asJSON(t, trace.Batch{Records: batch.Records[:1]}), first) {
		t.Errorf("%d events lost in %d runs, %d alerts, first record %+v", lost, len(batch.Runs), alerts, batch.Records[0].Event)
	}
}
