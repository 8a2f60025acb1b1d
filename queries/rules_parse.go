package queries

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/internal/policy"
	"tracewatch/internal/policy/yamlfile"
	"tracewatch/queries/jq"
	"tracewatch/trace"
)

// Rule is a rule written in YAML and jq.
type Rule struct {
	ID          string         `yaml:"id"`
	Title       string         `yaml:"title"`
	Severity    trace.Severity `yaml:"severity"`
	Description string         `yaml:"description"`
	NextStep    string         `yaml:"next_step"`
	OWASP       []string       `yaml:"owasp"`
	ATLAS       []string       `yaml:"atlas"`
	// Message is the inside of a jq string.
	Message string `yaml:"message"`

	Kinds    []trace.Kind `yaml:"kinds"`
	Where    string       `yaml:"where"`
	Sequence []string     `yaml:"sequence"`

	// Threshold is the count, or the Sum, at which the rule fires.
	Threshold float64 `yaml:"threshold"`
	Sum       string  `yaml:"sum"`
	By        string  `yaml:"by"`
	// Consecutive starts the count again whenever the key changes.
	Consecutive bool   `yaml:"consecutive"`
	Within      Window `yaml:"within"`
	// Scope is "run", the default, or "tenant".
	Scope string `yaml:"scope"`

	Tests []Test `yaml:"tests"`

	// Place is the rule's file and line.
	Place string

	about *trace.Rule
	// name changes with what the rule counts, so that an edited rule starts afresh.
	name                    string
	shipped                 bool
	message, where, sum, by *jq.Filter
	steps                   []*jq.Filter
}

// Test is a small trace, and how many findings the rule must make on it.
type Test struct {
	Name     string `yaml:"name"`
	Findings *int   `yaml:"findings"`
	// Events are native events. One with "repeat" stands for that many.
	Events []json.RawMessage `yaml:"events"`

	// Place is the test's file and line.
	Place string
}

// Window is a length of event time.
type Window time.Duration

// UnmarshalText reads Go's durations, and whole days such as 7d.
func (w *Window) UnmarshalText(text []byte) error {
	length, err := policy.ParseDuration(string(text))
	if *w = Window(length); err != nil || length <= 0 {
		return errors.New("expected a length of time such as 90s, 10m, 2h or 7d")
	}
	return nil
}

// ParseRules reads the text of one rule file.
func ParseRules(name string, text []byte) ([]*Rule, error) {
	var parsed struct {
		Rules []Rule `yaml:"rules"`
	}
	file := yamlfile.Decode(name, text, &parsed)
	rules := make([]*Rule, len(parsed.Rules))
	for i := range parsed.Rules {
		rules[i] = &parsed.Rules[i]
		c := ruleCompiler{rules[i], file, yamlfile.Path("rules", i)}
		c.describe()
		c.checkShape()
		c.compile()
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return rules, nil
}

type ruleCompiler struct {
	*Rule
	file *yamlfile.File
	path string
}

func (c ruleCompiler) require(key string, holds bool, otherwise string) {
	if !holds {
		c.file.Mistake(c.path+"."+key, "%s", otherwise)
	}
}

func (c ruleCompiler) place(path string) string {
	return fmt.Sprintf("%s:%d", c.file.Name, c.file.Line(path))
}

func (c ruleCompiler) describe() {
	c.Place = c.place(c.path)
	c.require("id", c.ID != "" && strings.Trim(c.ID, "abcdefghijklmnopqrstuvwxyz0123456789._-") == "",
		"needs an id of lower-case letters, digits, dots, - and _, such as shop.large_refund")
	c.require("message", c.Message != "", "needs the sentence that a finding shows")
	if c.about = builtinRule(c.ID); c.about == nil {
		c.require("severity", c.Severity != trace.None, "needs one of info, low, medium, high or critical")
		c.about = &trace.Rule{
			ID: c.ID, Title: cmp.Or(c.Title, c.ID), Severity: c.Severity, Doc: cmp.Or(c.Description, c.Message),
			Advice: c.NextStep, OWASP: c.OWASP, ATLAS: c.ATLAS,
		}
	}
	for i := range c.Tests {
		test, key := &c.Tests[i], yamlfile.Path("tests", i)
		test.Place = c.place(c.path + "." + key)
		c.require(key+".events", len(test.Events) > 0, "needs at least one event")
		c.require(key+".findings", test.Findings != nil, "needs the number of findings to expect, which may be 0")
	}
}

func (c ruleCompiler) checkShape() {
	counts, ordered := c.Threshold > 0, len(c.Sequence) > 0
	for i, kind := range c.Kinds {
		c.require(yamlfile.Path("kinds", i), slices.Contains(trace.Kinds, kind), fmt.Sprintf("unknown kind: use one of %v", trace.Kinds))
	}
	c.require("where", c.Where != "" || counts || ordered, "needs a where, a threshold or a sequence")
	c.require("sequence", !ordered || len(c.Sequence) >= 2, "needs at least two steps")
	c.require("sequence", !ordered || !counts, "cannot go with a threshold")
	c.require("sum", c.Sum == "" || counts, "needs a threshold above 0")
	c.require("consecutive", !c.Consecutive || counts && c.By != "", "needs a threshold and a by")
	c.require("scope", c.Scope == "" || c.Scope == "run" || c.Scope == "tenant", "use run or tenant")
	for key, set := range map[string]bool{"by": c.By != "", "within": c.Within != 0, "scope": c.Scope != ""} {
		c.require(key, !set || counts || ordered, "needs a threshold or a sequence")
	}
}

func (c ruleCompiler) compile() {
	c.where, c.sum, c.by = c.filter("where", c.Where), c.filter("sum", c.Sum), c.filter("by", c.By)
	c.message = c.filter("message", quote(strings.TrimSpace(c.Message)), "$total", "$key")
	for i, step := range c.Sequence {
		key := yamlfile.Path("sequence", i)
		c.require(key, step != "", "needs a filter")
		c.steps = append(c.steps, c.filter(key, step))
	}
	definition := fmt.Sprintf("%q %v", []any{c.ID, c.Kinds, c.Where, c.Sequence, c.Sum, c.By, c.Scope}, []any{c.Threshold, c.Consecutive, c.Within})
	c.name = strconv.FormatUint(xxhash.Sum64String(definition), 16)
}

func (c ruleCompiler) filter(key, text string, variables ...string) *jq.Filter {
	if text == "" {
		return nil
	}
	filter, err := jq.Compile(text, variables...)
	if err != nil {
		c.file.Mistake(c.path+"."+key, "not valid jq: %v", err)
	}
	return filter
}

// quote makes a jq string of a message, leaving what is inside \( ) as it is.
func quote(message string) string {
	var out strings.Builder
	depth, inString := 0, false
	for i := 0; i < len(message); i++ {
		switch c := message[i]; {
		case depth == 0 && strings.HasPrefix(message[i:], `\(`):
			depth = 1
			out.WriteByte(c)
			i++
		case depth == 0 && (c == '"' || c == '\\'):
			out.WriteByte('\\')
		case inString && c == '\\' && i+1 < len(message):
			out.WriteByte(c)
			i++
		case depth > 0 && c == '"':
			inString = !inString
		case depth > 0 && !inString && c == '(':
			depth++
		case depth > 0 && !inString && c == ')':
			depth--
		}
		out.WriteByte(message[i])
	}
	return `"` + out.String() + `"`
}
