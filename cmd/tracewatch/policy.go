package main

import (
	"time"

	"tracewatch/analyzers"
	"tracewatch/internal/policy"
	"tracewatch/queries"
)

func loadPolicy(path string) (*policy.Policy, error) {
	if path == "" {
		return &policy.Policy{}, nil
	}
	return policy.Load(path, time.Now(), nil)
}

func loadAnalyzers(rulesDir string) ([]*analyzers.Analyzer, error) {
	if rulesDir == "" {
		return queries.Analyzers(), nil
	}
	own, err := queries.LoadRules(rulesDir)
	return queries.Analyzers(own...), err
}
