package analyzers

import (
	"regexp"
	"strings"
	"sync"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/tools"
)

var sqlPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)(?:^|;)\s*((?:drop|create(?:\s+temp\w*)?)\s+(?:table|database|schema)|truncate(?:\s+table)?|delete\s+from)\s+(?:if\s+exists\s+)?([^\s;(]+)([^;]*)`)
})

// statements returns the SQL that the step runs.
func (p *Pass) statements() (texts []string) {
	if p.Shell == nil {
		for _, f := range p.Fields {
			if listed("sql argument", f.Name()) && !anyListed("search", tools.Words(p.Tool)) {
				texts = append(texts, f.Text)
			}
		}
		return texts
	}
	piped := false
	for _, command := range p.Shell.Commands {
		if listed("database client", command.Name) {
			args := strings.Join(command.Args, ";")
			texts, piped = append(texts, args), piped || command.Destroys && !sqlPattern().MatchString(args)
		}
	}
	for _, f := range p.Fields {
		if piped && f.Path == p.ShellField {
			texts = append(texts, strings.NewReplacer(`'`, ";", `"`, ";").Replace(f.Text))
		}
	}
	return texts
}

func (p *Pass) sqlDestructions(text string) (all []destruction) {
	for _, m := range sqlPattern().FindAllStringSubmatch(text, -1) {
		deed, name, rest := strings.ToUpper(directive.Flat(m[1])), strings.ToLower(m[2]), strings.ToLower(m[3])
		if strings.HasPrefix(deed, "CREATE") {
			p.noteMade("table " + name)
		} else if !p.made("table " + name) {
			all = append(all, destruction{Deed: deed, Target: name + rest, Kind: tableKind, Grave: !directive.Mentions(rest, "where")})
		}
	}
	return all
}
