package queries

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tracewatch/analyzers"
	"tracewatch/internal/policy/yamlfile"
	"tracewatch/trace"
)

//go:embed thresholds.yaml
var thresholdsFile []byte

// Shipped returns the jq rules that are always on.
var Shipped = sync.OnceValue(func() []*Rule {
	rules, err := ParseRules("thresholds.yaml", thresholdsFile)
	if err != nil {
		panic(err)
	}
	for _, rule := range rules {
		rule.shipped = true
	}
	return rules
})

// Analyzers returns the built-in analyzers, then one for the shipped jq rules and the user's.
func Analyzers(own ...*Rule) []*analyzers.Analyzer {
	return append(slices.Clip(analyzers.All), Analyzer(slices.Concat(Shipped(), own)...))
}

// Catalogue lists each rule of the analyzers once, by id.
func Catalogue(all []*analyzers.Analyzer) []*trace.Rule {
	var rules []*trace.Rule
	for _, a := range all {
		rules = append(rules, a.Rules...)
	}
	slices.SortStableFunc(rules, func(a, b *trace.Rule) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(rules, func(a, b *trace.Rule) bool { return a.ID == b.ID })
}

func builtinRule(id string) *trace.Rule {
	for _, a := range analyzers.All {
		if i := slices.IndexFunc(a.Rules, func(r *trace.Rule) bool { return r.ID == id }); i >= 0 {
			return a.Rules[i]
		}
	}
	return nil
}

// LoadRules reads one rule file, or every .yaml and .yml file below a folder.
// Its error lists every mistake, with file and line.
func LoadRules(root string) ([]*Rule, error) {
	paths, err := ruleFiles(root)
	if err != nil {
		return nil, err
	}
	var all []*Rule
	var mistakes []error
	first := map[string]*Rule{}
	for _, path := range paths {
		text, err := yamlfile.Read(path)
		if err != nil {
			return nil, err
		}
		rules, err := ParseRules(path, text)
		mistakes = append(mistakes, err)
		for _, rule := range rules {
			if other := first[rule.ID]; other != nil && builtinRule(rule.ID) == nil {
				mistakes = append(mistakes, fmt.Errorf("%s: the id %s is already used at %s", rule.Place, rule.ID, other.Place))
			}
			first[rule.ID] = rule
		}
		all = append(all, rules...)
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s holds no rules: they go under 'rules:' in .yaml files", root)
	}
	return all, nil
}

func ruleFiles(root string) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		// Hidden entries are editors' drafts, or a mounted volume's second copy.
		hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch extension := strings.ToLower(filepath.Ext(path)); {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && (extension == ".yaml" || extension == ".yml"):
			paths = append(paths, filepath.Join(root, path))
		}
		return nil
	})
	return paths, err
}
