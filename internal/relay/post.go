package relay

import (
	"slices"
	"sync/atomic"
	"time"

	"spoolgate/broker"
	"spoolgate/internal/message"
	"spoolgate/spool"
)

// flight is a claim on its way through the relay. Workers read only the claim,
// and abandoned.
type flight struct {
	spool.Claim
	route     *route
	claimedAt time.Time
	landed    bool // its worker has reported
	// abandoned is set if it went back to the spool before that.
	abandoned atomic.Bool
}

// solo reports whether the message must be alone on its link, because it may
// be one that makes the broker close the connection.
func (f *flight) solo() bool {
	return f.Suspect || (f.Exchange == "" && message.IsDirectReply(f.RoutingKey))
}

// apart reports whether its destination must have the link to itself. A large
// message, or its probe, would keep back the others' confirms as a stall does.
func (f *flight) apart() bool { return f.Apart || f.Size() > 2*slowestTransfer }

// route is a destination that has claims. The window bounds their number.
type route struct {
	message.Destination
	queue    []*flight // not yet given to a worker
	inFlight int
	post     *post // set while any is in flight
	listed   bool  // in Relay.waiting
}

// post is the dispatcher's view of one worker and its link.
type post struct {
	link   *broker.Link
	bursts chan []*flight

	flights     []*flight // in the order given, from the oldest that has not landed
	unsent      int       // how many at the end the worker has not been handed
	unconfirmed int
	bytes       int
	exchange    string    // of every flight
	solo        bool      // the one flight wants no company
	reserved    *route    // set if it takes no other destination
	since       time.Time // when it last became busy or idle
	advancedAt  time.Time // when the oldest flight last changed

	stalled   bool
	dismissed bool
}

const (
	// postBytes bounds a link's unconfirmed bytes, but for one message.
	postBytes    = 8 << 20
	queuedBursts = 64
)

// open reports whether the post may be given messages.
func (p *post) open() bool { return !p.stalled && !p.dismissed && !p.link.Blocked() }

// takes reports whether f may join what is in flight.
func (p *post) takes(f *flight) bool {
	if p.unconfirmed == 0 {
		return true
	}
	fits := p.unconfirmed < broker.MaxUnconfirmed && p.bytes < postBytes
	mixes := p.reserved == f.route || (p.reserved == nil && !f.apart())
	return fits && mixes && p.exchange == f.Exchange && !p.solo && !f.solo()
}

// dismiss has the worker close its link and end.
func (p *post) dismiss() {
	if !p.dismissed {
		p.dismissed = true
		close(p.bursts)
	}
}

func (p *post) add(f *flight, now time.Time) {
	if p.unconfirmed == 0 {
		p.exchange, p.solo, p.since, p.advancedAt = f.Exchange, f.solo(), now, now
		if p.reserved = nil; f.apart() {
			p.reserved = f.route
		}
	}
	p.flights = append(p.flights, f)
	p.unsent++
	p.unconfirmed++
	p.bytes += f.Size()
}

// A small burst waits while the broker is busy with the last, since it handles
// one large burst for less than several small ones.
const (
	smallBurst      = 512
	smallBurstBytes = 512 << 10
	// busyTime ends that wait where the broker is not busy but stuck.
	busyTime = 10 * time.Millisecond
)

// flush hands the worker what was added, unless it is too far behind.
func (p *post) flush(now time.Time) {
	brokerBusy := p.unconfirmed > p.unsent && now.Sub(p.advancedAt) < busyTime
	if brokerBusy && p.unsent < smallBurst && p.bytes < smallBurstBytes {
		return
	}
	if p.unsent > 0 && !p.dismissed && len(p.bursts) < cap(p.bursts) {
		p.bursts <- slices.Clone(p.flights[len(p.flights)-p.unsent:])
		p.unsent = 0
	}
}

func (p *post) dropLanded(now time.Time) {
	oldest := slices.IndexFunc(p.flights, func(f *flight) bool { return !f.landed })
	switch {
	case oldest < 0:
		p.flights, p.since = slices.Delete(p.flights, 0, len(p.flights)), now
	case oldest > 0:
		p.flights, p.advancedAt = slices.Delete(p.flights, 0, oldest), now
	}
}
