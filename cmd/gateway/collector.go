package main

import (
	"os"
	"runtime/debug"
)

// tuneCollector sets the garbage collector up, unless the operator has.
func tuneCollector() {
	// The backlog is on disk, so the live heap is a few megabytes, and by
	// default it would be collected hundreds of times a second under load.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	// A flood of the largest requests then still fits in 1 GiB.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(640 << 20)
	}
}
