package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"spoolgate/internal/human"
	"spoolgate/internal/wire"
)

func newSubscriptionCommand() *cobra.Command {
	return newGroupCommand("subscription", "Peek at or redrive a subscription's dead-letter queue", newPeekCommand(), newRedriveCommand())
}

func newPeekCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "peek NAME",
		Short: "Show the oldest dead letters, and leave them in their queue",
		Example: `  gateway subscription peek billing
  gateway subscription peek billing --limit 1 --json   # with its body and headers`,
		Args: cobra.ExactArgs(1),
	}
	limit := cmd.Flags().Uint("limit", 20, "most `messages`, up to 100")
	callsGateway(cmd, func(ctx context.Context, r *remote, args []string) error {
		peeked, err := r.api.Peek(ctx, args[0], *limit)
		if err != nil {
			return err
		}
		rows := [][]string{{"ID", "ATTEMPTS", "FAILED", "LAST ERROR"}}
		for _, m := range peeked.Messages {
			var failed string
			if !m.FailedAt.IsZero() {
				failed = timestamp(m.FailedAt)
			}
			if r.json {
				printJSON(r.printer, m)
			} else {
				rows = append(rows, []string{m.ID, strconv.Itoa(m.Attempts), failed, m.Error})
			}
		}
		if len(rows) > 1 {
			r.table(rows)
		}
		r.notef("%d of %s", len(peeked.Messages), human.Counted(peeked.Total, "dead letter"))
		return nil
	})
	return cmd
}

func newRedriveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redrive NAME",
		Short: "Move dead letters back to the subscription's queue",
		Long: `Move dead letters to the back of the subscription's queue, oldest first and with
fresh attempts. It covers those that are there when it starts, and goes on if
this command is interrupted.`,
		Example: `  gateway subscription redrive billing --limit 1
  gateway subscription redrive billing`,
		Args: cobra.ExactArgs(1),
	}
	limit := cmd.Flags().Uint("limit", 0, "most `messages`; 0 is all")
	callsGateway(cmd, func(ctx context.Context, r *remote, args []string) error {
		redriven, err := r.api.Redrive(ctx, args[0], *limit)
		if err == nil {
			printResult(r.printer, redriven, "moved %s", human.Counted(redriven.Moved, "dead letter"))
		}
		return err
	})
	return cmd
}

func describeSubscription(s wire.Subscription) string {
	text := fmt.Sprintf("%s, from %s to %s, %s since %s", s.Name, s.Queue, s.Endpoint, s.State, timestamp(s.Since))
	if s.Ready != nil {
		text += ", " + human.Counted(*s.Ready, "message") + " ready"
	}
	return text
}
