package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/human"
	"spoolgate/internal/wire"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain",
		Short: "Stop intake, so that a replica empties and can be removed",
		Long: `Stop intake, and go on delivering. A replica is safe to remove once it holds no
pending message and no dead letter. --undo or a restart lets it accept again.

Where there are several replicas, --replica must name those to drain.`,
		Example: `  gateway drain --replica gateway-2 --wait 10m
  gateway drain --replica gateway-2 --undo`,
		Args: cobra.NoArgs,
	}
	var wait time.Duration
	durationFlag(cmd, &wait, "wait", 0, "wait this long until it is safe to remove, or exit with 5")
	undo := cmd.Flags().Bool("undo", false, "accept messages again")
	cmd.MarkFlagsMutuallyExclusive("wait", "undo")
	visitsReplicas(cmd, func(ctx context.Context, r *remote, _ []string) error {
		replicas, err := r.replicas(ctx)
		if err != nil {
			return err
		}
		if len(replicas) > 1 && len(r.only) == 0 && !*undo {
			return exitUsage.errorf("that would stop intake on all %d replicas; name those to drain with --replica", len(replicas))
		}
		// All start to drain before any is waited for.
		var emptying []client.Replica
		startErr := visitAll(ctx, replicas, func(replica client.Replica) error {
			state, err := replica.SetDraining(ctx, !*undo)
			if err == nil && wait > 0 {
				emptying = append(emptying, replica)
			} else if err == nil {
				r.printDrain(replica, state)
			}
			return err
		})
		deadline := time.Now().Add(wait)
		return errors.Join(startErr, visitAll(ctx, emptying, func(replica client.Replica) error {
			return r.awaitEmpty(ctx, replica, deadline)
		}))
	})
	return cmd
}

func (r *remote) awaitEmpty(ctx context.Context, replica client.Replica, deadline time.Time) error {
	var lastSaid string
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		o, err := client.Retry(ctx, time.Until(deadline), r.retrying, func() (client.Overview, error) { return replica.Overview(ctx) })
		left := fmt.Sprintf("%s and %s left", human.Counted(o.Spool.Pending, "pending message"), human.Counted(o.Spool.DeadLetters, "dead letter"))
		if o.Spool.DeadLetters > 0 {
			left += "; dead letters stay until they are replayed or discarded"
		}
		switch {
		case err != nil:
			return err
		case !o.Draining:
			return errors.New("it is accepting messages again: it was restarted, or the drain was undone")
		case o.SafeToRemove:
			r.printDrain(replica, o.Drain)
			return nil
		case time.Now().After(deadline):
			r.printDrain(replica, o.Drain)
			return exitPending.errorf("%s", left)
		case left != lastSaid:
			r.notef("%s: %s", replica, left)
			lastSaid = left
		}
		if err := sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
	}
}

type drainResult struct {
	Replica string `json:"replica"`
	wire.Drain
}

func (r *remote) printDrain(replica client.Replica, state wire.Drain) {
	printResult(r.printer, drainResult{replica.Name, state}, "%s: %s", replica, describeDrain(state))
}

func describeDrain(state wire.Drain) string {
	switch {
	case state.SafeToRemove:
		return "drained, and safe to remove"
	case state.Draining:
		return "draining, and not empty yet"
	default:
		return "accepting messages"
	}
}
