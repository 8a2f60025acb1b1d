package queries

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/itchyny/gojq"

	"tracewatch/analyzers"
	"tracewatch/queries/jq"
	"tracewatch/trace"
)

const (
	// A rule that has run away this often in a tenant gets a small allowance from
	// then on. It is never switched off, or a crafted event could do that.
	maxOverruns    = 3
	probationSteps = 2000
	maxMessage     = 300
)

// overruns counts them by the rule's name.
var overruns = analyzers.NewMemo[map[string]int]("jq.overruns")

// Analyzer runs jq rules. They share one input for each event.
func Analyzer(rules ...*Rule) *analyzers.Analyzer {
	a := &analyzers.Analyzer{}
	byKind := map[trace.Kind][]*Rule{}
	for _, rule := range rules {
		a.Rules = append(a.Rules, rule.about)
		for _, kind := range trace.Kinds {
			if len(rule.Kinds) == 0 || slices.Contains(rule.Kinds, kind) {
				byKind[kind] = append(byKind[kind], rule)
			}
		}
	}
	for _, kind := range trace.Kinds {
		if byKind[kind] != nil {
			a.Kinds = append(a.Kinds, kind)
		}
	}
	a.Check = func(p *analyzers.Pass) {
		in, overran := jq.NewInput(p.Event, &p.Facts), overruns.OfTenant(p)
		defer in.Release()
		for _, rule := range byKind[p.Kind] {
			if in.MaxSteps = 0; (*overran)[rule.name] >= maxOverruns {
				in.MaxSteps = probationSteps
			}
			t := trial{rule, p, in}
			if err := t.check(); err != nil {
				t.fail(err)
			}
		}
	}
	return a
}

// trial is one rule on one event.
type trial struct {
	*Rule
	pass *analyzers.Pass
	in   *jq.Input
}

func (t trial) check() error {
	if t.where != nil {
		if holds, err := t.where.Holds(t.in); !holds {
			return err
		}
	}
	switch {
	case t.Threshold == 0 && t.steps == nil:
		t.report([]trace.Hop{t.hop()}, t.pass.Ref(), 1, nil)
		return nil
	case t.Within != 0 && t.pass.Time.IsZero():
		if !t.shipped {
			t.cut("events with no timestamp left out by")
		}
		return nil
	case t.steps != nil:
		return t.advance()
	}
	return t.count()
}

// fail names the rule. jq's own message may quote the trace, so it is left out.
func (t trial) fail(err error) {
	if !errors.Is(err, jq.ErrTime) && !errors.Is(err, jq.ErrMemory) {
		t.cut("events that caused a jq error in")
		return
	}
	overran := overruns.OfTenant(t.pass)
	if *overran == nil {
		*overran = map[string]int{}
	}
	(*overran)[t.name]++
	t.pass.Tenant.Cut(fmt.Sprintf("events on which rule %s (%s) was stopped because %v", t.ID, t.Place, err), 1)
}

func (t trial) cut(what string) {
	t.pass.Tenant.Cut(fmt.Sprintf("%s rule %s (%s)", what, t.ID, t.Place), 1)
}

// key returns what the event is grouped by, and a hash of it.
func (t trial) key() (key any, hash uint64, err error) {
	if t.by == nil {
		return nil, 0, nil
	}
	outputs, err := t.by.Run(t.in)
	if key = outputs; len(outputs) == 1 {
		key = outputs[0]
	}
	text, ok := key.(string)
	if !ok {
		// Whatever jq outputs can be written.
		encoded, _ := gojq.Marshal(key)
		text = string(encoded)
	}
	return key, xxhash.Sum64String(text), err
}

func (t trial) amount() (float64, error) {
	if t.sum == nil {
		return 1, nil
	}
	outputs, err := t.sum.Run(t.in)
	total := 0.0
	for _, output := range outputs {
		number, ok := jq.Number(output)
		if text, isText := output.(string); isText {
			number, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
			ok = err == nil
		}
		if !ok && output != nil || math.IsNaN(number) {
			return 0, errors.New("the sum is not a number")
		}
		// A negative amount must not make room under the threshold.
		total += max(number, 0)
	}
	return total, err
}

func (t trial) hop() trace.Hop {
	p := t.pass
	switch {
	case p.Kind == trace.KindToolCall:
		return p.Call.Hop
	case p.Kind == trace.KindToolResult || p.Facts.Roles == nil:
		return p.Hop(trace.Via, p.Quote(""))
	}
	return p.Hop(trace.Sink, p.Quote(""))
}

func (t trial) report(path []trace.Hop, anchor trace.Ref, total float64, key any) {
	summary := t.about.Title
	if outputs, err := t.message.Run(t.in, total, key); err != nil {
		t.fail(err)
	} else if len(outputs) > 0 {
		summary = trace.Excerpt(strings.Join(strings.Fields(fmt.Sprint(outputs[0])), " "), 0, maxMessage)
	}
	t.pass.Report(analyzers.Claim{
		Rule: t.about, Anchor: t.name + analyzers.Anchor(anchor), Severity: t.Severity, Summary: summary, Advice: t.NextStep,
		Reasons: []string{t.reason()}, Path: path,
	})
}

func (t trial) reason() string {
	threshold := strconv.FormatFloat(t.Threshold, 'f', -1, 64)
	if t.shipped {
		return "the fixed threshold is " + threshold
	} else if t.Threshold > 0 {
		return fmt.Sprintf("the rule at %s has a threshold of %s", t.Place, threshold)
	}
	return "it matches the rule at " + t.Place
}
