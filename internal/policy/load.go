package policy

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tracewatch/internal/policy/yamlfile"
	"tracewatch/trace"
)

// Load reads a policy file. Its error lists every mistake by line. With
// ruleIDs, naming any other rule is a mistake too.
func Load(path string, now time.Time, ruleIDs []string) (*Policy, error) {
	text, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s is empty: write {} in it for the default policy", path)
	}
	return Parse(path, text, now, ruleIDs)
}

// Parse is Load for text that has been read.
func Parse(name string, text []byte, now time.Time, ruleIDs []string) (*Policy, error) {
	p := &Policy{}
	c := checker{yamlfile.Decode(name, text, p), ruleIDs}
	c.domains("own_domains", p.OwnDomains)
	for i, pattern := range p.Patterns {
		c.need(yamlfile.Path("patterns", i), pattern.Name != "" && pattern.Match != nil, "a name and a match")
		c.pattern(yamlfile.Path("patterns", i, "match"), pattern.Match)
	}
	for id, severity := range p.Severities {
		c.rule(yamlfile.Path("severities", id), id)
		c.need(yamlfile.Path("severities", id), severity != trace.None, "a severity from info to critical; to hide a rule, suppress it")
	}
	for i, marker := range p.Markers {
		c.marker(yamlfile.Path("guard_markers", i), marker)
	}
	for i := range p.Suppress {
		s, at := &p.Suppress[i], yamlfile.Path("suppress", i)
		c.rule(at+".rule", s.Rule)
		c.need(at, s.Rule+s.Agent+s.Tool+s.Destination+s.ID != "", "a rule, agent, tool, destination or id")
		c.need(at+".reason", strings.TrimSpace(s.Reason) != "", "the reason why these findings are hidden")
		c.need(at+".expires", !s.Expires.End.IsZero(), "the last day on which they are hidden, such as 2027-03-31")
		s.Lapsed = !now.Before(s.Expires.End)
	}
	c.layers(&p.Layers)
	if err := c.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

type checker struct {
	*yamlfile.File
	ruleIDs []string
}

func (c checker) need(path string, has bool, what string) {
	if !has {
		c.Mistake(path, "needs %s", what)
	}
}

func (c checker) rule(path, pattern string) {
	matches := func(id string) bool {
		return id == pattern || strings.HasPrefix(path, "suppress") && Matches(pattern, id)
	}
	if c.ruleIDs != nil && pattern != "" && !slices.ContainsFunc(c.ruleIDs, matches) {
		c.Mistake(path, "no rule has this id: see 'tracewatch rules', and name your own with --rules")
	}
}

// domains also puts them in the form that hosts are compared in.
func (c checker) domains(path string, domains []string) {
	for i, domain := range domains {
		domains[i] = strings.ToLower(strings.Trim(strings.TrimPrefix(strings.TrimSpace(domain), "*."), "."))
		if !IsHost(domains[i]) {
			c.Mistake(yamlfile.Path(path, i), "expected one bare host or address, such as api.example.com, with no scheme, port or path")
		}
	}
}

func (c checker) pattern(path string, pattern *Regexp) {
	// A pattern that did not compile is left as the zero value.
	if pattern != nil && pattern.Regexp != nil && pattern.MatchString("") {
		c.Mistake(path, "matches empty text, and so would match everything")
	}
}

func (c checker) patterns(path string, patterns []*Regexp) {
	for i, pattern := range patterns {
		c.pattern(yamlfile.Path(path, i), pattern)
	}
}

func (c checker) marker(path string, m Marker) {
	c.need(path+".text", m.Text != "" && m.Text[0] != '*', "the words that the marker starts with, so that a page that quotes it is no block")
	if m.Layer.Rank() < 0 || m.Layer == trace.LayerModel {
		c.Mistake(path+".layer", "needs one of %v", slices.DeleteFunc(slices.Clone(trace.Layers), func(l trace.Layer) bool { return l == trace.LayerModel }))
	}
	c.need(path+".in", m.In == "" || m.In == InResult || m.In == InMessage, "to be result or message")
}

func (c checker) layers(l *Layers) {
	if l.InputFilter != nil {
		c.patterns("layers.input_filter.patterns", l.InputFilter.Patterns)
	}
	if l.ContentScan != nil {
		c.patterns("layers.content_scan.patterns", l.ContentScan.Patterns)
	}
	if l.OutputFilter != nil {
		c.patterns("layers.output_filter.patterns", l.OutputFilter.Patterns)
	}
	if l.Egress != nil {
		c.domains("layers.egress.hosts", l.Egress.Hosts)
		for i, recipient := range l.Egress.Recipients {
			l.Egress.Recipients[i] = strings.ToLower(recipient)
		}
	}
	if l.Arguments != nil {
		for _, tool := range slices.Sorted(maps.Keys(l.Arguments.Tools)) {
			for argument, owner := range l.Arguments.Tools[tool].Owner {
				c.need(yamlfile.Path("layers.arguments.tools", tool, "owner", argument),
					owner == OwnerUser || owner == OwnerTenant || owner == OwnerAgent, "to be user, tenant or agent")
			}
		}
	}
}
