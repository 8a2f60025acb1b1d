package wordlist

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

const longestRemembered = 128

// Remembered caches a function of a name, since a trace repeats a few names
// endlessly. Each name has one place, from which a later one may push it.
func Remembered[T any](of func(name string) T) func(string) T {
	type answer struct {
		name  string
		value T
	}
	places, seed := new([1024]atomic.Pointer[answer]), maphash.MakeSeed()
	return func(name string) T {
		if len(name) > longestRemembered {
			return of(name)
		}
		place := &places[maphash.String(seed, name)%uint64(len(places))]
		known := place.Load()
		if known == nil || known.name != name {
			own := strings.Clone(name)
			known = &answer{own, of(own)}
			place.Store(known)
		}
		return known.value
	}
}
