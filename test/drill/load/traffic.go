package load

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"spoolgate/test/drill/history"
)

const (
	// readers is the number of status reads in flight when all are read.
	readers = 16
	// recent is how far back the watcher looks: among messages now settling.
	recent = 300
)

// Run publishes about perSecond messages a second over every route, and reads
// the statuses of recent ones, until ctx ends. It carries on through failures,
// which the history records, and leaves no call of its own unanswered.
func (c *Client) Run(ctx context.Context, source Source, perSecond int) {
	const wait = 200 * time.Millisecond
	mix := []Call{
		{Route: Single, Count: 1},
		{Route: Raw, Count: 1},
		{Route: Array, Count: 12},
		{Route: Lines, Count: 12},
		{Route: Single, Count: 1, Wait: wait},
		{Route: Array, Count: 3, Wait: wait},
	}
	perRound := 0
	for _, call := range mix {
		perRound += call.Count
	}
	callsPerSecond := rate.Limit(perSecond) / rate.Limit(perRound)

	calls := context.WithoutCancel(ctx)
	var running sync.WaitGroup
	for _, call := range mix {
		call.Source = source
		running.Go(func() { repeat(ctx, callsPerSecond, func() { _, _ = c.Publish(calls, call) }) })
	}
	running.Go(func() { repeat(ctx, 4*callsPerSecond, func() { c.watch(calls) }) })
	running.Wait()
}

func repeat(ctx context.Context, perSecond rate.Limit, step func()) {
	for pace := rate.NewLimiter(perSecond, 1); pace.Wait(ctx) == nil; {
		step()
	}
}

func (c *Client) watch(ctx context.Context) {
	serial := history.Serial(c.History.Len() - 1 - rand.IntN(recent))
	if serial >= 0 && c.History.Record(serial).ID != "" {
		_, _ = c.Status(ctx, serial, 0)
	}
}

// Flood publishes count messages as fast as the gateway takes them, and stops
// at the first failure.
func (c *Client) Flood(ctx context.Context, source Source, count int) error {
	const batch = 500
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for ; count > 0 && failed.Err() == nil; count -= batch {
		call := Call{Route: Lines, Source: source, Count: min(batch, count)}
		group.Go(func() error {
			_, err := c.Publish(ctx, call)
			return err
		})
	}
	return group.Wait()
}

// ReadAll records the present status of every message that has an ID.
func (c *Client) ReadAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	end := history.Serial(c.History.Len())
	for first := range history.Serial(readers) {
		group.Go(func() error {
			for serial := first; serial < end; serial += readers {
				if c.History.Record(serial).ID == "" {
					continue
				}
				if _, err := c.Status(ctx, serial, 0); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
