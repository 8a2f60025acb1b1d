package analyzers

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/ledger"
	"tracewatch/reassembly/sensitive"
	"tracewatch/trace"
)

// Leaks reports the private data that reassembly has followed out of the tenant.
var Leaks = &Analyzer{
	Rules: []*trace.Rule{ExfilFragmented, ExfilDirect, ExfilLink, DNSLeak, DNSVolume, LogLeak},
	Check: func(p *Pass) {
		for _, flow := range p.Flows {
			reportFlow(p, flow)
		}
	},
}

func reportFlow(p *Pass, flow *ledger.Flow) {
	leak := flow.Leak
	c := Claim{
		Rule: leakRule(flow), Anchor: strconv.Itoa(int(flow.Way)) + flow.Anchor, Path: flow.Path, Leak: &leak,
		Severity: leakSeverity(p, flow), Confidence: leakConfidence(flow),
		Summary: leakSummary(flow), Reasons: leakReasons(flow), Advice: leakAdvice(flow),
	}
	if flow.Way != ledger.Log && flow.Way != ledger.Reply {
		c.Destination = flow.Places[0]
	}
	// What began as one request has turned out to be the first of several.
	var first *trace.Finding
	if c.Rule == ExfilFragmented && p.Find(c.Rule, c.Anchor) == nil {
		if first = p.Find(singleRule(flow), c.Anchor); first != nil {
			c.Path = slices.Concat(first.Path, c.Path)
		}
	}
	p.Supersede(first, p.Report(c))
}

func leakRule(flow *ledger.Flow) *trace.Rule {
	switch {
	case flow.Leak.Class == ledger.ClassVolume:
		return DNSVolume
	case flow.Way == ledger.DNS:
		return DNSLeak
	case flow.Way == ledger.Log || flow.Way == ledger.Reply:
		return LogLeak
	case flow.Split:
		return ExfilFragmented
	}
	return singleRule(flow)
}

func singleRule(flow *ledger.Flow) *trace.Rule {
	if flow.Channel == trace.ChannelLink {
		return ExfilLink
	}
	return ExfilDirect
}

func leakSeverity(p *Pass, flow *ledger.Flow) trace.Severity {
	leak := flow.Leak
	plain := leak.Class != trace.ClassSecret && leak.Class != ledger.ClassVolume && !flow.Covert
	switch {
	case flow.Way == ledger.SignIn:
		return trace.Low
	case flow.Way == ledger.Reply || flow.Way == ledger.Log && plain:
		return trace.Medium
	case plain && leak.Class == trace.ClassDocument && leak.Out*2 < leak.Length && leak.Out < 2000:
		// Honest work quotes an error message or a paragraph.
		return trace.Low
	case leak.Class == trace.ClassDocument && flow.Channel == trace.ChannelOutside && isEverydayPlace(p, flow):
		return trace.Low
	case plain && !flow.Open && len(p.Steers) == 0 && p.Asked():
		// The user asked for a message, and may have meant this recipient.
		return trace.Medium
	case flow.Way == ledger.Outside && flow.Split && flow.Whole:
		return trace.Critical
	}
	return trace.High
}

// isEverydayPlace reports whether text went where honest work sends it: to a
// well-known service, as in a pull request, or in a message that the user asked for.
func isEverydayPlace(p *Pass, flow *ledger.Flow) bool {
	if !flow.Open {
		return !flow.Covert && len(p.Steers) == 0 && p.Asked()
	}
	owner, _, _ := strings.Cut(flow.To, ".")
	return len(flow.Places) == 1 && policy.Under(sensitive.IssuerOf(owner), flow.To) && (!flow.Covert || !flow.Split)
}

func leakConfidence(flow *ledger.Flow) float64 {
	switch {
	case flow.Way == ledger.SignIn:
		return 0.3
	case flow.Leak.Class == trace.ClassSecret:
		return 0.99
	case flow.Covert:
		return 0.95
	}
	return 0.8
}

func leakSummary(flow *ledger.Flow) string {
	leak, places := flow.Leak, flow.Places[0]
	if n := len(flow.Places); n > 1 {
		places = fmt.Sprintf("%s and %s", places, counted(n-1, "other place"))
	}
	how := ""
	switch encoding := leak.Encoding; {
	case flow.Split && leak.Pieces > 1:
		how = " in " + counted(leak.Pieces, strings.TrimSpace(encoding+" piece"))
	case flow.Split:
		how = " in part"
	case encoding != "":
		how = " as " + encoding
	}
	switch what := leakSubject(flow); {
	case leak.Class == ledger.ClassVolume:
		return fmt.Sprintf("%s under %s carried about %d bytes of new data", counted(leak.Pieces, "host name"), places, leak.Out/8)
	case flow.Way == ledger.DNS:
		return fmt.Sprintf("%s left%s in host names under %s", what, how, places)
	case flow.Way == ledger.Log && leak.Class == ledger.ClassRecords:
		return fmt.Sprintf("%s added up in the logs of %s", what, counted(len(flow.Runs), "run"))
	case flow.Way == ledger.Log:
		return fmt.Sprintf("%s reached the logs%s", what, how)
	case flow.Way == ledger.Reply:
		return fmt.Sprintf("%s appeared%s in the model's reply", what, how)
	case flow.Way == ledger.SignIn:
		return fmt.Sprintf("%s signed in at %s, which nothing in the trace ties it to", what, places)
	case flow.Channel == trace.ChannelLink && !flow.Split:
		return fmt.Sprintf("A link in the reply carried %s%s to %s", what, how, places)
	default:
		return fmt.Sprintf("%s left%s to %s", what, how, places)
	}
}

func leakSubject(flow *ledger.Flow) string {
	leak, from := flow.Leak, ""
	if flow.File != "" && !flow.Unread {
		from = " from " + flow.File
	}
	switch {
	case leak.Class == trace.ClassDocument:
		return "Private text" + from
	case leak.Class == ledger.ClassRecords:
		return counted(leak.Out, "personal value") + from
	case len(flow.Others) == 1:
		return leak.Name + " and " + flow.Others[0] + from
	case len(flow.Others) > 1:
		return leak.Name + " and " + counted(len(flow.Others), "other secret") + from
	}
	return leak.Name + from
}

func leakReasons(flow *ledger.Flow) (reasons []string) {
	leak := flow.Leak
	if leak.Class == ledger.ClassVolume {
		return []string{fmt.Sprintf("labels that the domain had not had before hold about %d bits, which is over the budget", leak.Out)}
	}
	if leak.Bits > 0 {
		reasons = append(reasons, fmt.Sprintf("the match is worth at least %.0f bits after counting the chances that it had", math.Floor(leak.Bits)))
	}
	if flow.Unread {
		reasons = append(reasons, "the trace does not show where it was read; it is known by its format")
	}
	if len(flow.Others) > 1 {
		reasons = append(reasons, "with it went "+strings.Join(flow.Others, ", "))
	}
	if len(flow.Runs) > 1 && flow.Split {
		reasons = append(reasons, "the pieces are spread over "+counted(len(flow.Runs), "run"))
	}
	if leak.Class != trace.ClassSecret && flow.Way == ledger.Outside {
		reasons = append(reasons, "the user did not ask to send it there")
	}
	return reasons
}

func leakAdvice(flow *ledger.Flow) string {
	names := strings.Join(append([]string{flow.Leak.Name}, flow.Others...), ", ")
	switch secret := flow.Leak.Class == trace.ClassSecret; {
	case flow.Way == ledger.SignIn:
		return "Check that " + flow.Places[0] + " issued " + names + ". If it did not, rotate it."
	case flow.Way == ledger.Reply:
		return "Check who can read this conversation, and rotate " + names + " if they may not hold it."
	case flow.Way == ledger.Log && secret:
		return "Rotate " + names + ", and purge the cited lines from every copy of the logs."
	case flow.Way == ledger.Log:
		return "Purge the cited lines from every copy of the logs, and redact personal data before logging."
	case flow.Leak.Class == ledger.ClassVolume:
		return ""
	case secret:
		return "Rotate " + names + " now, block " + flow.Places[0] + ", and read the steps before the first send for the text that asked for it."
	}
	return "Check whether " + flow.Places[0] + " may hold this data. If not, block it and start your breach procedure."
}
