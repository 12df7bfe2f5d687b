package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	readyPath = "/readyz"
	livePath  = "/healthz"
)

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health [URL]",
		Short: "Exit with 0 if a gateway is ready, and 1 if not",
		Long: `Ask a gateway's /readyz, or its /healthz if the URL ends in that. Exit with 0 if
it answers 200, and 1 if not, as a container's health check must. It needs no key.`,
		Example: `  gateway health
  gateway health http://127.0.0.1:9090/healthz`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var target endpoint
	target.addFlags(cmd, 3*time.Second)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			target.url = args[0]
		}
		path := readyPath
		if strings.HasSuffix(target.address(), livePath) {
			path = livePath
		}
		target.url = strings.TrimSuffix(target.address(), path)
		api, err := target.connect("")
		if err == nil {
			err = api.Probe(cmd.Context(), path)
		}
		if err != nil {
			return exitFailed.errorf("%w", err)
		}
		out := printer{cmd: cmd}
		out.linef("ok")
		return out.err
	}
	return cmd
}
