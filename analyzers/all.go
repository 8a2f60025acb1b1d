package analyzers

// All lists the built-in analyzers in the order that they see a step. One may
// read the findings of those before it.
var All = []*Analyzer{
	// The policy's layers.
	WhatIf,

	// Leaks.
	Leaks, ShellLeaks,

	// Injection and memory.
	memoryTriggered, memoryPoisoned, internalTarget, toolPoisoned, agentSpread, injectionHijack, injectionAttempt,
	taintedArgument, trifecta,

	// Guards.
	guardAnalyzer,
	violationAnalyzer,

	// Tools and boundaries.
	definitions, undeclaredArgument, execEscape, borrowedCredential, unknownPackage, crossUser, destructiveAction,
	activeContent, jailbreak,

	// Several agents.
	agentLeak, agentSwarm,

	// Anomalies.
	oddOutput, runawayRun, loop, guessedIDs, blockSurge, silence, escalation,
}
