package subscription

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"spoolgate/broker"
)

// errRefit ends a session in which nothing went wrong.
var errRefit = errors.New("the prefetch no longer suits the size of the messages")

// session is the life of one consumer.
type session struct {
	*Subscription
	consumer *broker.Consumer
	handlers sync.WaitGroup
	retrying atomic.Int32 // handlers that wait in place for their next attempt

	// live ends with the session. Moves under way get a little longer, and
	// requests last until the gateway stops.
	live, moves, requests context.Context
	end                   context.CancelCauseFunc
}

// begin starts a consumer, whose session must then be run.
func (s *Subscription) begin(ctx, requests context.Context) (*session, error) {
	// Taking messages only to give them back would wear down their delivery limit.
	if err := s.endpoint.probe(ctx); err != nil {
		return nil, err
	}
	connection, err := s.connect(ctx, "consuming")
	if err != nil {
		return nil, err
	}
	consumer, err := connection.Consume(ctx, s.settings.Queue, int(s.room.prefetch.Load()))
	if err != nil {
		connection.Close()
		return nil, err
	}
	s.mover.failure.Store(nil) // the messages that it was about have gone back
	s.report(nil)
	return &session{Subscription: s, consumer: consumer, requests: requests}, nil
}

// run returns why the session ended, once the queue has back what is left.
func (n *session) run(ctx context.Context) error {
	n.live, n.end = context.WithCancelCause(ctx)
	var stopMoves context.CancelFunc
	n.moves, stopMoves = outlive(n.live, n.options.DrainTime)
	closed := make(chan struct{})
	n.running.Go(func() {
		n.end(n.consumer.Wait())
		close(closed)
	})

	err := n.receive()
	n.running.Go(n.consumer.Discard)
	if errors.Is(err, errRefit) {
		n.logger.Info("subscription changing its prefetch", "prefetch", n.room.prefetch.Load())
		// A move may wait for an alarm to end, which may wait for this consumer.
		for empty := false; !empty && n.live.Err() == nil && n.mover.trouble() == ""; {
			empty = n.room.awaitEmpty(n.live)
		}
	}
	n.end(err)
	err = context.Cause(n.live)
	refitting := errors.Is(err, errRefit)
	if ctx.Err() != nil {
		n.logger.Info("subscription stopping", "in_flight", len(n.slots))
	} else if !refitting {
		n.report(err)
	}
	n.running.Go(func() {
		n.handlers.Wait()
		stopMoves()
		if refitting {
			n.consumer.HandBack(ctx)
		}
		n.consumer.Close()
	})
	// Until then the queue would give the next session later messages first. If
	// the connection was lost, it is closed already, and slow requests go on.
	<-closed
	return err
}

// receive waits for nothing but the broker. Starting a delivery waits for a
// slot, so another goroutine does that.
func (n *session) receive() error {
	admitted := make(chan *broker.Delivery, n.settings.Prefetch)
	defer close(admitted)
	n.handlers.Go(func() {
		for delivery := range admitted {
			n.start(delivery)
		}
	})
	for {
		delivery, err := n.consumer.Next(n.live)
		if err != nil {
			return err
		}
		if !n.room.admit(delivery, n.stuck) {
			return errRefit
		}
		admitted <- delivery
	}
}

// stuck reports whether a message that is held may take long to finish.
func (n *session) stuck() bool { return n.retrying.Load() > 0 || n.mover.trouble() != "" }
