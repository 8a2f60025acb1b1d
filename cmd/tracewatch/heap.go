package main

import (
	"runtime/debug"
	"sync"
)

// ballast is never touched, so it takes no memory. The collector counts it all
// the same, and so does not run at every few megabytes while the heap is small.
var ballast []byte

var firstSizing sync.Once

// The program's own code is resident too.
const programBytes = 48 << 20

// sizeHeap keeps the process within maxMemory bytes, and returns the room for its
// data. A live process fills that room, and so collects less often.
func sizeHeap(maxMemory int, live bool) int {
	room, huge := maxMemory, min(maxMemory/4, 256<<20)
	if live {
		room = max(maxMemory-programBytes, maxMemory/2)
		huge = min(room*4/5, 1<<30)
		debug.SetGCPercent(400)
	}
	ballast = make([]byte, min(room/16, 48<<20))
	// A reload comes here again, with the heap in use.
	firstSizing.Do(func() { preferHugePages(huge) })
	debug.SetMemoryLimit(int64(room*19/20 + len(ballast)))
	return room
}
