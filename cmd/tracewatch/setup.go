package main

import (
	"time"

	"github.com/spf13/cobra"

	"tracewatch/analyzers"
	"tracewatch/ingest"
	"tracewatch/internal/engine"
	"tracewatch/internal/policy"
	"tracewatch/queries"
	"tracewatch/trace"
)

// setup holds the flags of every command that analyses events.
type setup struct {
	policyFile, rulesDir, keyFile, storeDir string
	reading                                 ingest.Options
	maxMemory                               byteSize
	// live says that the process runs for as long as traces arrive.
	live bool
}

func (s *setup) addFlags(cmd *cobra.Command) {
	s.maxMemory = engine.DefaultMaxMemory
	flags := cmd.Flags()
	flags.StringVar(&s.policyFile, "policy", "", "policy `file`: tool roles, own domains, suppressions, defence layers")
	flags.StringVar(&s.rulesDir, "rules", "", "`folder` of your own jq rules")
	flags.StringVar(&s.keyFile, "key-file", "", "key `file` for fingerprints and the store (default: in your config folder)")
	flags.StringVar(&s.storeDir, "store", "", "store `folder`")
	flags.StringVar(&s.reading.Format, "input-format", "", "read every input in this `format` instead of recognising it")
	flags.StringVar(&s.reading.MapFile, "map", "", "jq program `file` that turns each record into native events")
	flags.StringVar(&s.reading.Tenant, "tenant", trace.DefaultTenant, "`name` of the tenant of events that have none")
	flags.Var(&s.maxMemory, "max-memory", "bound on memory; past it the cheapest evidence is evicted, and counted")
}

// load reads the policy and the rules. The caller adds the key.
func (s *setup) load() (engine.Config, ingest.Options, error) {
	all, err := loadAnalyzers(s.rulesDir)
	if err != nil {
		return engine.Config{}, ingest.Options{}, err
	}
	pol, err := loadPolicy(s.policyFile, all)
	if err != nil {
		return engine.Config{}, ingest.Options{}, err
	}
	reading := s.reading
	reading.Identity = ingest.Identity(pol.Identity)
	return engine.Config{Policy: pol, Analyzers: all, MaxMemory: sizeHeap(int(s.maxMemory), s.live)}, reading, nil
}

// loadPolicy refuses a policy that names a rule which none of the analyzers has.
func loadPolicy(path string, all []*analyzers.Analyzer) (*policy.Policy, error) {
	if path == "" {
		return &policy.Policy{}, nil
	}
	var ids []string
	for _, rule := range queries.Catalogue(all) {
		ids = append(ids, rule.ID)
	}
	return policy.Load(path, time.Now(), ids)
}

func loadAnalyzers(rulesDir string) ([]*analyzers.Analyzer, error) {
	if rulesDir == "" {
		return queries.Analyzers(), nil
	}
	own, err := queries.LoadRules(rulesDir)
	return queries.Analyzers(own...), err
}
