package whatif

import (
	"slices"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

// ForMasked returns the part of a policy that can be replayed on masked
// records, and by layer the settings that need the raw text.
func ForMasked(pol *policy.Policy) (*policy.Policy, map[trace.Layer][]string) {
	masked, left := *pol, map[trace.Layer][]string{}
	leave := func(layer trace.Layer, setting string, set bool) {
		if set && !slices.Contains(left[layer], setting) {
			left[layer] = append(left[layer], setting)
		}
	}
	l := &masked.Layers
	if f := l.InputFilter; f != nil {
		leave(trace.LayerInputFilter, "patterns", len(f.Patterns) > 0)
		leave(trace.LayerInputFilter, "max_length", f.MaxLength > 0)
	}
	if f := l.ContentScan; f != nil {
		leave(trace.LayerContentScan, "patterns", len(f.Patterns) > 0)
		leave(trace.LayerContentScan, "hidden_text", f.HiddenText)
	}
	if box := l.Sandbox; box != nil {
		leave(trace.LayerSandbox, "roots", box.Roots != nil)
		leave(trace.LayerSandbox, "deny_commands", len(box.DenyCommands) > 0)
	}
	l.InputFilter, l.ContentScan, l.Sandbox = nil, nil, nil
	if a := l.Arguments; a != nil {
		leave(trace.LayerArguments, "declared_schemas", a.DeclaredSchemas)
		l.Arguments = &policy.Arguments{Tools: map[string]policy.ArgumentRules{}}
		for tool, rules := range inOrder(a.Tools) {
			leave(trace.LayerArguments, "schema", rules.Schema != nil)
			leave(trace.LayerArguments, "owner", len(rules.Owner) > 0)
			leave(trace.LayerArguments, "max", len(rules.Max) > 0)
			l.Arguments.Tools[tool] = policy.ArgumentRules{Trusted: rules.Trusted}
		}
	}
	if limits := l.Limits; limits != nil {
		l.Limits = &policy.Limits{CallsPerRun: limits.CallsPerRun, TokensPerRun: limits.TokensPerRun, Tools: map[string]policy.ToolLimits{}}
		for tool, limit := range limits.Tools {
			leave(trace.LayerLimits, "daily_total", len(limit.DailyTotal) > 0)
			limit.DailyTotal = nil
			l.Limits.Tools[tool] = limit
		}
	}
	if e := l.Egress; e != nil {
		leave(trace.LayerEgress, "recipients", e.Recipients != nil)
		l.Egress = &policy.Egress{Hosts: e.Hosts, BlockInternal: e.BlockInternal}
	}
	if f := l.OutputFilter; f != nil {
		leave(trace.LayerOutputFilter, "patterns", len(f.Patterns) > 0)
		leave(trace.LayerOutputFilter, "max_length", f.MaxLength > 0)
		l.OutputFilter = &policy.OutputFilter{OutsideLinks: f.OutsideLinks, Secrets: f.Secrets, PersonalData: f.PersonalData}
	}
	return &masked, left
}
