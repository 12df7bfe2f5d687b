// Package subscription pushes a queue's messages to an HTTP endpoint.
//
// A message is acknowledged only once the endpoint has answered 2xx, or the
// broker has confirmed a copy of it in a delay queue or the dead-letter queue
// (handle.go). It is never nacked. Whenever anything else goes wrong, the
// consumer's connection is closed and the queue takes back what is left, so a
// subscription stores nothing.
package subscription

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"spoolgate/broker"
)

// Subscription is one queue and its endpoint.
type Subscription struct {
	settings Settings
	options  *Options
	logger   *slog.Logger
	endpoint *endpoint
	mover    *mover

	slots     chan struct{} // one for each request under way
	room      *room
	lanes     lanes
	successes *successes
	running   sync.WaitGroup
	// browsing is taken by a peek or a redrive, each of which hides dead letters
	// from the other.
	browsing sync.Mutex

	meters        *meters
	condition     atomic.Pointer[condition]
	ready, dead   atomic.Pointer[int] // the queues' depths, if known
	deadLetterLog rate.Sometimes
}

func newSubscription(settings Settings, room *room, options *Options) (*Subscription, error) {
	endpoint, err := newEndpoint(&settings)
	if err != nil {
		return nil, err
	}
	s := &Subscription{
		settings: settings, options: options, endpoint: endpoint, room: room,
		logger:        options.Logger.With("subscription", settings.Name, "queue", settings.Queue, "endpoint", endpoint.origin()),
		slots:         make(chan struct{}, settings.Concurrency),
		lanes:         lanes{last: map[lane]chan struct{}{}},
		successes:     newSuccesses(*settings.DedupeWindow),
		deadLetterLog: rate.Sometimes{Interval: time.Second},
	}
	s.mover = &mover{moves: make(chan move), logger: s.logger, connect: func(ctx context.Context) (*broker.Connection, error) {
		return s.connect(ctx, "republishing")
	}}
	s.condition.Store(&condition{state: Starting, since: time.Now()})
	return s, nil
}

// run consumes until ctx is done, and then finishes the requests under way for
// up to DrainTime.
func (s *Subscription) run(ctx context.Context) {
	defer s.endpoint.transport.CloseIdleConnections()
	finishing, finished := outlive(ctx, s.options.DrainTime)
	var mover sync.WaitGroup
	mover.Go(func() { s.mover.run(finishing) })
	defer mover.Wait()
	defer finished()
	defer s.running.Wait()

	for pauses := newPauses(); ; {
		began := time.Now()
		n, err := s.begin(ctx, finishing)
		if err == nil {
			err = n.run(ctx)
		} else if ctx.Err() == nil {
			s.report(err)
		}
		if errors.Is(err, errRefit) || time.Since(began) > pauses.MaxInterval {
			pauses.Reset()
		}
		if !sleep(ctx, pauses.NextBackOff()) {
			return
		}
	}
}

// connect declares the subscription's own queues on a new connection.
func (s *Subscription) connect(ctx context.Context, purpose string) (*broker.Connection, error) {
	c, err := s.options.Pool.Connect(ctx, s.settings.Name+", "+purpose)
	if err != nil {
		return nil, err
	}
	for _, queue := range s.settings.Queues() {
		if err := c.Declare(ctx, queue); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func newPauses() *backoff.ExponentialBackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 2*time.Second
	return pauses
}

// sleep returns false if ctx is done first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// outlive returns a context that ends some time after its parent.
func outlive(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(by, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
