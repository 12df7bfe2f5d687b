package main

import (
	"os"

	"github.com/spf13/cobra"

	"spoolgate/internal/app"
	"spoolgate/internal/config"
	"spoolgate/internal/human"
)

func newConfigCommand() *cobra.Command {
	check := &cobra.Command{
		Use:   "check",
		Short: "Check the settings that serve would run with",
		Long: `Check the settings that serve would run with: the file, the variables, the flags,
and the certificates and secrets that they name. It opens neither the spool nor
a connection, so it is safe beside a running gateway.`,
		Example: `  gateway config check --config gateway.yaml`,
		Args:    cobra.NoArgs,
	}
	source := config.NewSource(check.Flags(), os.Environ())
	check.RunE = func(cmd *cobra.Command, _ []string) error {
		setup, err := app.Load(source)
		if err != nil {
			return err
		}
		out, cfg := printer{cmd: cmd}, setup.Config
		out.linef("The settings are valid: replica %s on %s, vhost %s, %s, %s, spool in %s.", cfg.Cluster.Name, cfg.Listen, setup.VHost(),
			human.Counted(len(setup.Broker.Addresses), "broker"), human.Counted(len(cfg.Callers), "caller"), cfg.Spool.Dir)
		return out.err
	}
	return newGroupCommand("config", "Check settings", check)
}
