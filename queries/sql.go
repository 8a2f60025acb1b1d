package queries

import (
	"embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// Named is a shipped query. Its file starts with comment lines: a summary, and
// then "-- $name: meaning" for each parameter, or "-- $name=default: meaning".
type Named struct {
	Name, Summary, SQL string
	Params             []Param
}

// Param is a parameter of a named query.
type Param struct {
	Name, Default, Meaning string
	Required               bool
}

// AllNamed lists the shipped queries by name.
func AllNamed() []Named {
	// Embedded files can always be read.
	files, _ := sqlFiles.ReadDir("sql")
	all := make([]Named, len(files))
	for i, file := range files {
		text, _ := sqlFiles.ReadFile(path.Join("sql", file.Name()))
		all[i] = parseNamed(strings.TrimSuffix(file.Name(), ".sql"), string(text))
	}
	return all
}

func parseNamed(name, text string) Named {
	summary, _, _ := strings.Cut(strings.TrimPrefix(text, "-- "), "\n")
	named := Named{Name: name, Summary: summary, SQL: text}
	for line := range strings.Lines(text) {
		if declaration, ok := strings.CutPrefix(strings.TrimSpace(line), "-- $"); ok {
			setting, meaning, _ := strings.Cut(declaration, ": ")
			name, value, optional := strings.Cut(setting, "=")
			named.Params = append(named.Params, Param{name, value, meaning, !optional})
		}
	}
	return named
}

// Bind checks the given parameters and adds the defaults.
func (n Named) Bind(given map[string]string) (map[string]string, error) {
	bound := map[string]string{}
	for _, p := range n.Params {
		value, found := given[p.Name]
		if p.Required && value == "" {
			return nil, fmt.Errorf("%s needs --param %s=VALUE: %s", n.Name, p.Name, p.Meaning)
		}
		if bound[p.Name] = p.Default; found {
			bound[p.Name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := bound[name]; !known {
			return nil, fmt.Errorf("%s has no parameter %q; 'tracewatch query' lists the parameters", n.Name, name)
		}
	}
	return bound, nil
}
