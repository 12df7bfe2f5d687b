package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"spoolgate/internal/wire"
)

func newEnvelopeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "envelope ID...",
		Short:   "Print pending or dead messages, as NDJSON that publish reads",
		Example: `  gateway envelope "$ID" | jq -c '.headers.tenant = "acme"' | gateway publish`,
		Args:    cobra.MinimumNArgs(1),
	}
	callsGateway(cmd, func(ctx context.Context, r *remote, ids []string) error {
		return eachID(ctx, ids, func(id string) error {
			envelope, err := r.api.Envelope(ctx, id)
			if err == nil {
				printJSON(r.printer, envelope)
			}
			return err
		})
	})
	return cmd
}

func newCancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel ID...",
		Short: "Withdraw pending messages, which become dead letters",
		Args:  cobra.MinimumNArgs(1),
	}
	callsGateway(cmd, func(ctx context.Context, r *remote, ids []string) error {
		return r.amend(ctx, ids, r.api.Cancel)
	})
	return cmd
}

// amend changes messages one by one, and prints their new statuses.
func (r *remote) amend(ctx context.Context, ids []string, change func(context.Context, string) (wire.Status, error)) error {
	var changed []wire.Status
	err := eachID(ctx, ids, func(id string) error {
		st, err := change(ctx, id)
		if err == nil {
			changed = append(changed, st)
		}
		return err
	})
	printStatuses(r.printer, changed)
	return err
}

// eachID goes on past a message that is refused, and the error names each.
func eachID(ctx context.Context, ids []string, visit func(id string) error) error {
	var failures []error
	for _, id := range ids {
		if err := visit(id); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", printable(id), err))
		}
		if ctx.Err() != nil {
			return errors.Join(append(failures, context.Cause(ctx))...)
		}
	}
	return errors.Join(failures...)
}
