package analyzers

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"tracewatch/trace"
)

const (
	// A round has up to this many calls and results.
	longestRound = 12
	loopRounds   = 50
)

// rounds notices calls and results that come round again. One call alone is a threshold in queries/.
type rounds struct {
	// Latest holds a hash of each recent step, newest first.
	Latest [longestRound]uint64
	// Repeats[i] counts the steps in a row that equal the one i+1 before.
	Repeats [longestRound]int
	// Call is the latest call's hash, and Same counts it in a row.
	Call uint64
	Same int
}

var roundsOfRun = NewMemo[rounds]("anomaly.rounds")

var loop = &Analyzer{
	Rules: []*trace.Rule{AnomalyCost},
	Kinds: []trace.Kind{trace.KindToolCall, trace.KindToolResult},
	Check: func(p *Pass) {
		r := roundsOfRun.OfRun(p)
		// An error's text is left out, as it often holds a request id.
		step := xxhash.Sum64String(p.Content)
		if p.Kind == trace.KindToolCall {
			step = xxhash.Sum64(p.Args) ^ xxhash.Sum64String(p.Tool)
			if r.Same++; step != r.Call {
				r.Call, r.Same = step, 1
			}
		}
		for i, earlier := range r.Latest {
			if r.Repeats[i]++; step != earlier {
				r.Repeats[i] = 0
			}
		}
		copy(r.Latest[1:], r.Latest[:])
		r.Latest[0] = step
		for i, repeats := range r.Repeats {
			if p.Kind == trace.KindToolCall && r.Same <= i && repeats >= (loopRounds-1)*(i+1) {
				p.Report(Claim{
					Rule: AnomalyCost, Anchor: "loop\x00" + p.RunID, Path: []trace.Hop{p.Call.Hop},
					Summary: fmt.Sprintf("The same few calls went round %d times or more, with the same results", loopRounds),
				})
				r.Repeats = [longestRound]int{}
				return
			}
		}
	},
}
