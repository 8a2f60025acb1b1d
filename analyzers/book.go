package analyzers

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"tracewatch/trace"
)

// Claim is what an analyzer says about a flow. Claims with one rule and anchor
// make one finding: their paths are joined, the highest severity stands, and
// the words are those of the latest claim of that severity.
//
// Any text may quote the trace. It is masked when the finding is published.
type Claim struct {
	Rule *trace.Rule
	// Anchor is the one thing that identifies the flow in its tenant, such as
	// the event that planted it. It is never a secret, a line or an offset.
	Anchor string
	// Severity defaults to the rule's, and Confidence to 1.
	Severity   trace.Severity
	Confidence float64
	// Summary is one sentence, without a full stop.
	Summary string
	Reasons []string
	// Advice and Defence default to the rule's.
	Advice  string
	Defence *trace.Interception
	// Path needs only the hops that are new.
	Path []trace.Hop
	// Destination defaults to that of the last hop that has one.
	Destination string
	// Campaign is the source text that the flow shares with others. It defaults
	// to the destination.
	Campaign string
	// Outcome is left empty to follow what becomes of the path's sinks.
	Outcome trace.Outcome
	Leak    *trace.Leak
}

// Book holds one tenant's findings, unmasked.
type Book struct {
	Entries map[string]*Entry
}

// Entry is a finding with what is needed to let it grow.
type Entry struct {
	Finding trace.Finding
	// Cited holds a hash of each event on the path, omitted ones too.
	Cited map[uint64]bool
	// Stated is the outcome that the analyzer gave, if it gave one.
	Stated trace.Outcome
	// Fresh lists the events cited since the engine last looked.
	Fresh []trace.Hop
	// Beyond lists sinks that the path had no room for, and that nothing has stopped.
	Beyond []trace.Ref
}

// Anchor names an event, for a claim that is anchored on one.
func Anchor(event trace.Ref) string { return event.RunID + "\x00" + event.EventID }

// Find returns the finding with that rule and anchor, or nil. Do not change it.
func (p *Pass) Find(rule *trace.Rule, anchor string) *trace.Finding {
	if entry := p.Book.Entries[digest(8, p.Event.Tenant, rule.ID, anchor)]; entry != nil {
		return &entry.Finding
	}
	return nil
}

// Report opens a finding or adds to it, and returns it. A claim that says
// nothing new changes nothing.
func (p *Pass) Report(c Claim) *trace.Finding {
	id := digest(8, p.Event.Tenant, c.Rule.ID, c.Anchor)
	entry := p.Book.Entries[id]
	if entry == nil {
		entry = &Entry{Finding: trace.Finding{
			ID: id, Rule: c.Rule.ID, Tenant: p.Event.Tenant, Stage: c.Rule.Stage, OWASP: c.Rule.OWASP, ATLAS: c.Rule.ATLAS,
		}}
		if p.Book.Entries == nil {
			p.Book.Entries = map[string]*Entry{}
		}
		p.Book.Entries[id] = entry
	}
	f := &entry.Finding
	severity := cmp.Or(p.Policy.Severities[c.Rule.ID], c.Severity, c.Rule.Severity)
	if !entry.cite(c.Path) && (severity < f.Severity || severity == f.Severity && c.Summary == f.Summary) {
		return f
	}
	f.Agent, f.User = p.Agent, p.User
	if severity >= f.Severity {
		f.Severity = severity
		entry.describe(c)
	}
	p.touch(f)
	return f
}

// Supersede closes a finding that has turned into another. It accepts nil.
func (p *Pass) Supersede(old, by *trace.Finding) {
	if old != nil && old != by && old.SupersededBy == "" {
		old.SupersededBy = by.ID
		p.touch(old)
	}
}

func (p *Pass) touch(f *trace.Finding) {
	if !slices.Contains(p.Reported, f) {
		p.Reported = append(p.Reported, f)
	}
}

func (e *Entry) describe(c Claim) {
	f := &e.Finding
	f.Confidence = cmp.Or(c.Confidence, 1)
	f.Summary, f.Reasons, f.Advice = c.Summary, c.Reasons, cmp.Or(c.Advice, c.Rule.Advice)
	f.Leak, e.Stated = c.Leak, c.Outcome
	for _, hop := range c.Path {
		f.Tool, f.Destination = cmp.Or(hop.Tool, f.Tool), cmp.Or(hop.Destination, f.Destination)
	}
	f.Destination = cmp.Or(c.Destination, f.Destination)
	if shared := cmp.Or(c.Campaign, f.Destination); shared != "" {
		f.Campaign = digest(3, shared)
	}
	simulated := f.WouldIntercept != nil && f.WouldIntercept.EventID != ""
	if defence := *cmp.Or(c.Defence, &c.Rule.Defence); !simulated && defence.Layer != "" {
		f.WouldIntercept = &defence
	}
}

// cite adds the hops that are new, in order of time, and reports whether there were any.
func (e *Entry) cite(hops []trace.Hop) (grew bool) {
	f := &e.Finding
	if e.Cited == nil {
		e.Cited = map[uint64]bool{}
	}
	for _, hop := range hops {
		key := xxhash.Sum64String(Anchor(hop.Ref))
		if e.Cited[key] {
			continue
		}
		e.Cited[key], grew = true, true
		e.Fresh = append(e.Fresh, hop)
		at := len(f.Path)
		for at > 0 && precedes(hop, f.Path[at-1]) {
			at--
		}
		if at == len(f.Path) {
			f.RunID, f.Time = hop.RunID, hop.Time
		}
		if len(f.Path) == trace.MaxHops {
			if f.HopsOmitted++; hop.Role == trace.Sink && len(e.Beyond) < trace.MaxHops {
				e.Beyond = append(e.Beyond, hop.Ref)
			}
			continue
		}
		f.Path = slices.Insert(f.Path, at, hop)
		if !slices.Contains(f.Runs, hop.RunID) {
			f.Runs = append(f.Runs, hop.RunID)
		}
	}
	return grew
}

func precedes(a, b trace.Hop) bool {
	if a.RunID == b.RunID {
		return a.Step < b.Step
	}
	return a.Time.Before(b.Time)
}

func digest(bytes int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:bytes])
}
