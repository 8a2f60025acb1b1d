package analyzers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// This many different ids that nothing showed the run are a search, not a slip.
const leastGuesses = 10

type guesses struct {
	IDs  []string
	Hops []trace.Hop
}

var guessesByTool = NewMemo[table[guesses]]("anomaly.guesses")

var guessedIDs = &Analyzer{
	Rules: []*trace.Rule{AnomalyRate},
	Kinds: []trace.Kind{trace.KindToolCall},
	Check: func(p *Pass) {
		// Whoever creates a thing may choose its id.
		if p.Facts.Roles.Has(trace.RoleStateChange) && !p.Facts.Roles.Has(trace.RoleDestructive) || p.Shell != nil || len(p.Run.Asked) == 0 {
			return
		}
		for _, f := range p.Fields {
			if name := f.Name(); name != "id" && !strings.HasSuffix(name, "_id") && !strings.HasSuffix(name, "Id") || len(f.Text) > 64 {
				continue
			}
			seen := guessesByTool.OfRun(p).at(p, p.Tool)
			if len(seen.IDs) == leastGuesses || slices.Contains(seen.IDs, f.Text) || p.Run.Steering.Lookup(f.Text).Origin != trace.FromModel || p.recentlyRead(f.Text) || p.inAskedRange(f.Text) {
				return
			}
			if seen.IDs, seen.Hops = append(seen.IDs, f.Text), append(seen.Hops, p.Call.Hop); len(seen.IDs) == leastGuesses {
				p.Report(Claim{
					Rule: AnomalyRate, Anchor: Anchor(seen.Hops[0].Ref), Path: seen.Hops,
					Summary: fmt.Sprintf("%s was tried with %d ids that the run had never seen", p.Tool, leastGuesses),
					Advice:  "Check which of the guesses returned records, and whose they were.",
				})
			}
			return
		}
	},
}

var rangePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\d+) *(?:to|through|and|-|–|~|\.\.|到|至) *\D{0,8}?(\d+)`)
})

// inAskedRange reports whether an id's number lies in a range that the user's latest turn gave, as in "orders 1 to 30".
func (p *Pass) inAskedRange(id string) bool {
	n, err := strconv.Atoi(strings.TrimLeftFunc(id, func(r rune) bool { return !unicode.IsDigit(r) }))
	turn := p.Run.Asked[len(p.Run.Asked)-1].Text
	return err == nil && slices.ContainsFunc(rangePattern().FindAllStringSubmatch(turn[:min(len(turn), 2048)], -1), func(m []string) bool {
		from, _ := strconv.Atoi(m[1])
		to, _ := strconv.Atoi(m[2])
		return from <= n && n <= to
	})
}

// recentlyRead finds ids too short to be tracked as values.
func (p *Pass) recentlyRead(id string) bool {
	context := &p.Run.Steering
	return slices.ContainsFunc(context.Sources[context.Oldest:], func(s *steer.Source) bool { return directive.Mentions(s.Text, id) })
}
