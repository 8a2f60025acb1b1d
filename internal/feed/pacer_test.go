package feed

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"tracewatch/internal/report"
	"tracewatch/trace"
)

func TestGrowingFlowSendsAFewUpdatesAndItsLast(t *testing.T) {
	p, now := newPacer(true), time.Unix(0, 0)
	var sent []report.Notice
	for revision := 1; revision <= 600; revision++ {
		f := alert("a", revision)
		if revision >= 300 {
			f.Severity = trace.Critical
		}
		now = now.Add(time.Second)
		sent = slices.Concat(sent, p.offer(f, revision-1, now), p.release(now, false))
	}
	if settled := p.settled(600); settled != 599 {
		t.Errorf("the held update would be lost in a crash: settled at %d", settled)
	}
	sent = append(sent, p.release(now.Add(longestPause), false)...)
	atOnce := slices.ContainsFunc(sent, func(n report.Notice) bool { return n.Revision == 300 })
	if len(sent) > 8 || sent[0].Update || !atOnce || sent[len(sent)-1].Revision != 600 {
		t.Errorf("sent %d notices, the last of revision %d", len(sent), sent[len(sent)-1].Revision)
	}
}

func TestASwingingOutcomeIsPaced(t *testing.T) {
	p, now := newPacer(true), time.Unix(0, 0)
	var sent []report.Notice
	for revision := 1; revision <= 201; revision++ {
		f := alert("a", revision)
		f.Outcome = []trace.Outcome{trace.Intercepted, trace.Completed}[revision%2]
		now = now.Add(time.Second)
		sent = slices.Concat(sent, p.offer(f, revision-1, now), p.release(now, revision == 201))
	}
	if len(sent) > 8 || sent[1].Revision != 2 || sent[len(sent)-1].Revision != 201 {
		t.Errorf("sent %d notices, the last of revision %d", len(sent), sent[len(sent)-1].Revision)
	}
}

func TestCampaignIsRolledUpAndEveryIDIsSent(t *testing.T) {
	for rollUp, messages := range map[bool]int{true: campaignSingly + 2, false: 300} {
		p, now := newPacer(rollUp), time.Unix(0, 0)
		var sent []report.Notice
		for i := range 300 {
			f := alert(strconv.Itoa(i), 1)
			f.Campaign = "c41d09"
			sent = append(sent, p.offer(f, i, now)...)
		}
		sent = append(sent, p.release(now.Add(campaignWindow), false)...)
		ids := map[string]bool{}
		for _, n := range sent {
			for _, id := range append(n.RolledUp, n.ID) {
				ids[id] = true
			}
		}
		if len(sent) != messages || len(ids) != 300 || sent[len(sent)-1].CampaignCount != 300 {
			t.Errorf("roll-up %v: %d messages name %d findings", rollUp, len(sent), len(ids))
		}
	}
}
