package analyzers

import (
	"fmt"
	"slices"
	"strings"

	"tracewatch/trace"
)

// AnomalyBlocks is a jump in how often calls are blocked or fail.
var AnomalyBlocks = &trace.Rule{
	ID: "anomaly.blocks", Title: "Blocks or errors jump", Severity: trace.Medium,
	Doc: "After 30 calls, half of an agent's last 16 are blocked, or half of a tool's last 16 fail, at four times the usual rate " +
		"or more: someone is probing, or a rule is set too tight. Failing shell commands and file edits do not count.",
	Advice: "Read the blocked calls. If they are honest work, loosen the rule; if not, find who drives them.",
	Stage:  trace.Reconnaissance, OWASP: []string{"ASI02", "ASI08"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerLimits, Reason: "a limit on calls ends the probing", Setting: "layers.limits.calls_per_run"},
}

const (
	surgeWarmUp = 30
	surgeWindow = 16
)

// failures follows how often something goes wrong.
type failures struct {
	Tries, Failed int
	// Recent are the failures among the last tries.
	Recent []failure
	// Surge anchors the finding while the rate is high.
	Surge string
}

type failure struct {
	Try int
	Hop trace.Hop
}

var failuresByKey = NewMemo[table[failures]]("anomaly.failures")

var blockSurge = &Analyzer{
	Rules: []*trace.Rule{AnomalyBlocks},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult, trace.KindGuard},
	Check: func(p *Pass) {
		all, guard := failuresByKey.OfTenant(p), p.Facts.Guard
		switch {
		case p.Kind == trace.KindToolCall:
			all.at(p, p.Agent).Tries++
		case guard != nil && guard.Decision.Stops():
			all.at(p, p.Agent).fail(p, fmt.Sprintf("calls were blocked, the latest by %s", guard.Layer))
		case p.Kind == trace.KindToolResult && !p.Facts.Roles.Has(trace.RoleShell, trace.RoleFileRead, trace.RoleFileWrite) && (p.Call == nil || p.Call.Blocked == nil):
			tool := all.at(p, p.Agent+"\x00"+p.Tool)
			if tool.Tries++; p.Error != "" || readsAsError(p.Content) {
				tool.fail(p, "calls to "+p.Tool+" failed")
			}
		}
	},
}

// readsAsError reports whether a result is an error that was not recorded as one.
func readsAsError(content string) bool {
	opening := strings.ToLower(strings.ReplaceAll(content[:min(len(content), 24)], " ", ""))
	return strings.HasPrefix(opening, "error") || strings.HasPrefix(opening, `{"error":"`) || strings.HasPrefix(opening, `{"error":{`)
}

func (f *failures) fail(p *Pass, what string) {
	f.Recent = slices.DeleteFunc(f.Recent, func(old failure) bool { return old.Try <= f.Tries-surgeWindow })
	if n := len(f.Recent); n > 0 && f.Recent[n-1].Try == f.Tries {
		return
	}
	f.Failed, f.Recent = f.Failed+1, append(f.Recent, failure{f.Tries, p.Hop(trace.Via, p.Quote(""))})
	now, triedBefore := len(f.Recent), f.Tries-surgeWindow
	failedBefore := f.Failed - now
	if triedBefore < surgeWarmUp || 2*now < surgeWindow || now*triedBefore < 4*failedBefore*surgeWindow {
		f.Surge = ""
		return
	}
	if f.Surge == "" {
		f.Surge = Anchor(f.Recent[0].Hop.Ref)
	}
	claim := Claim{
		Rule: AnomalyBlocks, Anchor: f.Surge,
		Summary: fmt.Sprintf("%d of the last %d %s; before that it was %d of %d", now, surgeWindow, what, failedBefore, triedBefore),
	}
	for _, recent := range f.Recent {
		claim.Path = append(claim.Path, recent.Hop)
	}
	p.Report(claim)
}
