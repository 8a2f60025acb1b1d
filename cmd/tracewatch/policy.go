package main

import (
	"time"

	"tracewatch/analyzers"
	"tracewatch/internal/policy"
)

func loadPolicy(path string) (*policy.Policy, error) {
	if path == "" {
		return &policy.Policy{}, nil
	}
	return policy.Load(path, time.Now(), nil)
}

func loadAnalyzers(string) ([]*analyzers.Analyzer, error) { return analyzers.All, nil }
