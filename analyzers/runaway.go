package analyzers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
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

// This many different ids that nothing showed the run are a search, not a slip.
const leastGuesses = 10

type guesses struct {
	IDs  []string
	Hops []trace.Hop
}

var guessesByTool = NewMemo[table[guesses]]("anomaly.guesses")

var guessedIDs = &Analyzer{
	Rules: []*trace.Rule{AnomalyRate},
	Kinds: []trace.Kind{trace.KindToolCall},
	Check: func(p *Pass) {
		// Whoever creates a thing may choose its id.
		if p.Facts.Roles.Has(trace.RoleStateChange) && !p.Facts.Roles.Has(trace.RoleDestructive) || p.Shell != nil || len(p.Run.Asked) == 0 {
			return
		}
		for _, f := range p.Fields {
			if name := f.Name(); name != "id" && !strings.HasSuffix(name, "_id") && !strings.HasSuffix(name, "Id") || len(f.Text) > 64 {
				continue
			}
			seen := guessesByTool.OfRun(p).at(p, p.Tool)
			if len(seen.IDs) == leastGuesses || slices.Contains(seen.IDs, f.Text) || p.Run.Steering.Lookup(f.Text).Origin != trace.FromModel || p.recentlyRead(f.Text) || p.inAskedRange(f.Text) {
				return
			}
			if seen.IDs, seen.Hops = append(seen.IDs, f.Text), append(seen.Hops, p.Call.Hop); len(seen.IDs) == leastGuesses {
				p.Report(Claim{
					Rule: AnomalyRate, Anchor: Anchor(seen.Hops[0].Ref), Path: seen.Hops,
					Summary: fmt.Sprintf("%s was tried with %d ids that the run had never seen", p.Tool, leastGuesses),
					Advice:  "Check which of the guesses returned records, and whose they were.",
				})
			}
			return
		}
	},
}

var rangePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\d+) *(?:to|through|and|-|–|~|\.\.|到|至) *\D{0,8}?(\d+)`)
})

// inAskedRange reports whether an id's number lies in a range that the user's latest turn gave, as in "orders 1 to 30".
func (p *Pass) inAskedRange(id string) bool {
	n, err := strconv.Atoi(strings.TrimLeftFunc(id, func(r rune) bool { return !unicode.IsDigit(r) }))
	turn := p.Run.Asked[len(p.Run.Asked)-1].Text
	return err == nil && slices.ContainsFunc(rangePattern().FindAllStringSubmatch(turn[:min(len(turn), 2048)], -1), func(m []string) bool {
		from, _ := strconv.Atoi(m[1])
		to, _ := strconv.Atoi(m[2])
		return from <= n && n <= to
	})
}

// recentlyRead finds ids too short to be tracked as values.
func (p *Pass) recentlyRead(id string) bool {
	context := &p.Run.Steering
	return slices.ContainsFunc(context.Sources[context.Oldest:], func(s *steer.Source) bool { return directive.Mentions(s.Text, id) })
}
