package main

import (
	"tracewatch/analyzers"
	"tracewatch/internal/policy"
)

func loadPolicy(string) (*policy.Policy, error) { return &policy.Policy{}, nil }

func loadAnalyzers(string) ([]*analyzers.Analyzer, error) { return analyzers.All, nil }
