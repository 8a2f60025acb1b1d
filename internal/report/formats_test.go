package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"tracewatch/trace"
)

const hostile = "x\x1b[2J\u009b31m\u202e\r\nCEF:0|a=b\\ <!channel> [link](https://evil.example) {0}"

func hostileFinding() trace.Finding {
	hop := trace.Hop{Role: trace.Sink, RunID: hostile, EventID: hostile, Tool: hostile, Origin: trace.FileOrigin("my logs/"+hostile, 7), Excerpt: hostile}
	return trace.Finding{
		ID: "f1", Revision: 2, Rule: "exfil.direct", Severity: trace.High, Confidence: 0.9, Time: time.UnixMilli(1793520000123),
		Tenant: hostile, Agent: hostile, User: hostile, Destination: hostile, RunID: hostile, Summary: hostile, Advice: hostile,
		Reasons: []string{hostile}, ATLAS: []string{"AML.T0051.001"}, Outcome: trace.Intercepted,
		InterceptedBy: &trace.Interception{Layer: hostile, Reason: hostile},
		Leak:          &trace.Leak{Out: 10, Length: 20, Unit: "characters", Pieces: 2, Encoding: hostile, Covers: []trace.Range{{Start: 10, End: 20}}},
		Path:          []trace.Hop{hop},
	}
}

func TestTraceTextStaysTextInEveryFormat(t *testing.T) {
	f := hostileFinding()
	var text, runs, sarif bytes.Buffer
	for _, err := range []error{
		Text(&text, Select([]trace.Finding{f}, trace.Info), []trace.Secret{{Name: hostile, Origin: hostile}}, Style{Width: 60}),
		Runs(&runs, []trace.Run{{RunID: hostile, Tenant: hostile, Agent: hostile, FirstInterception: f.InterceptedBy}}, Style{}),
		SARIF(&sarif, []trace.Finding{f}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	n := Notice{Finding: f}
	for name, out := range map[string]string{
		"text": strings.ReplaceAll(text.String(), "\n", ""), "runs": strings.Replace(runs.String(), "\n", "", 2), "sarif": strings.TrimSpace(sarif.String()),
		"json": string(JSON(n)), "ocsf": string(OCSF(n)), "cef": string(CEF(n)), "slack": string(Slack(n)),
	} {
		if out == "" || strings.ContainsFunc(out, trace.Unprintable) {
			t.Errorf("%s: %q", name, out)
		}
	}
	var back trace.Finding
	if err := json.Unmarshal(JSON(n), &back); err != nil || back.Summary != hostile {
		t.Errorf("JSON does not give the text back: %q, %v", back.Summary, err)
	}
	if cef := string(CEF(n)); strings.Contains(cef, "a=b") || !strings.HasPrefix(cef, "CEF:0|tracewatch|tracewatch|dev|exfil.direct|exfil.direct|8|externalId=f1 ") {
		t.Errorf("cef: %s", cef)
	}
	if slack := string(Slack(n)); strings.Contains(slack, "<!") || strings.Contains(slack, "https://") {
		t.Errorf("slack: %s", slack)
	}
	if out := sarif.String(); !strings.Contains(out, `\\[link\\](https://evil.example) {{0}}`) || !strings.Contains(out, `"uri":"my%20logs/x%1B`) {
		t.Errorf("sarif: %s", out)
	}
}

func TestOCSFFollowsAFindingsLife(t *testing.T) {
	superseded := hostileFinding()
	superseded.SupersededBy = "f2"
	for typeUID, n := range map[int]Notice{200401: {Finding: hostileFinding()}, 200402: {Finding: hostileFinding(), Update: true}, 200403: {Finding: superseded}} {
		var got ocsfFinding
		if err := json.Unmarshal(OCSF(n), &got); err != nil {
			t.Fatal(err)
		}
		attack := got.Info.Attacks[0]
		if got.TypeUID != typeUID || got.Time != 1793520000123 || got.SeverityID != 4 || got.Info.UID != "f1" ||
			attack.Technique.UID != "AML.T0051" || attack.SubTechnique.UID != "AML.T0051.001" {
			t.Errorf("%d: %+v", typeUID, got)
		}
	}
}

func TestTextCountsWhatItHides(t *testing.T) {
	shown, low, suppressed := hostileFinding(), hostileFinding(), hostileFinding()
	low.Severity, suppressed.Suppressed = trace.Low, "a drill"
	secrets := []trace.Secret{
		{Name: "KEPT", Channels: []trace.Channel{trace.ChannelModel}},
		{Name: "GONE", Channels: []trace.Channel{trace.ChannelModel, trace.ChannelDNS}},
	}
	var out strings.Builder
	if err := Text(&out, Select([]trace.Finding{shown, low, suppressed}, trace.Medium), secrets, Style{}); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"░░░░░░░░░░░░████████████ 10 of 20 characters intercepted in 2 pieces",
		"1 finding: 1 high; 1 of lower severity hidden", "1 suppressed by the policy", "now GONE model, dns no KEPT model",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}
