package spool

import (
	"cmp"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// Messages go out in the order accepted, on the main line. When the relay or
// an operator holds a destination or a whole exchange, its messages are parked in a lane
// as the main line reaches them, and the rest pass by.
//
//  1. While a lane has rows, later messages for it are parked too, held or
//     not. That keeps each destination in order.
//  2. Rows move from an exchange's lane to a destination's, never back, so a
//     destination's lane holds its oldest messages.
//  3. Only a hold makes a lane, so they are few enough to keep in memory.
//  4. Replayed rows have lanes of their own. Being older, they would otherwise
//     all go ahead of their destination's live traffic.
//
// The simpler design, a queue for every destination, makes each commit touch a
// page for each of them, and routing keys can number millions.

// Scope is a destination, or every destination of an exchange.
type Scope struct {
	message.Destination
	WholeExchange bool
}

// lane is a Scope, hashed. An exchange's lane has a zero routingKey.
type lane struct{ exchange, routingKey uint64 }

// replaysBit is set in the exchange of a lane for replayed rows.
const replaysBit = 1 << 63

func laneOf(d message.Destination) lane {
	return lane{xxhash.Sum64String(d.Exchange) &^ replaysBit, xxhash.Sum64String(d.RoutingKey) | 1}
}

// replayMark returns replaysBit for a replayed row, at any stage of its way.
func (r *row) replayMark() uint64 {
	return r.lane.exchange&replaysBit | bit(r.stage == replayed, replaysBit)
}

// ownLane is where a row waits if its destination is held.
func (r *row) ownLane() lane {
	own := laneOf(r.Destination)
	own.exchange |= r.replayMark()
	return own
}

func (l lane) wholeExchange() lane { return lane{exchange: l.exchange} }

func (s Scope) lane() lane {
	if s.WholeExchange {
		return laneOf(s.Destination).wholeExchange()
	}
	return laneOf(s.Destination)
}

type laneSet map[lane]bool

// readLanes finds the lanes that have rows, without reading each to its end.
func readLanes(tx *bolt.Tx) laneSet {
	lanes := laneSet{}
	cursor := parkedIndex.in(tx).Cursor()
	for k, _ := cursor.First(); k != nil; {
		l := lane{keyPart(k, 0), keyPart(k, 1)}
		lanes[l] = true
		k, _ = cursor.Seek(key(l.exchange, l.routingKey, ^uint64(0)))
	}
	return lanes
}

// holds is what the relay holds, and why. It is never changed, only replaced.
type holds map[lane]message.Reason

func (hs holds) reason(d message.Destination) message.Reason {
	if len(hs) == 0 {
		return message.Reason{}
	}
	own := laneOf(d)
	return cmp.Or(hs[own], hs[own.wholeExchange()])
}

func (w *writer) isHeld(l lane) bool {
	l.exchange &^= replaysBit
	_, held := w.held[l]
	return held || w.pauses.lanes[l]
}

// divert parks a row that may not go out yet, and reports whether it did.
func (t *txn) divert(r *row) bool {
	if len(t.lanes) == 0 && len(t.held) == 0 && len(t.pauses.lanes) == 0 {
		return false
	}
	own := r.ownLane()
	for _, l := range [...]lane{own.wholeExchange(), own} {
		leaving := r.stage == parked && (r.lane == l || r.lane == own)
		if !leaving && (t.isHeld(l) || t.lanes[l]) {
			r.stage, r.lane, t.lanes[l] = parked, l, true
			return true
		}
	}
	return false
}

// putBack returns a claimed row to the front of its destination's messages.
func (t *txn) putBack(r *row) {
	own := r.ownLane()
	if r.stage = queued; r.replayMark() != 0 {
		r.stage = replayed
	}
	for _, l := range [...]lane{own, own.wholeExchange()} {
		if t.lanes[l] {
			r.stage, r.lane = parked, l
			return
		}
	}
}
