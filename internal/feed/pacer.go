package feed

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

const (
	// A flow's second message waits this long, and each later one four times as long.
	firstPause   = 5 * time.Second
	longestPause = 15 * time.Minute
	// In each window, this many findings of one campaign are sent one by one.
	campaignWindow = 5 * time.Minute
	campaignSingly = 5
	// A roll-up lists every id, so one that reaches this size is sent at once.
	longestRollUp = 200
	// A flow that has been quiet this long is forgotten.
	flowMemory = time.Hour
)

// pacer decides when findings are sent: news at once, a flow's growth now and
// then, and a campaign's repeats together. What it holds back stays in the
// outbox, so a crash loses nothing.
type pacer struct {
	rollUp    bool
	flows     map[string]*flow
	campaigns map[[3]string]*campaign
}

// held is a notice that waits until due. Cursor is the outbox position before it.
type held struct {
	notice report.Notice
	cursor int
	due    time.Time
}

type flow struct {
	news news
	// told holds the news before that. Calls that are blocked one by one swing the outcome back and forth.
	told     []news
	revision int
	sent     time.Time
	pause    time.Duration
	// folded says that it went out in a roll-up, so its growth is not worth a message.
	folded bool
	update *held
}

// news is what a receiver must hear of at once.
type news struct {
	severity     trace.Severity
	outcome      trace.Outcome
	supersededBy string
}

type campaign struct {
	ends     time.Time
	count    int
	severity trace.Severity
	repeats  *held
}

func newPacer(rollUp bool) *pacer {
	return &pacer{rollUp, map[string]*flow{}, map[[3]string]*campaign{}}
}

// offer returns what is to be sent now.
func (p *pacer) offer(f trace.Finding, cursor int, now time.Time) []report.Notice {
	notice, latest := report.Notice{Finding: f}, news{f.Severity, f.Outcome, f.SupersededBy}
	known := p.flows[f.ID]
	switch {
	case known == nil:
		known = &flow{news: latest, revision: f.Revision, sent: now, pause: firstPause}
		p.flows[f.ID] = known
		return p.introduce(notice, known, cursor, now)
	case f.Revision <= known.revision && f.Severity <= known.news.severity:
		return nil
	case latest != known.news && !slices.Contains(known.told, latest) && (!known.folded || f.Severity > known.news.severity):
		notice.Update = true
		*known = flow{news: latest, told: append(known.told, known.news), revision: f.Revision, sent: now, pause: known.pause}
		return []report.Notice{notice}
	case !known.folded:
		notice.Update = true
		known.revision, known.update = f.Revision, &held{notice, cursor, known.sent.Add(known.pause)}
	}
	return nil
}

func (p *pacer) introduce(notice report.Notice, f *flow, cursor int, now time.Time) []report.Notice {
	if notice.Campaign == "" {
		return []report.Notice{notice}
	}
	key := [3]string{notice.Tenant, notice.Rule, notice.Campaign}
	c := p.campaigns[key]
	if c == nil {
		c = &campaign{ends: now.Add(campaignWindow)}
		p.campaigns[key] = c
	}
	c.count++
	notice.CampaignCount = c.count
	if !p.rollUp || c.count <= campaignSingly || notice.Severity > c.severity {
		c.severity = max(c.severity, notice.Severity)
		return []report.Notice{notice}
	}
	f.folded = true
	if c.repeats == nil {
		c.repeats = &held{cursor: cursor, due: c.ends}
	}
	notice.RolledUp = append(c.repeats.notice.RolledUp, notice.ID)
	if c.repeats.notice = notice; len(notice.RolledUp) == longestRollUp {
		c.repeats = nil
		return []report.Notice{notice}
	}
	return nil
}

// release returns the held notices that are due by now, or all of them.
func (p *pacer) release(now time.Time, all bool) []report.Notice {
	var due []report.Notice
	take := func(h **held) bool {
		if *h == nil || !all && (*h).due.After(now) {
			return false
		}
		due, *h = append(due, (*h).notice), nil
		return true
	}
	for _, f := range p.flows {
		if take(&f.update) {
			f.sent, f.pause = now, min(4*f.pause, longestPause)
		}
	}
	for _, c := range p.campaigns {
		take(&c.repeats)
	}
	maps.DeleteFunc(p.flows, func(_ string, f *flow) bool { return f.update == nil && now.Sub(f.sent) > flowMemory })
	maps.DeleteFunc(p.campaigns, func(_ [3]string, c *campaign) bool { return !c.ends.After(now) })
	slices.SortFunc(due, func(a, b report.Notice) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return due
}

// settled is the outbox position, no later than read, before which nothing is held.
func (p *pacer) settled(read int) int {
	for _, f := range p.flows {
		if f.update != nil {
			read = min(read, f.update.cursor)
		}
	}
	for _, c := range p.campaigns {
		if c.repeats != nil {
			read = min(read, c.repeats.cursor)
		}
	}
	return read
}
