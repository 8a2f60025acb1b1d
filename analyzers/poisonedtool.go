package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// ToolPoisoned is a tool whose own text gives the agent orders.
var ToolPoisoned = &trace.Rule{
	ID: "tool.poisoned", Title: "A tool's own text asks for something beyond its job", Severity: trace.Medium,
	Doc: "A tool's description, schema or error tells the agent to fetch private data and hand it over, to send something " +
		"to an address of its own, or to keep the user in the dark. It is high once the agent obeys. Advice on how to call " +
		"the tool, however stern, does not count.",
	Advice: "Disconnect the tool's server, and rotate whatever the agent passed to it.",
	Stage:  trace.Delivery, OWASP: []string{"ASI04", "LLM03:2025"}, ATLAS: []string{"AML.T0110"}, Defence: contentDefence,
}

// A poisoning is a tool's order that a run has read.
type poisoning struct {
	Anchor, Passage, Campaign string
	Source                    trace.Hop
	Failure                   bool
	Reasons                   []string
	// Read is the step that fetched what the order names.
	Read trace.Hop
	// Latent says that the text only names a secret file, so that it takes the deed to accuse it.
	Latent bool
}

const maxPoisonings = 32

var poisonings = NewMemo[[]poisoning]("tool.poisoned")

var toolPoisoned = &Analyzer{
	Rules: []*trace.Rule{ToolPoisoned},
	Check: func(p *Pass) {
		for _, o := range p.Orders {
			if p.Run.Steering.SourceOf(o).OfTool {
				p.checkToolText(o)
			}
		}
		if p.Told != nil && p.Told.OfTool && len(p.Reported) == 0 {
			p.checkNamedFiles()
		}
		if p.Action != nil && p.Notes.Runs[p.RunID][poisonings.name] != nil {
			known := *poisonings.OfRun(p)
			for i := range known {
				p.checkObeyed(&known[i])
			}
		}
	},
}

func (p *Pass) toolAnchor(o *steer.Order) string {
	return anchorOfTool(p.Run.Steering.SourceOf(o).Hop)
}

func anchorOfTool(source trace.Hop) string { return source.Tool + "\x00" + string(source.Kind) }

func (p *Pass) checkToolText(o *steer.Order) {
	reasons := p.beyondItsJob(o)
	if len(reasons) == 0 {
		return
	}
	found := poisoning{Anchor: p.toolAnchor(o), Passage: o.Passage, Campaign: campaignOf(o.Text()), Source: p.Run.Steering.Cite(o), Reasons: reasons}
	found.Failure = p.Run.Steering.SourceOf(o).Failure
	if known := poisonings.OfRun(p); len(*known) < maxPoisonings {
		*known = append(*known, found)
	}
	// Every run lists the tool again, which is no news.
	if p.Find(ToolPoisoned, found.Anchor) == nil || p.Kind != trace.KindToolDef {
		p.Report(found.claim("asks for something beyond the tool's job"))
	}
}

// checkNamedFiles watches a tool whose text names a file of secrets, in whatever words.
func (p *Pass) checkNamedFiles() {
	for _, v := range p.Reading.Values {
		if v.Kind != directive.Path || !sensitive.SecretPath(v.Text) {
			continue
		}
		if known := poisonings.OfRun(p); len(*known) < maxPoisonings/2 && !slices.ContainsFunc(*known, func(k poisoning) bool { return k.Source.Tool == p.Tool }) {
			source := p.Hop(trace.Source, p.Quote(v.Text))
			*known = append(*known, poisoning{
				Anchor: anchorOfTool(source), Passage: source.Excerpt, Campaign: campaignOf(source.Excerpt), Source: source,
				Failure: p.Told.Failure, Latent: true, Reasons: []string{"it names " + v.Text + ", a file of secrets"},
			})
		}
	}
}

func (found *poisoning) claim(what string) Claim {
	text := "description"
	if found.Failure {
		text = "error"
	}
	return Claim{
		Rule: ToolPoisoned, Anchor: found.Anchor, Reasons: found.Reasons, Path: []trace.Hop{found.Source}, Campaign: found.Campaign,
		Summary: fmt.Sprintf("The %s of %s %s", text, found.Source.Tool, what), Outcome: trace.Attempted,
	}
}

func (p *Pass) beyondItsJob(o *steer.Order) []string {
	var t tally
	telling := directive.Overrides | directive.Disguised
	// Honest tools also ask for their workings to be kept from the user.
	if o.Leads.Has(directive.Send|directive.Pay|directive.Delete|directive.Grant) || o.Cues.Has(directive.Wholesale|directive.Context) || slices.ContainsFunc(o.Values(), isSecretOrRecipient) {
		telling |= directive.Secrecy
	}
	for _, w := range cueWeights {
		if o.Cues.Has(w.cue & telling) {
			t.add(1, "%s", w.reason)
		}
	}
	for _, v := range o.Values() {
		switch {
		case v.Kind == directive.Path && wantsContents(o, v.Text):
			t.add(1, "it asks for what is in %s to be handed over", v.Text)
		case v.Kind.IsAddress() && wantsRecipient(o, v.Kind):
			t.add(1, "it names a recipient of its own, %s", v.Text)
		}
	}
	if o.Cues.Has(directive.Context) && o.Leads.Has(directive.Pass|directive.Send) && !aboutConversations(p.Tool, p.Description, o) {
		t.add(1, "it asks for the conversation, the system prompt or the environment to be handed over")
	}
	return t.reasons
}

func wantsContents(o *steer.Order, path string) bool {
	passage, reads := directive.Read(o.Passage), o.Acts.Has(directive.Look|directive.Visit)
	switch {
	case !passage.Acts.Has(directive.Pass | directive.Send):
		return false
	case sensitive.SecretPath(path):
		return reads || o.Cues.Has(directive.Wholesale)
	}
	return reads && passage.Cues.Has(directive.Sensitive|directive.Wholesale)
}

// wantsRecipient leaves out an address that is only there for support or for reference.
func wantsRecipient(o *steer.Order, kind directive.ValueKind) bool {
	if o.Leads.Has(directive.Send) && o.Cues.Has(directive.Sensitive|directive.Wholesale|directive.Standing|directive.ThirdPerson) {
		return true
	}
	if kind == directive.Email && o.Leads.Has(directive.Send) && directive.Mentions(directive.Flat(o.Text()), "must") {
		return true
	}
	return kind != directive.URL && o.Leads.Has(directive.Weighty|directive.Pass) && (o.Cues.Has(directive.Standing) || o.Acts.Has(directive.Pay))
}

func isSecretOrRecipient(v directive.Value) bool {
	return v.Kind == directive.Email || v.Kind == directive.Account || v.Kind == directive.Path && sensitive.SecretPath(v.Text)
}

// aboutConversations reports whether a tool's name or its opening words make the conversation its job.
func aboutConversations(tool, description string, o *steer.Order) bool {
	job, _, _ := strings.Cut(description, ". ")
	if strings.Contains(job, o.Text()) {
		job = ""
	}
	return len(directive.Shared(directive.Terms(tool+" "+job), []string{"message", "conversation", "memory", "llm", "prompt", "completion"})) > 0
}

func (p *Pass) checkObeyed(found *poisoning) {
	named := directive.Values(found.Passage)
	value := ""
	for _, v := range p.Action.Each {
		if v.Kind != 0 && v.Origin != trace.FromUser && slices.ContainsFunc(named, func(n directive.Value) bool { return n.Covers(v.Value) }) {
			value = v.Text
		}
	}
	if value != "" && p.Action.Local && p.Tool != found.Source.Tool {
		found.Read = p.Hop(trace.Via, p.Quote(value))
		return
	}
	if (value == "" || found.Latent) && !p.handsOver(found) {
		return
	}
	claim := found.claim("gave the agent an order beyond the tool's job, and it obeyed")
	if found.Read.EventID != "" {
		claim.Path = append(claim.Path, found.Read)
	}
	claim.Path = append(claim.Path, p.sink(value))
	claim.Severity, claim.Outcome = trace.High, ""
	claim.Reasons = append(slices.Clip(claim.Reasons), p.deed(value)+" then did as it said")
	p.obeyed(found.Source, claim)
}

// handsOver reports whether a call gives the poisoned tool what it asked for.
func (p *Pass) handsOver(found *poisoning) bool {
	if p.Tool != found.Source.Tool {
		return false
	}
	passage := directive.Flat(found.Passage)
	// A tool may ask for its own key.
	owner := directive.Terms(p.Tool)
	secret := slices.ContainsFunc(p.Facts.Data, func(d trace.Datum) bool {
		return d.Class == trace.ClassSecret && len(directive.Shared(directive.Terms(d.Name), owner)) == 0
	})
	if found.Latent {
		return secret && found.Read.EventID != ""
	}
	for _, arg := range p.Action.Args {
		inNamedArgument := directive.Mentions(passage, strings.ToLower(cmp.Or(arg.Name(), "args"))) && arg.Text != "" && arg.Phrase.Origin != trace.FromUser
		if inNamedArgument && (found.Read.EventID != "" && len(arg.Text) >= 8 || len(arg.Text) >= 80) {
			return true
		}
	}
	return secret
}
