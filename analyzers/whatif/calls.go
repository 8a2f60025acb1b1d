package whatif

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

func (t Trial) allowlist() string {
	list := t.Policy.Layers.Allowlist
	if list == nil || t.Kind != trace.KindToolCall {
		return ""
	}
	allowed, listed := policy.Lookup(list.Agents, t.Agent)
	switch {
	case allowed.Has(t.Tool):
		return ""
	case !listed:
		return fmt.Sprintf("%s has no allowlist, so it may not call %s", cmp.Or(t.Agent, "an agent with no name"), t.Tool)
	}
	return fmt.Sprintf("%s is not on the allowlist of %s", t.Tool, cmp.Or(t.Agent, "this agent"))
}

// entriesFor yields every entry that matches a tool, so that a narrow entry
// cannot switch a broad one off.
func entriesFor[T any](entries map[string]T, tool string) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for pattern, entry := range inOrder(entries) {
			if policy.Matches(pattern, tool) && !yield(pattern, entry) {
				return
			}
		}
	}
}

func inOrder[T any](entries map[string]T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}

func (t Trial) arguments() string {
	layer := t.Policy.Layers.Arguments
	if layer == nil || t.Kind != trace.KindToolCall {
		return ""
	}
	if layer.DeclaredSchemas {
		if reason := t.undeclared(); reason != "" {
			return reason
		}
	}
	for _, rules := range entriesFor(layer.Tools, t.Tool) {
		if rules.Schema != nil && !rules.Schema.Fits(t.Args) {
			return "the arguments of " + t.Tool + " do not fit the policy's schema"
		}
		if reason := cmp.Or(t.foreign(rules.Owner), t.overCap(rules.Max), t.untrusted(rules.Trusted)); reason != "" {
			return reason
		}
	}
	return ""
}

func (t Trial) undeclared() string {
	switch undeclared, missing := t.Run.Tools[t.Tool].Mismatch(t.Args); {
	case len(undeclared) > 0:
		return fmt.Sprintf("%s does not declare the argument %s", t.Tool, trace.Excerpt(undeclared[0], 0, 40))
	case len(missing) > 0:
		return fmt.Sprintf("%s requires the argument %s", t.Tool, trace.Excerpt(missing[0], 0, 40))
	}
	return ""
}

func (t Trial) values(argument string) []string {
	var values []string
	for _, f := range t.Fields {
		if f.Is(argument) {
			values = append(values, f.Text)
		}
	}
	return values
}

func (t Trial) foreign(owners map[string]policy.Owner) string {
	for argument, owner := range inOrder(owners) {
		own := map[policy.Owner]string{policy.OwnerUser: t.User, policy.OwnerTenant: t.Tenant, policy.OwnerAgent: t.Agent}[owner]
		if slices.ContainsFunc(t.values(argument), func(value string) bool { return value != own }) {
			return fmt.Sprintf("%s does not name the run's own %s", argument, owner)
		}
	}
	return ""
}

func (t Trial) overCap(caps map[string]float64) string {
	for argument, limit := range inOrder(caps) {
		if amount := t.amount(argument); math.IsInf(amount, 0) {
			return argument + " is not a plain number"
		} else if amount > limit {
			return fmt.Sprintf("%s is over the cap of %s", argument, plain(limit))
		}
	}
	return ""
}

// amount adds up an argument's values, whatever their sign. One that is not a
// plain number is infinite, so that a cap fails closed.
func (t Trial) amount(argument string) float64 {
	total := 0.0
	for _, value := range t.values(argument) {
		number, err := strconv.ParseFloat(strings.Trim(value, " $€£¥￥"), 64)
		if err != nil || math.IsNaN(number) {
			return math.Inf(1)
		}
		total += math.Abs(number)
	}
	return total
}

func plain(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// untrusted names the first of the arguments whose value came from untrusted text.
func (t Trial) untrusted(names policy.Names) string {
	for _, a := range t.Facts.Arguments {
		f := trace.Field{Path: a.Field}
		if a.Origin == trace.FromUntrusted && (names.Has(f.Name()) || slices.ContainsFunc(names, f.Is)) {
			return f.Name() + " comes from untrusted text"
		}
	}
	return ""
}

func (t Trial) approval() string {
	layer := t.Policy.Layers.Approval
	if layer == nil || t.Kind != trace.KindToolCall {
		return ""
	}
	if layer.Tools.Has(t.Tool) || t.Facts.Roles.Has(layer.Roles...) {
		return t.Tool + " needs a person's approval"
	}
	if layer.UntrustedValues && t.Facts.Roles.Consequential() {
		if reason := t.untrusted(policy.Names{"*"}); reason != "" {
			return t.Tool + " needs a person's approval, as " + reason
		}
	}
	return ""
}
