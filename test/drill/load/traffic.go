package load

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"spoolgate/test/drill/history"
)

const (
	// mostLookups is the number of statuses that one request may ask for.
	mostLookups = 1000
	// recent is how far back the watcher looks: among messages now settling.
	recent = 300
	// watchedShare is the number of messages sent for each status that the watcher reads.
	watchedShare = 8
)

// wait is what the calls that wait for their outcome ask for.
const wait = 200 * time.Millisecond

// A sender makes one kind of call, one after another.
type sender struct {
	Call
	// send may try again until ctx ends, but must not leave a call unanswered.
	send func(ctx context.Context, call Call)
}

// Run publishes about perSecond messages a second over every route, and reads
// the statuses of recent ones, until ctx ends. It carries on through failures,
// which the history records, and leaves no call of its own unanswered.
func (c *Client) Run(ctx context.Context, source Source, perSecond int) {
	c.run(ctx, source, perSecond, c.plainSenders())
}

// RunMixed is Run with idempotency keys, ordering keys, delays, ttls and
// cancellations on about half of the messages.
func (c *Client) RunMixed(ctx context.Context, source Source, perSecond int) {
	c.run(ctx, source, perSecond, append(c.plainSenders(), c.featureSenders()...))
}

func (c *Client) plainSenders() []sender {
	return []sender{
		{Call{Route: Single, Count: 1}, c.sendOnce},
		{Call{Route: Raw, Count: 1}, c.sendOnce},
		{Call{Route: Array, Count: 12}, c.sendOnce},
		{Call{Route: Lines, Count: 12}, c.sendOnce},
		{Call{Route: Single, Count: 1, Wait: wait}, c.sendOnce},
		{Call{Route: Array, Count: 3, Wait: wait}, c.sendOnce},
	}
}

func (c *Client) sendOnce(ctx context.Context, call Call) {
	_, _ = c.Publish(context.WithoutCancel(ctx), call)
}

func (c *Client) run(ctx context.Context, source Source, perSecond int, senders []sender) {
	perRound := 0
	for _, s := range senders {
		perRound += s.Count
	}
	callsPerSecond := rate.Limit(perSecond) / rate.Limit(perRound)

	var running sync.WaitGroup
	for _, s := range senders {
		s.Source = source
		running.Go(func() { repeat(ctx, callsPerSecond, func() { s.send(ctx, s.Call) }) })
	}
	running.Go(func() {
		repeat(ctx, rate.Limit(perSecond)/watchedShare, func() { c.watch(context.WithoutCancel(ctx)) })
	})
	running.Wait()
}

func repeat(ctx context.Context, perSecond rate.Limit, step func()) {
	for pace := rate.NewLimiter(perSecond, 1); pace.Wait(ctx) == nil; {
		step()
	}
}

func (c *Client) watch(ctx context.Context) {
	serial := history.Serial(c.History.Len() - 1 - rand.IntN(recent))
	if int64(serial) >= c.firstOpen.Load() && c.History.Record(serial).ID != "" {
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

// ReadAll records the present status of every message that has an ID. Call it
// once all have settled: they are not read again, so their replica may then leave.
func (c *Client) ReadAll(ctx context.Context) error {
	end := history.Serial(c.History.Len())
	var records []*history.Record
	for serial := history.Serial(c.firstOpen.Swap(int64(end))); serial < end; serial++ {
		if record := c.History.Record(serial); record.ID != "" {
			records = append(records, record)
		}
	}
	for some := range slices.Chunk(records, mostLookups) {
		if err := c.lookUp(ctx, some); err != nil {
			return err
		}
	}
	return nil
}
