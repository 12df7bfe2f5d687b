package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"spoolgate/internal/human"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status ID...",
		Short: "Show what became of messages",
		Long: `Show what became of messages. The exit code is 0 only if all are acked: 1 if one
is not known, else 4 if one was returned or has failed, else 5.`,
		Example: `  gateway status --wait 10s "$ID"
  gateway status --by-key order-17-created`,
		Args: cobra.MinimumNArgs(1),
	}
	var wait time.Duration
	durationFlag(cmd, &wait, "wait", 0, "wait this long for the messages to settle")
	byKey := cmd.Flags().Bool("by-key", false, "the arguments are your idempotency keys")
	partition := cmd.Flags().String("partition-key", "", "`partition` that those keys belong to")
	callsGateway(cmd, func(ctx context.Context, r *remote, names []string) error {
		statuses, err := r.api.Await(ctx, time.Now().Add(wait), func() ([]*wire.Status, error) {
			if *byKey {
				return r.api.LookupKeys(ctx, *partition, names)
			}
			return r.api.Lookup(ctx, names)
		})
		if err != nil {
			return err
		}
		var known []wire.Status
		var unknown []error
		var seen outcomes
		for i, st := range statuses {
			if st == nil {
				unknown = append(unknown, fmt.Errorf("%q is not known: it was never yours, or is past retention", names[i]))
				continue
			}
			known = append(known, *st)
			seen.add(st.Status)
		}
		printStatuses(r.printer, known)
		printHints(r.printer, known)
		return cmp.Or(errors.Join(unknown...), seen.err())
	})
	return cmd
}

// outcomes counts the messages that are not acked.
type outcomes struct{ undelivered, pending int }

func (o *outcomes) add(state message.State) {
	switch state {
	case message.Returned, message.Failed:
		o.undelivered++
	case message.Pending:
		o.pending++
	case message.Acked:
	}
}

func (o *outcomes) err() error {
	switch {
	case o.undelivered > 0:
		return exitUndelivered.errorf("%s not delivered", human.Counted(o.undelivered, "message"))
	case o.pending > 0:
		return exitPending.errorf("%s still pending", human.Counted(o.pending, "message"))
	default:
		return nil
	}
}

func printStatuses(p *printer, statuses []wire.Status) {
	if p.json || len(statuses) == 0 {
		for _, st := range statuses {
			printJSON(p, st)
		}
		return
	}
	rows := [][]string{{"ID", "STATUS", "REASON", "EXCHANGE", "ROUTING KEY", "CALLER", "ATTEMPTS", "SINCE"}}
	for _, st := range statuses {
		attempts := strconv.Itoa(st.Attempts)
		if st.MaybeDuplicated {
			attempts += " (maybe duplicated)"
		}
		rows = append(rows, []string{
			st.ID, string(st.Status), string(st.Reason.Code), exchangeName(st.Exchange), st.RoutingKey, st.Caller,
			attempts, timestamp(cmp.Or(st.SettledAt, st.AcceptedAt)),
		})
	}
	p.table(rows)
}

// printHints explains each of the statuses' reasons once.
func printHints(p *printer, statuses []wire.Status) {
	var said []wire.Reason
	for _, st := range statuses {
		if p.json || st.Reason.Hint == "" || slices.Contains(said, st.Reason) {
			continue
		}
		said = append(said, st.Reason)
		p.linef("")
		p.linef("%s: %s", st.Reason.Code, st.Reason.Hint)
		if st.Reason.Text != "" {
			p.linef("  %s", st.Reason.Text)
		}
	}
}
