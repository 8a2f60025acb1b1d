package jq

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/itchyny/gojq"

	"tracewatch/trace"
)

func sample() *Input {
	return NewInput(&trace.Event{
		RunID: "r1", Kind: trace.KindToolCall, Tool: "send_email", Agent: "desk", Model: "m", Usage: trace.Usage{OutputTokens: 7},
		Args: json.RawMessage(`{"to":["a@x.example","b@y.example"],"amount":12,"tool":"inner"}`),
	}, &trace.Facts{
		Roles:     trace.Roles{trace.RoleOutbound},
		Arguments: []trace.Argument{{Field: "args.to.0", Origin: trace.FromUser}, {Field: "args.to.1", Origin: trace.FromUntrusted}},
		Data:      []trace.Datum{{Class: trace.ClassSecret}},
	})
}

var filters = map[string]string{
	`.tool`:                       `["send_email"]`,
	`.user // .run_id`:            `["r1"]`,
	`.args.to.x?, .no.such`:       `[null]`,
	`.tool == "other" and error`:  `[false]`,
	`has_role("shell") and error`: `[false]`,
	`has_role("shell") or true`:   `[true]`,
	`has_role("outbound") and (.tool == "send_email" | not) and error`: `[false]`,
	`.model`:                             `["m"]`,
	`.usage`:                             `[{"output_tokens":7}]`,
	`origin("to")`:                       `["user","untrusted"]`,
	`origin("cc")`:                       `[null]`,
	`has_role("outbound")`:               `[true]`,
	`carries("secret"), carries("iban")`: `[true,false]`,
	`select(.agent == "desk") | .tool`:   `["send_email"]`,
	`.args[.tool | "amount"] * 2`:        `[24]`,
	`"ab" * 2`:                           `["abab"]`,
	`.args | .tool`:                      `["inner"]`,
	`"\(.agent): \(.args.to | length)"`:  `["desk: 2"]`,
	`.facts.roles, .facts.data[0].class`: `[["outbound"],"secret"]`,
	`. as $e | $e.agent`:                 `["desk"]`,
	`select(true).agent`:                 `["desk"]`,
	`has("model")`:                       `[true]`,
	`{tool}`:                             `[{"tool":"send_email"}]`,
}

func TestFiltersSeeTheEventAndItsFacts(t *testing.T) {
	for text, want := range filters {
		f, err := Compile(text)
		if err != nil {
			t.Fatal(text, err)
		}
		outputs, err := f.Run(sample())
		if got, _ := gojq.Marshal(outputs); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestOnlyWhatIsReadIsBuilt(t *testing.T) {
	f, _ := Compile(`.tool == "send_email" and has_role("outbound")`)
	in := sample()
	if ok, _ := f.Holds(in); !ok || len(in.value) != 2 || in.known {
		t.Errorf("held %v, built %v", ok, in.value)
	}
}

func TestRunawayFiltersAreStopped(t *testing.T) {
	for text, want := range map[string]error{
		`def f: f; f`:                           ErrTime,
		`last(range(1e18))`:                     ErrTime,
		`try last(repeat(1)) catch 0`:           ErrTime,
		`"x" * 2000000000`:                      ErrMemory,
		`reduce range(60) as $i ("x"; . + .)`:   ErrMemory,
		`[range(1e4) | "x" * 1000000] | length`: ErrMemory,
	} {
		f, err := Compile(text)
		if err == nil {
			_, err = f.Run(sample())
		}
		if !errors.Is(err, want) {
			t.Errorf("%s ended with %v, want %v", text, err, want)
		}
	}
}

func TestPaddingDoesNotExhaustAnHonestFilter(t *testing.T) {
	f, _ := Compile(`any(.args[]; . == "needle")`)
	args := "[" + strings.Repeat("0,", 100_000) + `"needle"]`
	if ok, err := f.Holds(NewInput(&trace.Event{Args: json.RawMessage(args)}, &trace.Facts{})); !ok {
		t.Error("not found:", err)
	}
}

// A partial input, or a shortcut, must give what jq gives on the whole input.
func FuzzNeeds(f *testing.F) {
	for text := range filters {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := Compile(text)
		if err != nil || strings.Contains(text, "now") {
			return
		}
		partial, partialErr := filter.Run(sample())
		filter.needs.all, filter.shortcut = true, nil
		whole, wholeErr := filter.Run(sample())
		got, _ := gojq.Marshal(partial)
		want, _ := gojq.Marshal(whole)
		if string(got) != string(want) || (partialErr == nil) != (wholeErr == nil) {
			t.Errorf("partial %s, %v; whole %s, %v", got, partialErr, want, wholeErr)
		}
	})
}
