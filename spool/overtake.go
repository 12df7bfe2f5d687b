package spool

import (
	"slices"
	"time"
)

// A backlog that is slow but not stuck, such as one spread over a million
// routing keys, would keep every later message waiting on the main line. So
// while the line lags, a message whose destination has nothing on it is claimed
// as it is accepted, beyond the window.
//
//  1. The line remembers only hashes, so a collision can deny a message its
//     pass, and never lets one overtake its own destination.
//  2. It knows nothing of what was queued before Open, and no message passes
//     until that has gone.

const (
	lineSlots = 1 << 18
	lagAfter  = 250 * time.Millisecond
	// overtakeClaims is how far claims may exceed the window.
	overtakeClaims = 1024
	// overtakeRuns keeps out the batches that make such a backlog.
	overtakeRuns = 16
)

// line holds the last sequence number queued under each hash.
type line struct {
	byExchange, byDestination []uint64
	knownFrom                 uint64
}

func newLine(nextSequence uint64) line {
	return line{make([]uint64, lineSlots), make([]uint64, lineSlots), nextSequence}
}

func (ln *line) slots(l lane) (exchange, destination *uint64) {
	return &ln.byExchange[l.exchange%lineSlots], &ln.byDestination[(l.exchange^l.routingKey>>1)%lineSlots]
}

func (ln *line) note(sequence uint64, l lane) {
	exchange, destination := ln.slots(l)
	*exchange, *destination = max(*exchange, sequence), max(*destination, sequence)
}

// clearFor reports whether a destination has nothing queued from front on.
func (ln *line) clearFor(l lane, front uint64) bool {
	exchange, destination := ln.slots(l)
	return min(*exchange, *destination) < front
}

// overtakeFrom returns the first sequence number that may still be queued, or
// zero if none of the batch is to overtake.
func (t *txn) overtakeFrom(batch *Batch) uint64 {
	oldest := t.synced.Load().oldestPending
	lagging := oldest != 0 && oldest.add(lagAfter) < t.now && t.outstanding > 0
	if !lagging || t.window == 0 || t.pace != nil || !t.mayClaim() || batch.runs() > overtakeRuns {
		return 0
	}
	if t.front == 0 {
		t.reindex()
		t.front = t.totals.nextSequence
		if k, _ := t.bucket(queuedIndex).Cursor().First(); k != nil {
			b := t.block(lastPart(k))
			t.front = b.sequence(slices.IndexFunc(b.rows, func(r row) bool { return r.stage == queued }))
		}
	}
	if t.front < t.line.knownFrom {
		return 0
	}
	return t.front
}

// join puts a new queued row on the main line, or past it.
func (t *txn) join(sequence uint64, r *row, front uint64) {
	l := laneOf(r.Destination)
	if !t.line.clearFor(l, front) || t.outstanding >= t.window+overtakeClaims {
		t.line.note(sequence, l)
	} else if !t.divert(r) {
		number, slot := locate(sequence)
		t.claim(sequence, r, (&addresser{block: t.block(number)}).of(slot))
		t.claims[len(t.claims)-1].Overtakes = true
	}
}

// runs counts the changes of destination in the batch.
func (b *Batch) runs() (count int) {
	for i := 1; i < len(b.items) && count <= overtakeRuns; i++ {
		if b.items[i].Destination != b.items[i-1].Destination {
			count++
		}
	}
	return count
}
