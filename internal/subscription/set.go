package subscription

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/broker"
)

// Options are what subscriptions work with.
type Options struct {
	Pool *broker.Pool
	// DrainTime is how long a stopping subscription waits for its requests.
	DrainTime time.Duration
	Logger    *slog.Logger
	Meter     metric.Meter
	Tracer    trace.Tracer
}

// Set is a gateway's subscriptions.
type Set []*Subscription

// New takes settings that are [Complete], and starts nothing.
func New(all []Settings, options Options) (set Set, _ error) {
	for _, settings := range all {
		s, err := newSubscription(settings, newRoom(roomBytes/int64(len(all)), settings.Prefetch), &options)
		if err != nil {
			return nil, err
		}
		if s.meters, err = newMeters(s); err != nil {
			return nil, err
		}
		set = append(set, s)
	}
	return set, nil
}

// Named returns nil if there is no such subscription.
func (set Set) Named(name string) *Subscription {
	if i := slices.IndexFunc(set, func(s *Subscription) bool { return s.settings.Name == name }); i >= 0 {
		return set[i]
	}
	return nil
}

// Run pushes messages until ctx is done.
func (set Set) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range set {
		running.Go(func() { s.run(ctx) })
	}
	if len(set) > 0 {
		set.measureDepths(ctx, set[0].options.Pool)
	}
	running.Wait()
}

const depthInterval = 2 * time.Second

// measureDepths has a connection of its own, so that a paused subscription's
// backlog shows too.
func (set Set) measureDepths(ctx context.Context, pool *broker.Pool) {
	for ctx.Err() == nil {
		c, err := pool.Connect(ctx, "queue depths")
		depthOf := func(queue string) *int {
			if err == nil {
				if depth, err := c.Depth(ctx, queue); err == nil {
					return &depth
				}
			}
			return nil
		}
		for again := true; again; again = sleep(ctx, depthInterval) && err == nil && !c.Lost() {
			for _, s := range set {
				s.ready.Store(depthOf(s.settings.Queue))
				s.dead.Store(depthOf(s.settings.deadLetterQueue()))
			}
		}
		if err == nil {
			c.Close()
		}
	}
}
