package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/human"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

func newDeadLettersCommand() *cobra.Command {
	return newGroupCommand("dead-letters", "List, replay or discard returned and failed messages",
		newListCommand(), newReplayCommand(), newDiscardCommand())
}

// filterFlags adds a flag for each of the API's filters.
func filterFlags(cmd *cobra.Command, filter *client.Filter) {
	moment := func(target **string, name, usage string) {
		cmd.Flags().Func(name, usage, func(value string) error {
			// A bare number is more likely a Unix time than so many seconds ago.
			_, notNumber := strconv.ParseFloat(value, 64)
			if ago, err := human.ParseDuration(value); err == nil && notNumber != nil {
				value = time.Now().Add(-ago).UTC().Format(time.RFC3339Nano)
			} else if _, err := time.Parse(time.RFC3339, value); err != nil {
				return errors.New(`must be an RFC 3339 time, or how long ago, such as "2h"`)
			}
			*target = &value
			return nil
		})
	}
	optionalFlag(cmd, &filter.Exchange, "exchange", "e", "only those for the exchange of this `name`; amq.default is the default one")
	optionalFlag(cmd, &filter.RoutingKey, "routing-key", "r", "only those with this routing `key`")
	optionalFlag(cmd, &filter.Reason, "reason", "", "only those with these reason `codes`, comma-separated")
	optionalFlag(cmd, &filter.Status, "status", "", "only those with this `status`: returned or failed")
	optionalFlag(cmd, &filter.Caller, "caller", "", "only those from the caller of this `name`")
	moment(&filter.Since, "since", "only those that settled at this `time` or later: RFC 3339, or how long ago")
	moment(&filter.Until, "until", "only those that settled before this `time`")
	completeWith(cmd, "reason", message.ReasonCodes...)
	completeWith(cmd, "status", message.Returned, message.Failed)
}

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List dead letters, each replica's in the order they settled",
		Example: `  gateway dead-letters list --reason no_route --since 2h
  gateway dead-letters list --limit 0 --json`,
		Args: cobra.NoArgs,
	}
	var filter client.Filter
	filterFlags(cmd, &filter)
	limit := cmd.Flags().Uint("limit", 100, "most `messages` from each replica; 0 is all")
	visitsReplicas(cmd, func(ctx context.Context, r *remote, _ []string) error {
		return r.eachReplica(ctx, func(replica client.Replica) error {
			var listed uint
			for page, err := range replica.DeadLetters(ctx, filter, *limit) {
				if printStatuses(r.printer, page); err != nil || r.err != nil {
					return err
				}
				listed += uint(len(page))
			}
			switch listed {
			case 0:
				r.notef("%s: no dead letters match", replica)
			case *limit:
				r.notef("%s: there may be more; --limit 0 lists them all", replica)
			}
			return nil
		})
	})
	return cmd
}

const bulkHelp = `

Name them by ID, or choose them with filters or --all. Filters cover what is dead
when the command starts, and pass over cancelled messages unless --reason names
them. The work goes on if this command is interrupted, and is safe to repeat.`

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [ID...]",
		Short: "Send dead letters again, to the same destination or another",
		Long:  "Make dead letters pending again, in order and under the same IDs." + bulkHelp,
		Example: `  gateway dead-letters replay "$ID"
  gateway dead-letters replay -r order.craeted --to-routing-key order.created --dry-run`,
	}
	bulk := bulkFlags(cmd, client.Replay)
	optionalFlag(cmd, &bulk.To.Exchange, "to-exchange", "", "send them to the exchange of this `name` instead")
	optionalFlag(cmd, &bulk.To.RoutingKey, "to-routing-key", "", "send them with this routing `key` instead")
	visitsReplicas(cmd, func(ctx context.Context, r *remote, ids []string) error {
		return r.clearDeadLetters(ctx, *bulk, ids, func(ctx context.Context, id string) (wire.Status, error) {
			return r.api.Replay(ctx, id, bulk.To)
		})
	})
	return cmd
}

func newDiscardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "discard [ID...]",
		Short:   "Drop dead letters' bodies for good, and keep their statuses",
		Long:    "Drop dead letters' bodies for good, and keep their statuses." + bulkHelp,
		Example: `  gateway dead-letters discard --reason expired --until 7d`,
	}
	bulk := bulkFlags(cmd, client.Discard)
	visitsReplicas(cmd, func(ctx context.Context, r *remote, ids []string) error {
		return r.clearDeadLetters(ctx, *bulk, ids, r.api.Discard)
	})
	return cmd
}

func bulkFlags(cmd *cobra.Command, action client.Action) *client.Bulk {
	bulk := &client.Bulk{Action: action}
	filterFlags(cmd, &bulk.Filter)
	cmd.Flags().BoolVar(&bulk.All, "all", false, "every dead letter")
	cmd.Flags().UintVar(&bulk.Limit, "limit", 0, "most `messages` on each replica, oldest first; 0 is all")
	cmd.Flags().BoolVar(&bulk.DryRun, "dry-run", false, "count what matches, and change nothing")
	return bulk
}

// clearDeadLetters changes those with the IDs, or without any, those that bulk chooses.
func (r *remote) clearDeadLetters(ctx context.Context, bulk client.Bulk, ids []string, change func(context.Context, string) (wire.Status, error)) error {
	switch chooses := bulk.All || bulk.Filter != (client.Filter{}); {
	case len(ids) > 0 && (chooses || bulk.DryRun || bulk.Limit > 0 || len(r.only) > 0):
		return exitUsage.errorf("IDs do not go with filters, --all, --limit, --replica or --dry-run")
	case len(ids) > 0:
		return r.amend(ctx, ids, change)
	case !chooses:
		return exitUsage.errorf("give IDs, a filter or --all")
	default:
		return r.eachReplica(ctx, func(replica client.Replica) error { return r.runBulk(ctx, replica, bulk) })
	}
}

type bulkResult struct {
	Replica string `json:"replica"`
	Matched int64  `json:"matched"`
	DryRun  bool   `json:"dry_run"`
}

func (r *remote) runBulk(ctx context.Context, replica client.Replica, bulk client.Bulk) error {
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { r.showProgress(watching, replica, bulk.Action) })
	matched, err := replica.RunBulk(ctx, bulk)
	stop()
	watcher.Wait()

	if err != nil && ctx.Err() != nil && !bulk.DryRun {
		return fmt.Errorf("%w; the %s goes on, and `gateway overview` shows how far it is", context.Cause(ctx), bulk.Action)
	} else if err != nil {
		return err
	}
	done := string(bulk.Action) + "ed"
	if bulk.DryRun {
		done = "would " + string(bulk.Action)
	}
	printResult(r.printer, bulkResult{replica.Name, matched, bulk.DryRun}, "%s: %s %s", replica, done, human.Counted(matched, "dead letter"))
	return nil
}

// showProgress reports a replica's jobs of one kind until ctx ends. It has
// nothing to say to a caller who is not an admin.
func (r *remote) showProgress(ctx context.Context, replica client.Replica, action client.Action) {
	for sleep(ctx, time.Second) == nil {
		o, err := replica.Overview(ctx)
		if err != nil && !client.Temporary(err) {
			return
		}
		for _, job := range o.Jobs {
			if job.Action == string(action) {
				r.notef("%s: %s", replica, describeJob(job))
			}
		}
	}
}

// sleep returns early, with the cause, if ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
