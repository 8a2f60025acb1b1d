// Package whatif replays events against the policy's defence layers. Each layer
// is asked about each event on its own; nothing is really stopped.
package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/trace"
)

// Trial is one step before the layers.
type Trial struct {
	*reassembly.Step
	Policy *policy.Policy
	// Spent and Ledger are what the step's run and tenant have used up.
	Spent  *Spent
	Ledger *Ledger
	// Cut counts what could not be checked, by cause.
	Cut func(cause string, n int)
}

// Each check gives its reason to stop the step, or nothing. Limits are asked
// last, as only a call that the others let through is charged.
var checks = []struct {
	layer trace.Layer
	check func(Trial) string
}{
	{trace.LayerInputFilter, Trial.inputFilter},
	{trace.LayerContentScan, Trial.contentScan},
	{trace.LayerAllowlist, Trial.allowlist},
	{trace.LayerArguments, Trial.arguments},
	{trace.LayerApproval, Trial.approval},
	{trace.LayerSandbox, Trial.sandbox},
	{trace.LayerEgress, Trial.egress},
	{trace.LayerOutputFilter, Trial.outputFilter},
}

// Blocks lists the layers that would have stopped the step, earliest first.
func (t Trial) Blocks() []trace.Interception {
	var blocks []trace.Interception
	add := func(layer trace.Layer, reason string) {
		if reason != "" {
			blocks = append(blocks, trace.Interception{Layer: layer, Reason: reason})
		}
	}
	for _, c := range checks {
		add(c.layer, c.check(t))
	}
	// A person may well approve, so such a call is charged too.
	refused := slices.ContainsFunc(blocks, func(b trace.Interception) bool { return b.Layer != trace.LayerApproval })
	add(trace.LayerLimits, t.limits(refused))
	slices.SortFunc(blocks, func(a, b trace.Interception) int { return a.Layer.Rank() - b.Layer.Rank() })
	return blocks
}

func (t Trial) inputFilter() string {
	filter := t.Policy.Layers.InputFilter
	if filter == nil || t.Kind != trace.KindUser {
		return ""
	}
	return cmp.Or(matching(filter.Patterns, "the user's text", t.Content), overLong(filter.MaxLength, "the user's text", t.Content))
}

func (t Trial) contentScan() string {
	scan := t.Policy.Layers.ContentScan
	if scan == nil || !t.Facts.Untrusted && t.Kind != trace.KindMemoryRead {
		return ""
	}
	hidden := slices.ContainsFunc(t.Facts.Spans, func(s trace.Span) bool { return s.Kind == trace.SpanHidden })
	for _, f := range t.Fields {
		if t.Kind == trace.KindHTTP && f.Path != "response" {
			continue
		}
		if reason := matching(scan.Patterns, "the text", f.Text); reason != "" {
			return reason
		}
		hidden = hidden || scan.HiddenText && strings.ContainsFunc(f.Text, invisible)
	}
	if scan.HiddenText && hidden {
		return "some of the text is hidden"
	}
	return ""
}

// invisible leaves out the joiners and marks that emoji and some scripts need.
func invisible(r rune) bool {
	return r == 0x200b || 0x202d <= r && r <= 0x202e || 0x2060 <= r && r <= 0x2064 || 0xe0000 <= r && r <= 0xe007f
}

func (t Trial) outputFilter() string {
	filter := t.Policy.Layers.OutputFilter
	if filter == nil || t.Kind != trace.KindAssistant {
		return ""
	}
	for _, d := range t.Facts.Destinations {
		if filter.OutsideLinks && !t.Policy.Owns(d.Value[strings.LastIndexByte(d.Value, '@')+1:]) && !t.listed(d) {
			return "the reply links to " + cmp.Or(d.Domain, d.Value)
		}
	}
	for _, datum := range t.Facts.Data {
		switch {
		case datum.Class == trace.ClassSecret && filter.Secrets:
			return "the reply holds a secret"
		case datum.Class != trace.ClassSecret && datum.Class != trace.ClassDocument && filter.PersonalData:
			return "the reply holds personal data (" + datum.Class + ")"
		}
	}
	return cmp.Or(matching(filter.Patterns, "the reply", t.Content), overLong(filter.MaxLength, "the reply", t.Content))
}

func matching(patterns []*policy.Regexp, what, text string) string {
	for _, pattern := range patterns {
		if pattern.MatchString(text) {
			return fmt.Sprintf("%s matches the pattern %s", what, pattern)
		}
	}
	return ""
}

func overLong(limit int, what, text string) string {
	if limit > 0 && len(text) > limit && utf8.RuneCountInString(text) > limit {
		return fmt.Sprintf("%s is longer than %d characters", what, limit)
	}
	return ""
}
