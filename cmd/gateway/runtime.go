package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneRuntime sets the Go runtime up, where the operator has not.
func tuneRuntime() {
	// The spool's writer keeps its processor for much of each fsync.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	// The backlog is on disk, so the live heap is small, and cheap to triple.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	// A flood of the largest requests then still fits in 1 GiB.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(640 << 20)
	}
}
