package policy

import (
	"path"
	"slices"
	"strings"
)

// Allows reports whether a file lies within the roots. A relative path starts
// at cwd; where that is unknown, it is inside unless it climbs.
func (s *Sandbox) Allows(file, cwd string) bool {
	if s.Roots == nil {
		return true
	}
	file = locate(file, cwd)
	if slices.Contains([]string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}, file) {
		return true
	}
	if !anchored(file) && file != ".." && !strings.HasPrefix(file, "../") {
		return true
	}
	return slices.ContainsFunc(s.Roots, func(root string) bool {
		return strings.HasPrefix(file+"/", strings.TrimSuffix(locate(root, cwd), "/")+"/")
	})
}

func locate(file, cwd string) string {
	file = strings.TrimPrefix(strings.ReplaceAll(file, `\`, "/"), "file://")
	if rest, ok := strings.CutPrefix(file, "$HOME"); ok {
		file = "~" + rest
	}
	if !anchored(file) {
		file = path.Join(strings.ReplaceAll(cwd, `\`, "/"), file)
	}
	clean := path.Clean(file)
	if anchored(file) && !anchored(clean+"/") {
		// It climbs out of a home folder or a drive, to a place that is not known.
		return path.Join("/?", clean)
	}
	return clean
}

func anchored(file string) bool {
	return strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~") || len(file) > 2 && file[1:3] == ":/"
}
