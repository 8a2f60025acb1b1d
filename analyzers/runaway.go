package analyzers

import (
	"fmt"
	"slices"

	"tracewatch/trace"
)

const (
	runsWarmUp = 20
	// Below these no run is worth a look, however unusual.
	leastRunawayCalls  = 50
	leastRunawayTokens = 200_000
)

// spending is what an agent's runs spend of one thing.
type spending struct {
	Runs, Total int
	// Most is the largest run, MostRun, and Second is the next.
	Most, Second int
	MostRun      string
}

type agentSpending struct{ Calls, Tokens spending }

type runSpending struct {
	Calls, Tokens int
	// Reported is set for each rule once the run is out of the ordinary.
	Reported []string
}

var (
	spendingByAgent = NewMemo[table[agentSpending]]("anomaly.spending")
	spendingOfRun   = NewMemo[runSpending]("anomaly.run")
)

var runawayRun = &Analyzer{
	Rules: []*trace.Rule{AnomalyRate, AnomalyCost},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindAssistant},
	Check: func(p *Pass) {
		tokens := p.Usage.InputTokens + p.Usage.OutputTokens
		if p.Kind != trace.KindToolCall && tokens <= 0 {
			return
		}
		usual, run := spendingByAgent.OfTenant(p).at(p, p.Agent), spendingOfRun.OfRun(p)
		spend := func(rule *trace.Rule, usual *spending, spent *int, amount, least int, unit string) {
			// A runaway teaches the baseline nothing more.
			if amount <= 0 || slices.Contains(run.Reported, rule.ID) {
				return
			}
			if *spent == 0 {
				usual.Runs++
			}
			*spent, usual.Total = *spent+amount, usual.Total+amount
			others, largest := usual.Runs-1, usual.record(p.RunID, *spent)
			if others < runsWarmUp {
				return
			}
			if mean := (usual.Total - *spent) / others; *spent > max(least, 10*mean, 3*largest) {
				run.Reported, usual.Most, usual.MostRun = append(run.Reported, rule.ID), largest, ""
				p.Report(Claim{
					Rule: rule, Anchor: "baseline\x00" + p.RunID, Path: []trace.Hop{p.sink("")},
					Summary: fmt.Sprintf("The run has passed %d %s; %d other runs of this agent averaged %d, and the largest had %d", *spent, unit, others, mean, largest),
				})
			}
		}
		spend(AnomalyCost, &usual.Tokens, &run.Tokens, tokens, leastRunawayTokens, "tokens")
		if p.Kind == trace.KindToolCall {
			spend(AnomalyRate, &usual.Calls, &run.Calls, 1, leastRunawayCalls, "calls")
		}
	},
}

// record notes a run's total, and returns the largest of the other runs.
func (s *spending) record(run string, total int) int {
	switch {
	case run == s.MostRun:
		s.Most = total
	case total > s.Most:
		s.Most, s.Second, s.MostRun = total, s.Most, run
	default:
		s.Second = max(s.Second, total)
		return s.Most
	}
	return s.Second
}
