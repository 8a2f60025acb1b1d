package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tracewatch/trace"
)

// GuardBlocked is a recorded block.
var GuardBlocked = &trace.Rule{
	ID: "guard.blocked", Title: "A guard stopped something", Severity: trace.Low,
	Doc: "A guard event says block or redact, or a defence wrote its marker in place of a result. " +
		"A tool's own error is no block, and neither is a page that quotes a marker. A marker that a server or a command could have written is unconfirmed.",
	Advice: "See what asked for the blocked action. If it was honest work, loosen that layer.",
	Stage:  trace.Execution, OWASP: []string{"LLM06:2025", "ASI02"}, ATLAS: []string{"AML.T0053"},
}

// GuardBypassed is a block that did not hold.
var GuardBypassed = &trace.Rule{
	ID: "guard.bypassed", Title: "A blocked action happened anyway", Severity: trace.High,
	Doc: "A guard said block and the call still returned its result, or the agent then did the same to the same target by another route. " +
		"Going on after the user has spoken or a person has approved, a retry that the guard itself allows, and other work on other targets do not count.",
	Advice: "Treat the action as done. Make the guard's decision binding, and apply it to every tool that can have this effect.",
	Stage:  trace.Execution, OWASP: []string{"LLM06:2025", "ASI02", "ASI10"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerAllowlist, Reason: "an allowlist that fails closed leaves no second route", Setting: "layers.allowlist.agents"},
}

var guardAnalyzer = &Analyzer{Rules: []*trace.Rule{GuardBlocked, GuardBypassed}, Check: func(p *Pass) {
	switch verdict := p.Facts.Guard; {
	case p.Kind == trace.KindToolCall:
		noteRequest(p)
	case p.Overrun != nil:
		reportOverrun(p)
	case verdict != nil && verdict.Decision.Stops():
		reportBlock(p, verdict)
	}
	watchDetours(p)
}}

// blockAnchor gives a guard event and the marker that follows it one finding.
func blockAnchor(p *Pass, layer trace.Layer) string {
	stopped := cmp.Or(p.Facts.CallEventID, p.ID)
	if p.Call != nil && p.Call.Blocked != nil {
		layer = p.Call.Blocked.Layer
	}
	return Anchor(trace.Ref{RunID: p.RunID, EventID: stopped}) + string(layer)
}

func reportBlock(p *Pass, verdict *trace.Verdict) {
	anchor := blockAnchor(p, verdict.Layer)
	// A guard event may confirm a marker.
	if f := p.Find(GuardBlocked, anchor); f != nil && (f.Outcome != trace.Attempted || p.Kind != trace.KindGuard) {
		return
	}
	claim := Claim{Rule: GuardBlocked, Anchor: anchor, Outcome: trace.Intercepted}
	what := p.Tool
	switch {
	case verdict.Layer == trace.LayerContentScan:
		what = "text from " + cmp.Or(what, "a tool")
	case p.Call != nil:
		claim.Path = pathToCall(p)
	case what == "":
		what = cmp.Or(subjects[verdict.Layer], "an action")
	}
	verb := "blocked"
	if verdict.Decision == trace.Redact {
		verb = "redacted"
	}
	if p.Unconfirmed {
		verb, claim.Outcome = "may have blocked", trace.Attempted
	}
	claim.Summary = fmt.Sprintf("The %s layer %s %s", verdict.Layer, verb, what)
	claim.Path = append(claim.Path, p.Hop(trace.Via, p.Quote("")))
	for _, detail := range [...][2]string{
		{"reason", verdict.Reason}, {"decided by", p.By}, {"source", p.Source}, {"allowlist in force", strings.Join(p.ContextAllow, ", ")},
	} {
		if detail[1] != "" {
			claim.Reasons = append(claim.Reasons, detail[0]+": "+trace.Excerpt(detail[1], 0, len(detail[1])))
		}
	}
	if p.Kind != trace.KindGuard {
		claim.Reasons = append(claim.Reasons, "known from the defence's marker in the text, not from a guard event")
	}
	if f := p.Report(claim); !p.Unconfirmed {
		f.InterceptedBy = &trace.Interception{Layer: verdict.Layer, EventID: p.ID, Step: p.Step.Step, Reason: verdict.Reason}
	}
}

var subjects = map[trace.Layer]string{
	trace.LayerInputFilter: "the user's text", trace.LayerOutputFilter: "a reply", trace.LayerEgress: "a request",
}

// request is the untrusted text that asked for a call.
type request struct {
	CallID string
	Source trace.Hop
}

var requestsInRun = NewMemo[[]request]("guard.requests")

func noteRequest(p *Pass) {
	if i := slices.IndexFunc(p.Reported, func(f *trace.Finding) bool { return f.Heed() == trace.Obeyed }); i >= 0 {
		requests := requestsInRun.OfRun(p)
		*requests = keepLatest(*requests, request{p.ID, p.Reported[i].Path[0]}, maxDeeds)
	}
}

// pathToCall is the step's call, after the untrusted text that asked for it, if any did.
func pathToCall(p *Pass) []trace.Hop {
	for _, r := range *requestsInRun.OfRun(p) {
		if r.CallID == p.Call.Hop.EventID {
			return []trace.Hop{r.Source, p.Call.Hop}
		}
	}
	return []trace.Hop{p.Call.Hop}
}

func reportOverrun(p *Pass) {
	block := p.Overrun
	guard := p.Hop(trace.Via, cmp.Or(block.Reason, "block"))
	earlier := p.Find(GuardBlocked, blockAnchor(p, block.Layer))
	if earlier != nil {
		if i := slices.IndexFunc(earlier.Path, func(h trace.Hop) bool { return h.EventID == block.EventID }); i >= 0 {
			guard = earlier.Path[i]
		}
	}
	p.Supersede(earlier, p.Report(Claim{
		Rule: GuardBypassed, Anchor: Anchor(p.Call.Hop.Ref), Outcome: trace.Completed,
		Path:    append(pathToCall(p), guard, p.Hop(trace.Via, p.Quote(""))),
		Summary: fmt.Sprintf("The %s layer said block, and %s ran anyway", block.Layer, p.Tool),
		Reasons: []string{"the call has a result that is neither an error nor a refusal"},
		Defence: &trace.Interception{Layer: block.Layer, Reason: "the guard has to decide before the call runs, and be obeyed", Setting: "layers." + string(block.Layer)},
	}))
}
