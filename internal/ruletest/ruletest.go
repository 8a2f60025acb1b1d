// Package ruletest runs the test cases that jq rules carry.
package ruletest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"tracewatch/analyzers"
	"tracewatch/internal/engine"
	"tracewatch/internal/policy"
	"tracewatch/queries"
	"tracewatch/trace"
)

const maxEvents = 100_000

// Run returns why a test case fails, or nil. The policy may be nil.
func Run(rule *queries.Rule, test queries.Test, pol *policy.Policy) error {
	events, err := eventsOf(test)
	if err != nil {
		return err
	}
	scan := engine.NewScan(engine.Config{
		Policy: pol, Key: make([]byte, 32), Analyzers: []*analyzers.Analyzer{analyzers.WhatIf, queries.Analyzer(rule)},
	})
	scan.Consume(events)
	batch, stats := scan.Finish()
	if causes := slices.Sorted(maps.Keys(stats.Cuts)); len(causes) > 0 {
		return fmt.Errorf("%d %s", stats.Cuts[causes[0]], causes[0])
	}
	if len(batch.Findings) != *test.Findings {
		return fmt.Errorf("findings: got %d, expected %d", len(batch.Findings), *test.Findings)
	}
	return nil
}

// eventsOf puts events with no time one second apart, and those with no run in one run.
func eventsOf(test queries.Test) ([]*trace.Event, error) {
	var events []*trace.Event
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for i, text := range test.Events {
		var event trace.Event
		extra := struct{ Repeat int }{1}
		if err := errors.Join(json.Unmarshal(text, &event), json.Unmarshal(text, &extra)); err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
		if event.Kind == "" || extra.Repeat < 1 || extra.Repeat > maxEvents-len(events) {
			return nil, fmt.Errorf("event %d: needs a kind, and a test holds from 1 to %d events", i+1, maxEvents)
		}
		event.Tenant, event.RunID = cmp.Or(event.Tenant, trace.DefaultTenant), cmp.Or(event.RunID, "test")
		now = cmp.Or(event.Time, now)
		for range extra.Repeat {
			e := event
			e.ID, e.Time, now = strconv.Itoa(len(events)+1), now, now.Add(time.Second)
			events = append(events, &e)
		}
	}
	return events, nil
}
