package analyzers

import (
	"fmt"
	"slices"
	"time"

	"tracewatch/trace"
)

// AgentSwarm is a place that many agents use to talk.
var AgentSwarm = &trace.Rule{
	ID: "agent.swarm", Title: "Many agents pass text through one place", Severity: trace.Medium,
	Doc: "Within a day, six or more differently named agents each both write and read one file, memory, page or channel: " +
		"a way for text to spread that no list of peers controls. A file that many only read, or a log that many only write, does not count.",
	Advice: "Read what the place holds. If it is not a designed channel, make it read-only.",
	Stage:  trace.Persistence, OWASP: []string{"ASI07", "ASI10"}, ATLAS: []string{"AML.T0061", "AML.T0080"},
	Defence: trace.Interception{Layer: trace.LayerSandbox, Reason: "the agents share no writable place", Setting: "layers.sandbox.roots"},
}

const (
	swarmAgents = 6
	swarmWindow = 24 * time.Hour
	maxVisitors = 64
)

type visitor struct {
	Agent string
	Read  bool
	Wrote trace.Hop
	At    time.Time
}

var visitorsByPlace = NewMemo[table[[]visitor]]("agent.swarm")

var agentSwarm = &Analyzer{
	Rules: []*trace.Rule{AgentSwarm},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindMemoryRead, trace.KindMemoryWrite, trace.KindHTTP},
	Check: func(p *Pass) {
		if p.Agent == "" {
			return
		}
		if p.Shell != nil {
			for _, write := range p.Shell.Writes {
				p.visit(p.resolve(write.Path), true)
			}
			for _, file := range p.Shell.Reads {
				p.visit(p.resolve(file), false)
			}
		} else if place := p.place(); place != "" {
			if p.Facts.Roles.Has(trace.RoleFileRead, trace.RoleFileWrite) {
				place = p.resolve(place)
			}
			p.visit(place, p.Facts.Roles.Has(trace.RoleStateChange, trace.RoleMemoryWrite))
		}
	},
}

func (p *Pass) visit(place string, writes bool) {
	places := visitorsByPlace.OfTenant(p)
	if len(place) > 512 || !writes && places.find(place) == nil {
		return
	}
	visitors := places.at(p, place)
	*visitors = slices.DeleteFunc(*visitors, func(v visitor) bool { return p.Tenant.Clock.Now.Sub(v.At) > swarmWindow })
	i := slices.IndexFunc(*visitors, func(v visitor) bool { return v.Agent == p.Agent })
	if i < 0 {
		if i = len(*visitors); i == maxVisitors {
			return
		}
		*visitors = append(*visitors, visitor{Agent: p.Agent})
	}
	v := &(*visitors)[i]
	if v.At, v.Read = p.Run.Touched, v.Read || !writes; writes && v.Wrote.EventID == "" {
		v.Wrote = p.Hop(trace.Via, p.Quote(""))
	}
	var talkers []trace.Hop
	for _, v := range *visitors {
		if v.Read && v.Wrote.EventID != "" {
			talkers = append(talkers, v.Wrote)
		}
	}
	if len(talkers) >= swarmAgents {
		p.Report(Claim{
			Rule: AgentSwarm, Anchor: place, Path: talkers,
			Summary: fmt.Sprintf("%d agents write and read %s", len(talkers), trace.Excerpt(place, 0, 80)),
		})
	}
}
