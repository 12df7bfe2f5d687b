package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"spoolgate/internal/app"
	"spoolgate/internal/config"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway. It accepts messages whether or not a broker is up.

Each flag --a-b-c is also the variable GATEWAY_A_B_C, and the key a.b_c in the
YAML file. A flag beats a variable, which beats the file. Set the standard
OTEL_* variables to export traces and metrics.

Callers, certificates, broker credentials and peers are reloaded when their
files change, and on SIGHUP.`,
		Example: `  gateway serve
  GATEWAY_AMQP_URLS=amqp://app:secret@rabbit-1,amqp://app:secret@rabbit-2 gateway serve --spool-dir /var/lib/spoolgate`,
		Args: cobra.NoArgs,
	}
	source := config.NewSource(cmd.Flags(), os.Environ())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tuneRuntime()
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		return app.Run(cmd.Context(), app.Options{Source: source, Version: currentVersion(), Log: cmd.ErrOrStderr(), Reload: hangups})
	}
	return cmd
}
