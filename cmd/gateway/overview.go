package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/human"
	"spoolgate/internal/wire"
)

func newOverviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "overview",
		Short: "Show what is wrong, since when, and how long is left",
		Args:  cobra.NoArgs,
	}
	check := cmd.Flags().Bool("check", false, "exit with 1 if there is a problem")
	visitsReplicas(cmd, func(ctx context.Context, r *remote, _ []string) error {
		shown, problems := 0, 0
		err := r.eachReplica(ctx, func(replica client.Replica) error {
			o, err := replica.Overview(ctx)
			if err != nil {
				return err
			}
			if shown++; r.json {
				printJSON(r.printer, o.Raw)
			} else {
				printOverview(r.printer, &o, shown == 1)
			}
			problems += len(o.Problems)
			return nil
		})
		if err == nil && *check && problems > 0 {
			return fmt.Errorf("found %s", human.Counted(problems, "problem"))
		}
		return err
	})
	return cmd
}

func printOverview(p *printer, o *client.Overview, first bool) {
	if !first {
		p.linef("")
	}
	p.linef("Replica %s, version %s, vhost %s, up since %s", o.Replica, o.Version, o.VHost, timestamp(o.StartedAt))
	for _, problem := range o.Problems {
		p.linef("  ! %s", problem)
	}
	if len(o.Problems) == 0 {
		p.linef("  no problems")
	}
	p.linef("")
	p.table(summarise(o))
	printCensus(p, "PENDING", o.Pending)
	printCensus(p, "DEAD", o.Dead)
	for i, hint := range hintsOf(o) {
		if i == 0 {
			p.linef("")
		}
		p.linef("%s", hint)
	}
}

func summarise(o *client.Overview) (rows [][]string) {
	add := func(label, text string) { rows = append(rows, []string{label, text}) }
	fill := byteSize(o.Spool.UsedBytes) + " of " + byteSize(o.Spool.MaxBytes)
	if left := o.Spool.SecondsUntilFull; left != nil {
		fill += fmt.Sprintf(", full in %v at this rate", seconds(*left))
	}
	add("Spool", fill)
	pending := humanize.Comma(o.Spool.Pending)
	if o.Spool.Pending > 0 {
		pending += fmt.Sprintf(", the oldest for %v", seconds(o.Spool.OldestPendingSeconds))
	}
	add("Pending", pending)
	add("Dead letters", humanize.Comma(o.Spool.DeadLetters))
	for _, b := range o.Brokers {
		add("Broker", fmt.Sprintf("%s, %s since %s", b.Address, b.State, timestamp(b.Since)))
	}
	for _, s := range o.Subscriptions {
		add("Subscription", describeSubscription(s))
	}
	for _, pause := range o.Pauses {
		add("Paused", describePause(pause))
	}
	if o.Draining {
		add("Intake", describeDrain(o.Drain))
	}
	for _, job := range o.Jobs {
		add("Under way", describeJob(job))
	}
	return rows
}

func describeJob(job wire.Job) string {
	return fmt.Sprintf("%s, %d%% through %s, %s matched",
		job.Action, 100*job.Scanned/max(job.Total, 1), human.Counted(job.Total, "dead letter"), humanize.Comma(job.Matched))
}

func printCensus(p *printer, title string, census wire.Census) {
	if len(census.Groups) == 0 {
		return
	}
	rows := [][]string{{title, "REASON", "EXCHANGE", "ROUTING KEY", "CALLER", "SINCE"}}
	for _, g := range census.Groups {
		count := humanize.Comma(g.Count)
		if census.Estimated {
			count = "~" + count
		}
		rows = append(rows, []string{count, string(g.Reason.Code), exchangeName(g.Exchange), g.RoutingKey, g.Caller, timestamp(g.Since)})
	}
	p.linef("")
	p.table(rows)
}

// hintsOf returns each piece of advice in an overview once.
func hintsOf(o *client.Overview) (hints []string) {
	add := func(subject, hint string) {
		if hint != "" && !slices.ContainsFunc(hints, func(said string) bool { return strings.HasSuffix(said, hint) }) {
			hints = append(hints, subject+": "+hint)
		}
	}
	for _, g := range slices.Concat(o.Pending.Groups, o.Dead.Groups) {
		add(string(g.Reason.Code), g.Reason.Hint)
	}
	for _, b := range o.Brokers {
		add(b.Address, b.Hint)
	}
	return hints
}
