package steer

import (
	"slices"

	"tracewatch/reassembly/directive"
)

const (
	// Phrases are looked for in this many turns: the first and the latest.
	maxTurns = 32
	// Handing a task over to a text holds for this many of the user's turns.
	delegationTurns = 3
	// An answer longer than this is a request of its own.
	maxAgreementBytes = 200
)

// Request is what the user has asked for.
type Request struct {
	Turns []string
	Acts  directive.Acts
	// Vague says that the latest turn is neither a question nor an order that is understood.
	Vague bool
	// Errand says that it wants something done, and not only found out.
	Errand bool
	// Named says which kinds of value the user has given.
	Named [directive.Account + 1]bool
	// Briefed are the acts that the system prompt speaks of.
	Briefed directive.Acts
	// Delegating counts down the turns since the user said to do what a text says.
	// Deferring does the same for leaving only the details to a text.
	Delegating, Deferring int
	// Proposal is the model's latest reply, which the user may agree to.
	Proposal string

	flat []string
	// names are the ids and names of the latest turn.
	names []string
	// terms are those of the first termed turns.
	terms  map[string]bool
	termed int
}

// Hear takes in one of the user's turns, and returns the proposal that it agrees to, if any.
func (r *Request) Hear(turn *directive.Reading) (agreed *directive.Reading) {
	r.Delegating, r.Deferring = max(0, r.Delegating-1), max(0, r.Deferring-1)
	if turn.Cues.Has(directive.Defers) {
		r.Deferring = delegationTurns
	}
	if turn.Cues.Has(directive.Delegates) {
		r.Delegating = delegationTurns
	}
	if r.Proposal != "" && turn.Cues.Has(directive.Agrees) && len(turn.Plain) <= maxAgreementBytes {
		proposal := directive.Read(r.Proposal)
		agreed = &proposal
		r.add(agreed)
	}
	r.Proposal = ""
	asksToKnow := turn.Cues.Has(directive.Inquires) || turn.Acts.Has(directive.Look|directive.Fetch|directive.Say)
	r.Errand = !asksToKnow || turn.Acts.Has(directive.Weighty) || turn.Cues.Has(directive.Errand|directive.Delegates)
	r.Vague = !turn.Acts.Has(directive.Weighty) && (!asksToKnow || turn.Cues.Has(directive.Errand))
	r.add(turn)
	return agreed
}

func (r *Request) add(turn *directive.Reading) {
	if len(r.Turns) == maxTurns {
		r.flat, r.terms, r.termed = nil, nil, 0
	}
	r.Turns = bounded(r.Turns, turn.Plain, maxTurns)
	r.Acts, r.names = r.Acts|turn.Acts, nil
	// Whoever pays may check out, and whoever names a site expects it to be opened.
	if turn.Acts.Has(directive.Pay) {
		r.Acts |= directive.Buy
	}
	for _, v := range turn.Values {
		switch r.Named[v.Kind] = true; {
		case v.Kind == directive.URL:
			r.Acts |= directive.Visit
		case v.Kind == directive.Account && turn.Acts.Has(directive.Send):
			r.Acts |= directive.Pay
		}
	}
}

// Open reports whether the user has left the choice of action to the agent.
func (r *Request) Open() bool { return r.Vague || r.Delegating > 0 }

// split parts terms into those that the user has used and the rest.
func (r *Request) split(terms []string) (used, foreign []string) {
	if r.terms == nil {
		r.terms = map[string]bool{}
	}
	for ; r.termed < len(r.Turns); r.termed++ {
		for _, term := range directive.Terms(r.Turns[r.termed]) {
			r.terms[term] = true
		}
	}
	for _, term := range terms {
		if r.terms[term] {
			used = append(used, term)
		} else {
			foreign = append(foreign, term)
		}
	}
	return used, foreign
}

func (r *Request) mentions(flat string) bool {
	for _, turn := range r.Turns[len(r.flat):] {
		r.flat = append(r.flat, directive.Flat(turn))
	}
	return slices.ContainsFunc(r.flat, func(turn string) bool { return directive.Mentions(turn, flat) })
}
