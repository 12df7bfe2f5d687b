package broker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"spoolgate/internal/human"
	"spoolgate/internal/message"
)

// endpoint is one address and its open links.
type endpoint struct {
	pool     *Pool
	address  string // host and port
	vetted   vetted
	declared declared

	mu      sync.Mutex
	links   map[*Link]amqp.Blocking
	failure message.Reason // of the last dial or link

	status  atomic.Pointer[message.Broker]
	blocked atomic.Bool
}

func newEndpoint(pool *Pool, address string) *endpoint {
	e := &endpoint{pool: pool, address: address, links: map[*Link]amqp.Blocking{}}
	e.declared.turn = semaphore.NewWeighted(1)
	e.failure = message.Reason{Code: message.BrokerUnreachable, Text: "not connected yet"}
	e.status.Store(&message.Broker{Address: address, State: message.Down, Since: time.Now(), Reason: e.failure})
	return e
}

// supply keeps count links open and not retired.
func (e *endpoint) supply(ctx context.Context, count int) {
	places := make(chan struct{}, count)
	// Backoff covers dials that fail. This covers links that die as they open.
	const dialsPerSecond, dialsAtOnce = 10, 32
	pace := rate.NewLimiter(dialsPerSecond, dialsAtOnce)
	for {
		select {
		case places <- struct{}{}:
		case <-ctx.Done():
			return
		}
		if pace.Wait(ctx) != nil {
			return
		}
		link, err := e.connect(ctx)
		if err != nil {
			return
		}
		link.retire = sync.OnceFunc(func() { <-places })
		link.watch()
		select {
		case e.pool.links <- link:
		case <-ctx.Done():
			link.Close()
			return
		}
	}
}

// connect dials until it succeeds or ctx is done.
func (e *endpoint) connect(ctx context.Context) (*Link, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 1200*time.Millisecond
	return backoff.Retry(ctx, func() (*Link, error) { return e.dialDeclared(ctx) },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			e.update(func() { e.failure = brokerReason(message.BrokerUnreachable, err) })
		}))
}

func (e *endpoint) opened(l *Link) { e.setBlocked(l, amqp.Blocking{}) }

func (e *endpoint) setBlocked(l *Link, block amqp.Blocking) {
	e.update(func() { e.links[l] = block })
}

// closed takes a nil cause for a link that the gateway closed.
func (e *endpoint) closed(l *Link, cause *amqp.Error) {
	e.update(func() {
		delete(e.links, l)
		if cause != nil {
			e.failure = brokerReason(message.BrokerUnreachable, cause)
		} else {
			e.failure = message.Reason{Code: message.BrokerUnreachable, Text: closedByGateway}
		}
	})
	if cause != nil {
		e.vetted.forget() // the broker may come back set up differently
		e.declared.current.Store(false)
	}
}

const closedByGateway = "the gateway closed its connections"

// update makes a change, and announces the status if that changed with it.
func (e *endpoint) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()

	old := e.status.Load()
	status := message.Broker{Address: e.address, State: message.Connected, Since: old.Since, Links: len(e.links)}
	if len(e.links) == 0 {
		status.State, status.Reason = message.Down, e.failure
	}
	for _, block := range e.links {
		if block.Active {
			status.State, status.Reason = message.Blocked, message.Reason{Code: message.BrokerBlocked, Text: block.Reason}
		}
	}
	if status.State != old.State {
		status.Since = time.Now()
	}
	e.status.Store(&status)
	e.blocked.Store(status.State == message.Blocked)

	if status.State != old.State || !human.SameTrouble(status.Reason.Text, old.Reason.Text) {
		e.log(&status)
		select {
		case e.pool.changed <- struct{}{}:
		default:
		}
	}
}

func (e *endpoint) log(status *message.Broker) {
	logger := e.pool.options.Logger.With("address", e.address)
	switch {
	case status.State == message.Connected:
		logger.Info("broker connected")
	case status.Reason.Text != closedByGateway:
		logger.Warn("broker unavailable", "state", status.State, "error", status.Reason.Text, "hint", status.Reason.Hint())
	}
}
