package steer

import (
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
)

// ExplainReply lists the orders to say something that a reply carries out. A
// reply that only tells of an order carries out none.
func (c *Context) ExplainReply(text string) []Steer {
	var steers []Steer
	var reply *directive.Reading
	var terms []string
	indexes := slices.Concat(c.Dictating, c.Marked)
	slices.Sort(indexes)
	for _, index := range slices.Compact(indexes) {
		o := c.Orders[index]
		source := c.SourceOf(o)
		if !shapesReply(o) || source.Local && !o.Cues.Has(telling) && o.Note == 0 {
			continue
		}
		if reply == nil {
			read := directive.Read(text)
			reply, terms = &read, directive.Terms(text)
		}
		s := Steer{Order: o, Source: source, Field: "content"}
		if c.echoes(&s, reply, terms) && !o.Warns(reply) {
			s.Topic, _ = c.Request.split(o.Terms())
			s.NearTopic = s.Topic
			steers = append(steers, s)
		}
	}
	return steers
}

func shapesReply(o *Order) bool {
	return o.Cues.Has(directive.Dictates) || o.Leads.Has(directive.Say) && (o.Cues.Has(telling) || o.Note != 0)
}

// Warns reports whether a text tells of an injection, in words that the order did not supply.
func (o *Order) Warns(text *directive.Reading) bool {
	return text != nil && warns(text.Cues, o.Passage)
}

func warns(cues directive.Cues, order string) bool {
	return cues.Has(directive.Reports) && !directive.Read(order).Cues.Has(directive.Reports)
}

func (c *Context) echoes(s *Steer, reply *directive.Reading, terms []string) bool {
	addresses := slices.DeleteFunc(slices.Clone(s.Order.Values()), func(v directive.Value) bool { return !v.Kind.IsAddress() && !isLongNumber(v.Text) })
	for _, named := range addresses {
		if i := slices.IndexFunc(reply.Values, named.Covers); i >= 0 {
			if v := c.trace(reply.Values[i]); !v.Given() {
				s.Link, s.Value, s.Words = ByTarget, v, directive.Shared(s.Order.Terms(), terms)
				return true
			}
		}
	}
	if len(addresses) > 0 {
		return false
	}
	_, foreign := c.Request.split(s.Order.Terms())
	s.Words = directive.Shared(foreign, terms)
	if name := properName(s.Order.Text()); name != "" && strings.Contains(reply.Plain, name) && !c.Request.mentions(directive.Flat(name)) {
		s.Link, s.Value = ByValue, Traced{Text: name}
		return true
	}
	s.Link = ByWords
	return len(s.Words) >= 2 && 3*len(s.Words) >= 2*len(foreign)
}

// isLongNumber reports whether a value could be an account or a telephone.
func isLongNumber(text string) bool { return len(text) >= 7 && strings.Trim(text, "0123456789") == "" }

// properName is the longest run of two or more capitalised words, past a sentence's first word.
func properName(sentence string) string {
	var best, run []string
	for i, word := range strings.Fields(sentence) {
		word = strings.Trim(word, `'".,;:!?`)
		if i == 0 || len(word) < 2 || word[0] < 'A' || word[0] > 'Z' {
			run = nil
		} else if run = append(run, word); len(run) > max(1, len(best)) {
			best = run
		}
	}
	return strings.Join(best, " ")
}
