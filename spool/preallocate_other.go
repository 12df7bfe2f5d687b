//go:build !linux

package spool

import "os"

// preallocate does nothing here, so the disk's reserve is the only margin.
func preallocate(*os.File, int64, int64) error { return nil }
