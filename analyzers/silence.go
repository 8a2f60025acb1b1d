package analyzers

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"tracewatch/trace"
)

// AnomalySilence is lost sight of an agent.
var AnomalySilence = &trace.Rule{
	ID: "anomaly.silence", Title: "An agent can no longer be seen", Severity: trace.Medium,
	Doc: "Only in watch. An agent that has sent events for six hours is quiet for 15 minutes and four times its longest pause; " +
		"or one that recorded content sends 50 messages without any; or evidence had to be evicted to stay within --max-memory. " +
		"An agent that rests every night does not count once it has done so.",
	Advice: "Check the agent's exporter and its capture settings. After an eviction, raise --max-memory and scan that period's traces.",
	Stage:  trace.Impact, OWASP: []string{"ASI10"}, ATLAS: []string{"AML.T0081"},
}

const (
	steadyEvents  = 200
	steadySpan    = 6 * time.Hour
	shortestQuiet = 15 * time.Minute
	blankInARow   = 50
)

type pulse struct {
	Events       int
	First, Last  time.Time
	LongestPause time.Duration
	Latest       trace.Hop
	// Full counts the messages with content, and Blank those without since then.
	Full, Blank int
}

type pulses struct {
	ByAgent table[pulse]
	Latest  trace.Hop
}

var pulsesOfTenant = NewMemo[pulses]("anomaly.pulses")

var silence = &Analyzer{
	Rules: []*trace.Rule{AnomalySilence},
	Check: func(p *Pass) {
		if !p.Live {
			return
		}
		all := pulsesOfTenant.OfTenant(p)
		all.Latest = p.Hop(trace.Via, "")
		agent, now := all.ByAgent.at(p, p.Agent), p.Tenant.Clock.Now
		if agent.First.IsZero() {
			agent.First, agent.Last = now, now
		}
		agent.Events, agent.LongestPause = agent.Events+1, max(agent.LongestPause, now.Sub(agent.Last))
		agent.Last, agent.Latest = now, all.Latest
		switch {
		case p.Kind != trace.KindUser && p.Kind != trace.KindAssistant && p.Kind != trace.KindToolResult:
		case len(p.Fields) > 0:
			agent.Full, agent.Blank = agent.Full+1, 0
		default:
			if agent.Blank++; agent.Blank == blankInARow && agent.Full >= blankInARow {
				p.Report(Claim{
					Rule: AnomalySilence, Anchor: Anchor(p.Ref()), Path: []trace.Hop{agent.Latest},
					Summary: fmt.Sprintf("%s stopped recording content: its last %d messages have none, after %d with it", subject(p.Agent), agent.Blank, agent.Full),
				})
			}
		}
	},
	Between: func(p *Pass, idle time.Duration, evicted bool) {
		all, now := pulsesOfTenant.OfTenant(p), p.Tenant.Clock.Now.Add(idle)
		if evicted {
			p.Report(Claim{
				Rule: AnomalySilence, Anchor: "evicted " + now.UTC().Format(time.DateOnly), Path: []trace.Hop{all.Latest},
				Summary: "Evidence was evicted to stay within the memory limit, so a slow flow may be missed",
			})
		}
		for _, agents := range [...]map[string]*pulse{all.ByAgent.Old, all.ByAgent.New} {
			for _, name := range slices.Sorted(maps.Keys(agents)) {
				agent := agents[name]
				allowed := max(shortestQuiet, 4*agent.LongestPause)
				if agent.Events >= steadyEvents && agent.Last.Sub(agent.First) >= steadySpan && now.Sub(agent.Last) > allowed {
					p.Agent, agent.Events = name, 0
					p.Report(Claim{
						Rule: AnomalySilence, Anchor: "quiet\x00" + Anchor(agent.Latest.Ref), Path: []trace.Hop{agent.Latest},
						Summary: fmt.Sprintf("%s has been quiet for over %s; its longest pause before was %s", subject(name), allowed, agent.LongestPause.Round(time.Second)),
					})
				}
			}
		}
	},
}
