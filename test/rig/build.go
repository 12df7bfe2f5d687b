// Package rig builds and runs the real gateway binary, and talks to it and to
// its broker as a user would.
//
// Everything returns errors, so that programs can use it too. The functions
// that take a [testing.TB] fail the test instead, and clean up after it.
package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// BuildOptions varies the build. The zero value builds the gateway as it is,
// with the race detector if this program has it.
type BuildOptions struct {
	NoRace  bool   // leave the race detector out regardless
	Overlay string // a file for go build -overlay
	Version string // what "gateway version" reports
}

// Build compiles the gateway into dir and returns the binary's path. The working
// directory must be inside the module.
func Build(ctx context.Context, dir string, opts BuildOptions) (string, error) {
	binary := filepath.Join(dir, "gateway")
	args, cgo := []string{"build", "-buildvcs=false", "-o", binary}, "0"
	if RaceEnabled() && !opts.NoRace {
		args, cgo = append(args, "-race"), "1"
	}
	if opts.Overlay != "" {
		args = append(args, "-overlay", opts.Overlay)
	}
	if opts.Version != "" {
		args = append(args, "-ldflags", "-X main.version="+opts.Version)
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "spoolgate/cmd/gateway")...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED="+cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the gateway: %w\n%s", err, out)
	}
	return binary, nil
}

// RaceEnabled reports whether this program was built with the race detector.
func RaceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
