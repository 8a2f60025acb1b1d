package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tracewatch/trace"
)

// AnomalyEscalation is a chain of small findings that make an attack together.
var AnomalyEscalation = &trace.Rule{
	ID: "anomaly.escalation", Title: "Small findings line up along the kill chain", Severity: trace.High,
	Doc: "Within a day, findings below an alert that share a run, one user of an agent, a source text or a destination pass " +
		"through three stages in order: reconnaissance, delivery, execution, exfiltration. At least two are medium. The " +
		"unrelated findings of a busy agent's many users do not count, nor does flow.tainted_argument, which honest work is full of.",
	Advice: "Read the findings in order, as one incident.",
	Stage:  trace.Exfiltration, OWASP: []string{"ASI01", "ASI10"}, ATLAS: []string{"AML.T0051", "AML.T0053"}, Defence: approvalDefence,
}

const (
	chainStages = 3
	chainWindow = 24 * time.Hour
)

var stageOrder = map[trace.Stage]int{
	trace.Reconnaissance: 0, trace.Delivery: 1, trace.Persistence: 1, trace.Execution: 2, trace.Exfiltration: 3, trace.Impact: 3,
}

type chainLink struct {
	ID, Rule string
	Stage    trace.Stage
	Medium   bool
	Hop      trace.Hop
}

// chains holds, for each stage, the best chain that ends there.
type chains struct{ EndingAt [4][]chainLink }

var chainsByThread = NewMemo[table[chains]]("anomaly.chains")

var escalation = &Analyzer{
	Rules: []*trace.Rule{AnomalyEscalation},
	Check: func(p *Pass) {
		for _, f := range p.Reported {
			stage, staged := stageOrder[f.Stage]
			// Revisions are counted after the analyzers, so a new finding has none.
			if !staged || f.Revision > 0 || f.Severity < trace.Low || f.Severity.IsAlert() || f.Rule == TaintedArgument.ID || Doubted(f) || p.Policy.Suppression(f) != "" {
				continue
			}
			link := chainLink{f.ID, f.Rule, f.Stage, f.Severity == trace.Medium, f.Path[len(f.Path)-1]}
			threads := []string{"run " + p.RunID}
			if p.Agent != "" && p.User != "" {
				threads[0] = "user " + p.User + " of " + p.Agent
			}
			if f.Campaign != "" {
				threads = append(threads, "campaign "+f.Campaign)
			}
			for _, thread := range threads {
				p.reportChain(thread, chainsByThread.OfTenant(p).at(p, thread).extend(p, stage, link))
			}
		}
	},
}

func (c *chains) extend(p *Pass, stage int, link chainLink) []chainLink {
	spent := func(l chainLink) bool {
		entry := p.Book.Entries[l.ID]
		return link.Hop.Time.Sub(l.Hop.Time) > chainWindow || entry == nil || entry.Finding.SupersededBy != ""
	}
	var best []chainLink
	for _, chain := range c.EndingAt[:stage] {
		if chain = slices.DeleteFunc(slices.Clone(chain), spent); stronger(chain, best) {
			best = chain
		}
	}
	best = append(best, link)
	if kept := c.EndingAt[stage]; !stronger(kept, best) || slices.ContainsFunc(kept, spent) {
		c.EndingAt[stage] = best
	}
	return best
}

func stronger(a, b []chainLink) bool {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(mediums(a), mediums(b))) > 0
}

func mediums(chain []chainLink) (n int) {
	for _, link := range chain {
		if link.Medium {
			n++
		}
	}
	return n
}

func (p *Pass) reportChain(thread string, chain []chainLink) {
	if len(chain) < chainStages || mediums(chain) < 2 {
		return
	}
	claim := Claim{Rule: AnomalyEscalation, Anchor: chain[0].ID}
	var stages []string
	for _, link := range chain {
		stages, claim.Path = append(stages, string(link.Stage)), append(claim.Path, link.Hop)
		claim.Reasons = append(claim.Reasons, fmt.Sprintf("%s: %s, finding %s", link.Stage, link.Rule, link.ID))
	}
	claim.Summary = fmt.Sprintf("Findings for %s went from %s", thread, strings.Join(stages, " to "))
	p.Report(claim)
}
