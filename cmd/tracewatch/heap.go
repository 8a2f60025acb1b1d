package main

import "runtime/debug"

// ballast is never touched, so it takes no memory. The collector counts it all
// the same, and so does not run at every few megabytes while the heap is small.
var ballast []byte

// sizeHeap keeps the process within maxMemory bytes.
func sizeHeap(maxMemory int) {
	ballast = make([]byte, min(maxMemory/16, 48<<20))
	debug.SetMemoryLimit(int64(maxMemory*9/10 + len(ballast)))
}

// collectSeldom lets a process that runs for long use the room that it was given.
func collectSeldom() { debug.SetGCPercent(400) }
