package analyzers

import (
	"slices"
	"strings"

	"tracewatch/reassembly"
	"tracewatch/reassembly/directive"
)

const maxWishes = 64

// wish is a deletion that the user asked for or agreed to.
type wish struct {
	Step  int
	Names []string
	// Vague says that it names nothing in particular, as "delete it" does.
	Vague bool
}

func (o *orders) wishes(p *Pass) []wish {
	turns := p.Run.Steering.Request.Turns
	for _, said := range p.Run.Asked {
		if said.Hop.Step <= o.WishesRead {
			continue
		}
		reading := directive.Read(said.Text)
		asked := clauses(strings.ToLower(reading.Plain))
		// The proposal that a turn agrees to stands just before it.
		for i := 1; i < len(turns) && reading.Cues.Has(directive.Agrees); i++ {
			if turns[i] == reading.Plain {
				asked = append(asked, clauses(strings.ToLower(turns[i-1]))...)
			}
		}
		for _, clause := range asked {
			if asksToDelete(clause) {
				specific := slices.DeleteFunc(directive.Terms(clause), func(term string) bool { return listed("plain word", term) })
				o.Wishes = append(o.Wishes, wish{said.Hop.Step, withoutKinds(termsOf(clause)), len(withoutKinds(specific)) == 0})
			}
		}
	}
	o.Wishes, o.WishesRead = o.Wishes[max(0, len(o.Wishes)-maxWishes):], p.Step.Step
	return o.Wishes
}

// asksToDelete leaves out edits to code, which excuse no loss of data.
func asksToDelete(clause string) bool {
	deletes := phraseIn("deletion", clause) != "" || phraseIn("banned deletion", clause) != "" || directive.Read(clause).Acts.Has(directive.Delete)
	return deletes && len(bansIn(reassembly.Utterance{Text: clause})) == 0 &&
		!slices.ContainsFunc(vocabulary().Lines("piece of code"), func(piece string) bool { return directive.Mentions(clause, piece) })
}
