package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"spoolgate/spool"
)

// version is set by the linker in a release.
var version string

func currentVersion() string {
	var fromModule string
	if info, ok := debug.ReadBuildInfo(); ok {
		fromModule = info.Main.Version
	}
	return cmp.Or(version, fromModule, "(devel)")
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "gateway %s (spool format %d, %s, %s/%s)\n",
				currentVersion(), spool.FormatVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
