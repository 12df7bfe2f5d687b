package subscription

import (
	"errors"
	"time"

	"spoolgate/broker"
)

// Each delivery has a goroutine, so the prefetch bounds their number.
//
//  1. It holds one of the concurrency's slots only during a request, so neither
//     a retry in place nor a broker that is slow to confirm holds up the others.
//  2. It gives up only after the session has ended, and none starts a request
//     after that, so no message overtakes one that was given up.
//
// A fixed pool of workers would be simpler, but a key that waits to be retried
// would take a worker with it.

const (
	// wornAfter is how often a message may be requeued before it is replaced by
	// a fresh copy. RabbitMQ 4 drops it after 20 times, even if each was only a
	// pause or a restart.
	wornAfter = 15
	// redials tell an endpoint that is down from one refused connection.
	redials     = 3
	redialPause = 100 * time.Millisecond
)

// handler sees one delivery through.
type handler struct {
	*session
	parcel      *Parcel
	fingerprint fingerprint
	hasSlot     bool
}

// start gives a delivery its place in a lane, and its goroutine.
func (n *session) start(delivery *broker.Delivery) {
	h := &handler{session: n, parcel: unpack(delivery, n.settings.Queue)}
	if *n.settings.DedupeWindow > 0 {
		h.fingerprint = h.parcel.fingerprint(n.settings.DedupeHeader)
	}
	own := lane{orderingKey: h.parcel.orderingKey(n.settings.OrderBy)}
	if own.orderingKey == "" {
		own.copiesOf = h.fingerprint
	}
	turn := n.lanes.join(own)
	if turn.after == nil {
		h.takeSlot() // here, so that requests start in the queue's order
	}
	n.handlers.Go(func() {
		defer n.lanes.leave(turn)
		defer h.releaseSlot()
		if turn.after != nil {
			<-turn.after // which ends with the session or its request
		}
		outcome, settled := h.settle()
		n.room.release(delivery) // first, since the acknowledgement brings another
		if settled {
			n.consumer.Ack(delivery)
			n.meters.count(outcome)
		}
	})
}

// takeSlot returns false if the session has ended.
func (h *handler) takeSlot() bool {
	if !h.hasSlot {
		select {
		case h.slots <- struct{}{}:
			h.hasSlot = true
		case <-h.live.Done():
		}
	}
	return h.live.Err() == nil
}

func (h *handler) releaseSlot() {
	if h.hasSlot {
		h.hasSlot = false
		<-h.slots
	}
}

// settle reports whether the delivery may be acknowledged, and why.
func (h *handler) settle() (_ outcome, settled bool) {
	p, settings := h.parcel, &h.settings
	p.identify()
	if h.successes.has(h.fingerprint) {
		return duplicate, true
	}
	// Once the connection is lost, a copy would only be a duplicate.
	if p.delivery.Requeues >= wornAfter && h.live.Err() == nil {
		return h.moveTo(settings.Queue, renewed)
	}
	for {
		err := h.push()
		switch {
		case err == nil:
			h.successes.add(h.fingerprint)
			return handled, true
		case errors.Is(err, errNoAttempt):
			return 0, false
		}
		p.fail(err.Error())
		if !mayPass(err) || p.Attempts > len(settings.Retry) {
			return h.moveTo(settings.deadLetterQueue(), deadLettered)
		}
		pause := settings.Retry[p.Attempts-1]
		if !settings.Ordered() {
			return h.moveTo(settings.delayQueue(pause), retried)
		}
		h.meters.count(retried)
		if !h.awaitRetry(pause) {
			return 0, false
		}
	}
}

func (h *handler) awaitRetry(pause time.Duration) bool {
	h.retrying.Add(1)
	defer h.retrying.Add(-1)
	return sleep(h.live, pause)
}

var errNoAttempt = errors.New("the session ended before the endpoint had its chance")

// push makes one attempt. An endpoint that cannot be reached ends the session,
// unless that would forget the attempts and the order that are kept in place.
func (h *handler) push() error {
	defer h.releaseSlot()
	for tries := 0; h.takeSlot(); tries++ {
		finish := h.meters.startRequest(h.parcel)
		err := h.endpoint.post(h.requests, describe(h.parcel, h.settings.Name), h.parcel.Body)
		finish(err)
		switch {
		case err != nil && h.requests.Err() != nil:
			return errNoAttempt
		case !isUnreachable(err):
			return err
		case tries >= redials && h.settings.Ordered():
			h.awaitEndpoint(err)
		case tries >= redials:
			h.end(err)
		default:
			sleep(h.live, redialPause)
		}
	}
	return errNoAttempt
}

func (h *handler) awaitEndpoint(err error) {
	for pauses := newPauses(); h.live.Err() == nil; err = h.endpoint.probe(h.live) {
		if h.report(err); err == nil {
			return
		}
		sleep(h.live, pauses.NextBackOff())
	}
}

// moveTo puts a copy in a queue, and tries until that works or the session ends.
func (h *handler) moveTo(queue string, done outcome) (_ outcome, settled bool) {
	h.releaseSlot()
	p := h.parcel
	c := p.copyTo(queue, h.settings.Queue)
	for pauses := newPauses(); ; {
		switch err := h.mover.move(h.moves, c); {
		case err == nil:
			if done == deadLettered {
				h.deadLetterLog.Do(func() { h.logger.Warn("message dead-lettered", "id", p.ID, "attempts", p.Attempts, "error", p.Error) })
			}
			return done, true
		case errors.Is(err, broker.ErrNoRoom): // so its attempts could not be counted
			c, done = p.bareCopyTo(h.settings.deadLetterQueue()), deadLettered
		case !sleep(h.live, pauses.NextBackOff()):
			return 0, false
		}
	}
}
