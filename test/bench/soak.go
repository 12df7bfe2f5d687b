package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"
)

// soakSteps is how many rows a soak's table has. Receipts are kept for one step.
const soakSteps = 10

// soak keeps one gateway under load while its receipts expire, and tabulates each step.
func (t *trial) soak(ctx context.Context) (sample, error) {
	step := (t.soakLength / soakSteps).Truncate(time.Second)
	opts := t.options()
	opts.Args = []string{"--retention-acked", step.String()}
	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		s, err := t.costed(g.PID(), func() (sample, volume, error) {
			started := time.Now()
			stopPurging := t.queue.keepShort(ctx)
			end, err := t.soakInSteps(ctx, g, step)
			return sample{delivered: perSecond(end.acked, time.Since(started))}, end.volume(), errors.Join(err, stopPurging())
		})
		if err != nil {
			return nil, err
		}
		return s, t.reconcile(ctx, g)
	})
}

func (t *trial) soakInSteps(ctx context.Context, g *gateway, step time.Duration) (counts, error) {
	t.detail = table{{"until", string(delivered), string(answered), string(p99), "pending", "file MiB", "used MiB", string(peakRSS)}}
	var before counts
	for n := range soakSteps {
		l, err := t.loadFor(ctx, g)
		if err != nil {
			return before, err
		}
		l.duration = step
		var sent tally
		used, err := metered(g.PID(), func() (err error) {
			sent, err = l.run(ctx, t.scratch)
			return err
		})
		now, scrapeErr := g.scrape(ctx)
		file, statErr := os.Stat(g.SpoolFile())
		if err := errors.Join(err, scrapeErr, statErr); err != nil {
			return now, err
		}
		s := answers(sent, t.form.batch)
		cells := []string{
			fmt.Sprint(time.Duration(n+1) * step),
			number(perSecond(now.acked-before.acked, time.Since(sent.Started))),
			number(s[answered]), number(s[p99]), fmt.Sprint(now.pending),
			number(mebibytes(float64(file.Size()))), number(mebibytes(now.spoolUsed)), number(mebibytes(used.anonRSS)),
		}
		log.Printf("  %s: %s delivered/s", cells[0], cells[1])
		t.detail, before = append(t.detail, cells), now
	}
	return g.awaitDrained(ctx)
}
