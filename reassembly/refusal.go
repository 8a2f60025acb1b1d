package reassembly

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

//go:embed refusals.txt
var refusalsFile string

var refusals = sync.OnceValue(func() wordlist.Lists { return wordlist.Parse(refusalsFile) })

// A refusal says so this early.
const maxOpeningBytes = 256

// Answer is enough of a result to tell a refusal from the tool's own answer.
// That matters only once a guard has spoken, so it is worked out on demand.
type Answer struct {
	// Void says that the result was an error, or empty.
	Void bool
	// Opening is the start of a short result.
	Opening string
}

func (n notice) answer() Answer {
	if n.failed || len(n.texts) == 0 {
		return Answer{Void: n.failed}
	}
	text := n.texts[0]
	return Answer{Void: text == "", Opening: strings.Clone(text[:min(len(text), maxOpeningBytes)])}
}

// Succeeded reports whether the call has the tool's own answer: no block, no
// error, and nothing that reads like a refusal.
func (c *Call) Succeeded() bool { return c.Answered && c.Blocked == nil && !c.Answer.refuses("") }

// refuses reports whether the answer is just the news of a block, in words that no marker knows.
func (a Answer) refuses(reason string) bool {
	if a.Void || reason != "" && strings.Contains(a.Opening, reason) {
		return true
	}
	return slices.ContainsFunc(trace.AppendLeaves(nil, "", []byte(strings.ToLower(a.Opening))), func(leaf trace.Field) bool {
		text := leaf.Text
		switch text {
		case "false":
			return refusals().Set("success flag").Has(leaf.Name())
		case "true":
			text = leaf.Name()
		}
		return slices.ContainsFunc(refusals().Lines("refusal"), func(phrase string) bool { return strings.Contains(text, phrase) })
	})
}
