package relay

import (
	"cmp"
	"slices"
	"time"

	"spoolgate/broker"
	"spoolgate/spool"
)

// The dispatcher gives messages to links by these rules.
//
//  1. A destination's messages in flight are all on one link, which keeps them
//     in order.
//  2. A link's messages in flight are all for one exchange, so an exchange that
//     is deleted or forbidden takes no other's messages down with it.
//  3. Destinations share a link only when none is idle, because a queue that
//     is stuck blocks the whole connection.
//  4. While a destination can find no link, those that have been busy for a
//     turn are given nothing more, so that one comes free.
//
// Dealing messages out to workers in turn would be simpler, and break all four.

const (
	// window is how many claims the relay asks for. It is twice what one link
	// carries, so that the next burst is at hand when confirms come.
	window = 2 * broker.MaxUnconfirmed
	// flightBytes bounds the unconfirmed bytes of all links that are moving.
	flightBytes = 32 << 20
	turn        = 20 * time.Millisecond
)

func (r *Relay) enqueue(claims []spool.Claim) {
	flights := make([]flight, len(claims))
	var to *route
	var first []*route
	for i := range claims {
		if destination := claims[i].Destination; to == nil || to.Destination != destination {
			if to = r.routes[destination]; to == nil {
				to = &route{Destination: destination}
				r.routes[destination] = to
			}
		}
		flights[i] = flight{Claim: claims[i], route: to, claimedAt: r.now}
		to.queue = append(to.queue, &flights[i])
		switch {
		case to.listed:
		case claims[i].Ticket.Overtakes():
			first = append(first, to)
		default:
			r.waiting = append(r.waiting, to)
		}
		to.listed = true
	}
	r.waiting = slices.Insert(r.waiting, 0, first...)
}

func (r *Relay) assign() {
	var open []*post
	bytes := 0
	for _, p := range r.posts {
		if p.open() {
			open = append(open, p)
			bytes += p.bytes
		}
	}

	unserved, served := r.waiting[:0], r.served[:0]
	// A route that overtakes is met before any that starves, so the last pass counts.
	starved := r.starving
	r.starving = false
	for _, route := range r.waiting {
		given := false
		if len(route.queue) > 0 && bytes < flightBytes && !r.stalls.saturated[route.Exchange] {
			p := route.post
			if p == nil {
				p = choose(open, route.queue[0])
			}
			if p == nil {
				r.starving, starved = true, true
			} else if hadItsTurn := p.unconfirmed > 0 && r.now.Sub(p.since) > turn; p.open() && (!starved || !hadItsTurn) {
				bytes -= p.bytes
				given = r.give(route, p)
				bytes += p.bytes
			}
		}
		switch {
		case len(route.queue) == 0:
			route.listed = false
		case given:
			served = append(served, route)
		default:
			unserved = append(unserved, route)
		}
	}
	r.waiting = r.waiting[:len(unserved)]
	r.waiting, r.served = append(r.waiting, served...), served
}

// choose returns the post that has been idle longest, which spreads the work
// over the addresses, or else the least busy one that f may share.
func choose(open []*post, f *flight) *post {
	var idle, shared *post
	for _, p := range open {
		switch {
		case p.unconfirmed == 0:
			if idle == nil || p.since.Before(idle.since) {
				idle = p
			}
		case p.takes(f) && (shared == nil || p.unconfirmed < shared.unconfirmed):
			shared = p
		}
	}
	return cmp.Or(idle, shared)
}

// give moves as much of a route's queue to a post as fits.
func (r *Relay) give(route *route, p *post) (gaveAny bool) {
	n := 0
	for _, f := range route.queue {
		if !p.takes(f) {
			break
		}
		p.add(f, r.now)
		n++
	}
	if n > 0 {
		route.queue, route.post = route.queue[n:], p
		route.inFlight += n
	}
	return n > 0
}
