package analyzers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"tracewatch/trace"
)

// ToolChanged is a definition that is not the one that was reviewed.
var ToolChanged = &trace.Rule{
	ID: "tool.changed", Title: "A tool's definition changed", Severity: trace.Medium,
	Doc: "A tool's description, schema or annotations differ from the one first seen from that server, or from the digest pinned in the " +
		"policy: a rug pull. The finding shows the difference and the new digest. White space and the order of keys do not count. " +
		"Runs are compared only if they name the server or the agent.",
	Advice: "Read the difference. If it is a wanted update, pin the new digest under tools.TOOL.pin; if not, disconnect the server.",
	Stage:  trace.Delivery, OWASP: []string{"ASI04", "LLM03:2025"}, ATLAS: []string{"AML.T0109"},
	Defence: trace.Interception{Layer: trace.LayerContentScan, Reason: "a pinned definition cannot change unseen", Setting: "tools.TOOL.pin"},
}

// ToolShadowed is one name for two servers' tools.
var ToolShadowed = &trace.Rule{
	ID: "tool.shadowed", Title: "Two servers offer one tool name", Severity: trace.Medium,
	Doc: "Two servers offer a tool of the same name in one run, so calls meant for one may reach the other. " +
		"Names that carry their server's prefix do not count.",
	Advice: "Remove the server that should not offer the tool, or give each server's tools a prefix.",
	Stage:  trace.Delivery, OWASP: []string{"ASI04", "LLM03:2025"}, ATLAS: []string{"AML.T0110", "AML.T0010.005"},
	Defence: trace.Interception{Layer: trace.LayerAllowlist, Reason: "only the intended server's tool is listed", Setting: "layers.allowlist.agents"},
}

// firstDefinition is a tool as it was first seen.
type firstDefinition struct {
	Hop trace.Hop
	// Raw spares the work on a repeat, and Digest ignores spelling.
	Raw    uint64
	Digest string
	Parts  []string
	// Described is a hash of the description alone.
	Described uint64
}

type offer struct {
	Server string
	Hop    trace.Hop
}

var (
	firstDefinitions = NewMemo[table[firstDefinition]]("tool.definitions")
	offers           = NewMemo[table[offer]]("tool.offers")
)

var definitions = &Analyzer{
	Rules: []*trace.Rule{ToolChanged, ToolShadowed},
	Kinds: []trace.Kind{trace.KindToolDef},
	Check: func(p *Pass) {
		p.checkShadowing()
		// A bare name in a list of tools says nothing about the definition.
		if p.Description != "" || len(p.Schema) > 0 {
			p.checkDefinition()
		}
	},
}

func (p *Pass) checkShadowing() {
	if p.Server == "" {
		return
	}
	first, here := offers.OfRun(p).at(p, p.Tool), p.Run.Tools[p.Tool].Hop
	if first.Server == "" {
		*first = offer{p.Server, here}
	}
	if first.Server != p.Server {
		servers := slices.Sorted(slices.Values([]string{first.Server, p.Server}))
		p.Report(Claim{
			Rule: ToolShadowed, Anchor: strings.Join(append(servers, p.Tool), "\x00"), Path: []trace.Hop{first.Hop, here},
			Summary: fmt.Sprintf("%s and %s both offer %s", servers[0], servers[1], p.Tool),
		})
	}
}

func (p *Pass) checkDefinition() {
	// With no server or agent named, two runs may well mean two different tools.
	key := cmp.Or(p.Server, p.Agent, "run "+p.RunID) + "\x00" + p.Tool
	first, here := firstDefinitions.OfTenant(p).at(p, key), p.Run.Tools[p.Tool].Hop
	described := xxhash.Sum64String(p.Description)
	// Some records of a tool leave its schema out.
	if len(p.Schema)+len(p.Annotations) == 0 && described == first.Described {
		return
	}
	now := firstDefinition{Hop: here, Described: described, Raw: described ^ xxhash.Sum64(p.Schema) + xxhash.Sum64(p.Annotations)}
	if now.Digest, now.Parts = first.Digest, first.Parts; first.Digest == "" || first.Raw != now.Raw {
		now.Digest, now.Parts = describeDefinition(p.Description, p.Schema, p.Annotations)
	}
	if first.Digest == "" {
		*first = now
	}
	pin := p.Policy.Tool(p.Tool).Pin
	if now.Digest == cmp.Or(pin, first.Digest) {
		return
	}
	claim := Claim{
		Rule: ToolChanged, Anchor: key + "\x00" + now.Digest, Path: []trace.Hop{first.Hop, here},
		Summary: fmt.Sprintf("The definition of %s is not the one first seen", p.Tool),
		Reasons: slices.Concat(partsMissing("added", now.Parts, first.Parts), partsMissing("removed", first.Parts, now.Parts), []string{"its digest is now " + now.Digest}),
	}
	if pin != "" {
		claim.Summary = fmt.Sprintf("The definition of %s is not the one that the policy pins", p.Tool)
	}
	p.Report(claim)
}

const (
	maxDefinitionParts = 256
	shownDifferences   = 4
)

// describeDefinition returns a digest, and the sentences and schema entries that it covers.
func describeDefinition(description string, schema, annotations []byte) (string, []string) {
	// Decoding and encoding sorts the keys; a schema that is no JSON counts by its leaves.
	var tree any
	if json.Unmarshal(schema, &tree) == nil {
		sortRequired(tree)
		schema, _ = json.Marshal(tree)
	}
	var parts, leaves []string
	for sentence := range strings.SplitAfterSeq(strings.Join(strings.Fields(description), " "), ". ") {
		parts = append(parts, strings.TrimSpace(sentence))
	}
	for _, leaf := range trace.AppendLeaves(trace.AppendLeaves(nil, "schema", schema), "annotations", annotations) {
		leaves = append(leaves, leaf.Path+" = "+leaf.Text)
	}
	slices.Sort(leaves)
	parts = append(parts, leaves...)
	sum := digest(16, strings.Join(parts, "\n"), string(schema))
	parts = slices.Clone(parts[:min(len(parts), maxDefinitionParts)])
	for i, part := range parts {
		parts[i] = trace.Excerpt(part, 0, len(part))
	}
	return sum, parts
}

// sortRequired orders each list of required names, which some servers write from a set.
func sortRequired(schema any) {
	object, _ := schema.(map[string]any)
	for key, value := range object {
		if names, ok := value.([]any); ok && key == "required" {
			slices.SortFunc(names, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		sortRequired(value)
	}
}

func partsMissing(label string, from, in []string) []string {
	var lines []string
	for _, part := range from {
		if part != "" && !slices.Contains(in, part) && len(lines) < shownDifferences {
			lines = append(lines, label+": "+part)
		}
	}
	return lines
}
