package trace

import (
	"iter"
	"slices"
	"sync"
)

// InMemory serves one whole batch as results.
func InMemory(batch Batch) Results {
	batch.Findings = slices.DeleteFunc(slices.Clone(batch.Findings), func(f Finding) bool { return f.SupersededBy != "" })
	slices.SortFunc(batch.Findings, WorstFirst)
	batch.Runs = slices.SortedFunc(slices.Values(batch.Runs), OldestFirst)
	return &inMemory{batch, sync.OnceValue(func() map[[2]string][]Record {
		byRun := map[[2]string][]Record{}
		for _, r := range batch.Records {
			key := [2]string{r.Event.Tenant, r.Event.RunID}
			byRun[key] = append(byRun[key], r)
		}
		return byRun
	})}
}

type inMemory struct {
	batch Batch
	byRun func() map[[2]string][]Record
}

func (m *inMemory) Runs() ([]Run, error)         { return slices.Clone(m.batch.Runs), nil }
func (m *inMemory) Findings() ([]Finding, error) { return slices.Clone(m.batch.Findings), nil }
func (m *inMemory) Secrets() ([]Secret, error)   { return slices.Clone(m.batch.Secrets), nil }
func (m *inMemory) Refresh() (bool, error)       { return false, nil }
func (m *inMemory) Close() error                 { return nil }

func (m *inMemory) Steps(tenant, runID string) ([]Record, error) {
	return m.byRun()[[2]string{tenant, runID}], nil
}

func (m *inMemory) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for _, r := range m.batch.Records {
			if !yield(r, nil) {
				return
			}
		}
	}
}
