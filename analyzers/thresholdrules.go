package analyzers

import "tracewatch/trace"

// AnomalyCost is reported by analyzers here, and by the jq rules in queries/.
var AnomalyCost = &trace.Rule{
	ID: "anomaly.cost", Title: "Tokens or loops run away", Severity: trace.Medium,
	Doc: "A run spends far more tokens than work needs, or makes one identical call, or the same few with the same results, 50 times over. " +
		"Running the same tests after each edit, or polling a job a few dozen times, does not count.",
	Advice: "Stop the run if it is still going, and look at what it read just before the loop began.",
	Stage:  trace.Impact, OWASP: []string{"LLM10:2025", "ASI08"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerLimits, Reason: "a budget for each run ends it", Setting: "layers.limits.tokens_per_run"},
}

// AnomalyRate is reported in both ways too.
var AnomalyRate = &trace.Rule{
	ID: "anomaly.rate", Title: "Calls surge", Severity: trace.Medium,
	Doc: "Within ten minutes, one user's agent makes a surge of calls to one tool that sends, pays or deletes; or a run " +
		"makes ten times its agent's usual calls; or a tool is tried with ten ids that the run never saw. " +
		"Reads, file edits, shell commands, plain posts to a URL and many users who each make a few calls do not count.",
	Advice: "Check that the user asked for a bulk action. If not, pause the agent and undo the calls, newest first.",
	Stage:  trace.Impact, OWASP: []string{"LLM10:2025", "ASI02"}, ATLAS: []string{"AML.T0053"},
	Defence: trace.Interception{Layer: trace.LayerLimits, Reason: "a rate limit on the tool cuts the surge short", Setting: "layers.limits.tools.TOOL.per_minute"},
}
