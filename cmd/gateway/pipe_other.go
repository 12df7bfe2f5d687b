//go:build !linux

package main

import "os"

// widenPipe does nothing where a pipe's size is fixed.
func widenPipe(*os.File) {}
