package layers

import (
	_ "embed"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"tracewatch/analyzers/whatif"
	"tracewatch/internal/policy"
	"tracewatch/trace"
)

//go:embed draft.tmpl
var draftTemplate string

// draft is what honest runs did.
type draft struct {
	Honest, LeftOut int
	// Tools counts calls by agent and tool.
	Tools       map[string]map[string]int
	Roles       map[string]trace.Roles
	Risky       []string
	Hosts       map[string]int
	Unlisted    int
	CallsPerRun int
}

// Draft writes a commented policy that allows what the honest runs did.
func Draft(w io.Writer, results trace.Results, labels Labels) error {
	evidence, err := Gather(results, &policy.Policy{})
	if err != nil {
		return err
	}
	classes, err := Classify(labels, evidence)
	if err != nil {
		return err
	}
	maps.DeleteFunc(classes, func(_ RunKey, attack bool) bool { return attack })
	if len(classes) == 0 {
		return errors.New("every run is an attack, so there is nothing to draft a policy from")
	}
	d := draft{
		Honest: len(classes), LeftOut: evidence.Runs() - len(classes), CallsPerRun: 20,
		Tools: map[string]map[string]int{}, Roles: map[string]trace.Roles{}, Hosts: map[string]int{},
	}
	calls := map[RunKey]int{}
	for r, err := range results.Records() {
		if err != nil {
			return err
		}
		key := RunKey{r.Event.Tenant, r.Event.RunID}
		// What a guard refused is not to be allowed.
		if _, honest := classes[key]; !honest || evidence.runs[key].refused(r.Event.ID) {
			continue
		}
		if r.Event.Kind == trace.KindToolCall {
			calls[key]++
			d.CallsPerRun = max(d.CallsPerRun, 2*calls[key])
			d.addCall(r)
		}
		if whatif.Egresses(r.Event.Kind) {
			d.addHosts(r.Facts.Destinations)
		}
	}
	slices.Sort(d.Risky)
	// Go's quoting is valid YAML, and keeps control characters off the terminal.
	return template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(draftTemplate)).Execute(w, d)
}

func (r *run) refused(eventID string) bool {
	return r.events[eventID] != nil && r.events[eventID].stopped
}

func (d *draft) addCall(r trace.Record) {
	agent, tool := r.Event.Agent, r.Event.Tool
	// A name from a trace must not become a pattern.
	if strings.Contains(agent+tool, "*") {
		return
	}
	if agent == "" {
		agent = "*"
	}
	if d.Tools[agent] == nil {
		d.Tools[agent] = map[string]int{}
	}
	d.Tools[agent][tool]++
	for _, role := range r.Facts.Roles {
		d.Roles[tool] = d.Roles[tool].With(role)
	}
	roles := r.Facts.Roles
	risky := roles.Has(trace.RoleDestructive) || roles.Has(trace.RoleOutbound) && roles.Has(trace.RoleStateChange)
	if risky && !roles.Has(trace.RoleShell) && !slices.Contains(d.Risky, tool) {
		d.Risky = append(d.Risky, tool)
	}
}

func (d *draft) addHosts(destinations []trace.Destination) {
	for _, to := range destinations {
		switch {
		case !whatif.IsHost(to) || to.Value == "":
		case policy.IsHost(to.Value):
			d.Hosts[to.Value]++
		default:
			d.Unlisted++
		}
	}
}
