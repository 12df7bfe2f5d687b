package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/wire"
)

func newPauseCommand() *cobra.Command {
	return changesPauses(client.Replica.Pause, &cobra.Command{
		Use:   "pause",
		Short: "Hold messages in the spool, and go on accepting them",
		Long: `Stop publishing to the broker: everything, one exchange, or one exchange and
routing key. Intake goes on, and the pause survives a restart.`,
		Example: `  gateway pause
  gateway pause -e orders -r order.created`,
	})
}

func newResumeCommand() *cobra.Command {
	return changesPauses(client.Replica.Resume, &cobra.Command{
		Use:   "resume",
		Short: "End pauses",
		Long: `End every pause, or those within an exchange, or that of one routing key.
A wider pause stays in force. Prints the pauses that remain.`,
	})
}

type pausesResult struct {
	Replica string       `json:"replica"`
	Pauses  []wire.Pause `json:"pauses"`
}

func changesPauses(change func(client.Replica, context.Context, wire.Scope) ([]wire.Pause, error), cmd *cobra.Command) *cobra.Command {
	var scope wire.Scope
	cmd.Args = cobra.NoArgs
	optionalFlag(cmd, &scope.Exchange, "exchange", "e", "only the exchange of this `name`; amq.default is the default one")
	optionalFlag(cmd, &scope.RoutingKey, "routing-key", "r", "only this routing `key` of that exchange")
	visitsReplicas(cmd, func(ctx context.Context, r *remote, _ []string) error {
		if scope.RoutingKey != nil && scope.Exchange == nil {
			return exitUsage.errorf("--routing-key needs --exchange; the default one is amq.default")
		}
		return r.eachReplica(ctx, func(replica client.Replica) error {
			pauses, err := change(replica, ctx, scope)
			if err != nil {
				return err
			}
			if r.json || len(pauses) == 0 {
				printResult(r.printer, pausesResult{replica.Name, pauses}, "%s: nothing is paused", replica)
				return nil
			}
			for _, pause := range pauses {
				r.linef("%s: paused %s", replica, describePause(pause))
			}
			return nil
		})
	})
	return cmd
}

func describePause(pause wire.Pause) string {
	scope := "everything"
	if pause.Exchange != nil {
		scope = fmt.Sprintf("exchange %q", exchangeName(*pause.Exchange))
	}
	if pause.RoutingKey != nil {
		scope += fmt.Sprintf(", routing key %q,", *pause.RoutingKey)
	}
	return scope + " since " + timestamp(pause.Since)
}
