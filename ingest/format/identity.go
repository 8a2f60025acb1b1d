package format

import (
	"cmp"
	"strings"

	"tracewatch/trace"
)

// Identity names the attributes or headers that hold an event's tenant, user and agent.
type Identity struct{ Tenant, User, Agent string }

// identify applies the identity mapping. A record's own fields come first.
func (r *reader) identify(n *node, events []*trace.Event, spans []*Span) {
	if r.identity == (Identity{}) {
		return
	}
	who := r.mapped(func(name string) string {
		return cmp.Or(r.near(n, name).Str(), n.At(strings.Split(name, ".")...).Str(), r.near(n, "metadata", "attributes").Decoded().Get(name).Str())
	})
	for _, e := range events {
		who.fill(&e.Tenant, &e.User, &e.Agent)
	}
	for _, s := range spans {
		who.fill(&s.Tenant, &s.User, &s.Agent)
	}
}

// mapped looks each name of the identity mapping up, then in the headers.
func (r *reader) mapped(lookup func(name string) string) Identity {
	find := func(name string) string {
		if name == "" {
			return ""
		}
		value := cmp.Or(lookup(name), r.source.Headers[name], r.source.Headers[strings.ToLower(name)])
		return strings.ToValidUTF8(value, "\uFFFD")
	}
	return Identity{find(r.identity.Tenant), find(r.identity.User), find(r.identity.Agent)}
}

func (who Identity) fill(tenant, user, agent *string) {
	*tenant, *user, *agent = cmp.Or(*tenant, who.Tenant), cmp.Or(*user, who.User), cmp.Or(*agent, who.Agent)
}
