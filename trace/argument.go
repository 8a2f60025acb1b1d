package trace

import "strings"

// Is reports whether the field is the named argument or lies within it. A name
// is a key at any depth, or keys joined by dots: "to", "payee.iban".
func (f Field) Is(name string) bool {
	below, ok := strings.CutPrefix(f.Path, "args")
	return ok && strings.Contains(below+".", "."+name+".")
}
