package subscription

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"spoolgate/broker"
)

// RabbitMQ limits a consumer by messages and not by bytes, so bytes are counted
// here, and the prefetch is fitted to them.
//
//  1. Each delivery is admitted or refused as it arrives. None waits in the
//     library, whose buffer has no bound.
//  2. After a refusal the session drops all that follows, unacknowledged. It
//     finishes what it has, and the next session gets the rest, in order.
//  3. That wears down a delivery limit, so it is rare: the prefetch at least
//     halves, and does not rise until all that was dropped has come again.
//
// Not reading the socket would be simpler, but the backlog would then wait in
// the broker's memory, and after 30 s the broker would hang up. Replacing the
// consumer within a session would let another replica overtake what it holds.

// roomBytes is divided evenly, so that a stuck subscription starves no other.
const roomBytes = 128 << 20

// room is the memory for one subscription's messages. It outlasts a session, as
// requests do. Only release and prefetch are for more than one goroutine.
type room struct {
	size     int64
	taken    *semaphore.Weighted
	most     int64 // the prefetch for small messages
	prefetch atomic.Int64

	// The latest deliveries, up to most of them.
	seen, heaviest int64
}

func newRoom(size int64, prefetch int) *room {
	r := &room{size: size, taken: semaphore.NewWeighted(size), most: int64(prefetch)}
	r.prefetch.Store(r.most)
	return r
}

// weigh lets a message of any size in, with space to spare for small ones.
func (r *room) weigh(d *broker.Delivery) int64 {
	return min(int64(len(d.Body)+d.HeaderSize()), r.size*3/4)
}

// admit returns false if the session must give way to one with a new prefetch.
// A rise is only for speed, so none is made while stuck says it would take long.
func (r *room) admit(d *broker.Delivery, stuck func() bool) bool {
	weight := r.weigh(d)
	r.seen, r.heaviest = r.seen+1, max(r.heaviest, weight)
	prefetch, fitting := r.prefetch.Load(), min(r.size/r.heaviest, r.most)
	if r.seen > r.most {
		if fitting > prefetch && fitting >= min(2*prefetch, r.most) && !stuck() {
			r.refit(fitting)
			return false
		}
		r.refit(prefetch)
	}
	if !r.taken.TryAcquire(weight) {
		r.refit(max(1, min(fitting, prefetch/2)))
		return false
	}
	return true
}

func (r *room) refit(prefetch int64) {
	r.prefetch.Store(prefetch)
	r.seen, r.heaviest = 0, 0
}

func (r *room) release(d *broker.Delivery) { r.taken.Release(r.weigh(d)) }

// awaitEmpty reports whether all that was admitted is released within a second.
func (r *room) awaitEmpty(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if r.taken.Acquire(ctx, r.size) != nil {
		return false
	}
	r.taken.Release(r.size)
	return true
}
