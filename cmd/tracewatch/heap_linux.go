package main

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages under the next so many bytes of the heap.
// Many systems give them only on request, and small pages cost a tenth
// more time. The stretch is never touched, and is free again at once.
func preferHugePages(bytes int) {
	// It is only advice.
	_ = unix.Madvise(make([]byte, bytes), unix.MADV_HUGEPAGE)
	runtime.GC()
}
