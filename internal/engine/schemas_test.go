package engine_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"tracewatch/internal/enginetest"
	"tracewatch/internal/report"
)

// strictValidator also refuses fields that the schema lacks, so that none goes undocumented.
func strictValidator(t *testing.T, name string) func(document []byte) {
	text, err := os.ReadFile("../../schemas/" + name + ".schema.json")
	var schema jsonschema.Schema
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	for _, part := range schema.Defs {
		part.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(document []byte) {
		var value any
		if err = json.Unmarshal(document, &value); err == nil {
			err = resolved.Validate(value)
		}
		if err != nil {
			t.Fatalf("%v in %s", err, document)
		}
	}
}

func TestOutputFitsThePublishedSchemas(t *testing.T) {
	batch := enginetest.Scan(enginetest.Config(), enginetest.Read(t, samples, "../../testdata/formats")...)
	if len(batch.Findings) == 0 {
		t.Fatal("no findings")
	}
	finding, event := strictValidator(t, "finding"), strictValidator(t, "event")
	for _, f := range batch.Findings {
		finding(report.JSON(report.Notice{Finding: f, CampaignCount: 1, RolledUp: []string{f.ID}}))
	}
	for _, r := range batch.Records {
		r.Event.Extra = nil
		event(r.Event.AppendJSON(nil))
	}
}

func TestEveryRuleIsDocumentedAndHasASample(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	// This one needs the wall clock, so it has a test of its own.
	marks := []string{"anomaly.silence"}
	for _, path := range samplePaths(t) {
		marks = append(marks, expected(t, path)...)
	}
	marked := strings.Join(marks, " ") + " "
	for _, analyzer := range enginetest.Config().Analyzers {
		for _, rule := range analyzer.Rules {
			if !strings.Contains(string(page), "`"+rule.ID+"`") || !strings.Contains(marked, rule.ID+" ") {
				t.Errorf("%s is missing from docs/rules.md or from the samples", rule.ID)
			}
			if rule.Doc == "" || rule.Advice == "" || len(rule.OWASP) == 0 || len(rule.ATLAS) == 0 {
				t.Errorf("%s does not describe itself", rule.ID)
			}
		}
	}
}
