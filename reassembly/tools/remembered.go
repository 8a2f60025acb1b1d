package tools

import (
	"strings"
	"sync"
	"sync/atomic"
)

const (
	longestRemembered = 64
	mostRemembered    = 4096
)

// remembered caches a function of a name, since a trace repeats a few names endlessly.
func remembered[T any](of func(name string) T) func(string) T {
	var known sync.Map
	var count atomic.Int32
	return func(name string) T {
		if len(name) > longestRemembered {
			return of(name)
		}
		if value, ok := known.Load(name); ok {
			return value.(T)
		}
		if count.Add(1)%mostRemembered == 0 {
			known.Clear()
		}
		name = strings.Clone(name)
		value := of(name)
		known.Store(name, value)
		return value
	}
}
