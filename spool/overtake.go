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
//  3. Such claims have a budget of their own. Out of the window, a flood of new
//     routing keys would take every place that came free.

const (
	lineSlots = 1 << 18
	// The line lags once it is old, or so long that it soon may be.
	lagAfter = 250 * time.Millisecond
	longLine = 256
	// overtakeBudget bounds the weight of the claims beyond the window. A quarter
	// is kept for exchanges with nothing on the line.
	overtakeBudget = 1024
	// overtakeBit marks the tickets of those claims.
	overtakeBit Ticket = 1 << 63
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

// budgetFor is zero for a destination with something queued from front on.
func (ln *line) budgetFor(l lane, front uint64) int {
	switch exchange, destination := ln.slots(l); {
	case *exchange < front:
		return overtakeBudget
	case *destination < front:
		return overtakeBudget * 3 / 4
	default:
		return 0
	}
}

// overtakeWeight keeps such claims from being all the bytes that the relay sends.
func (r *row) overtakeWeight() int { return min(1+r.record.size/(16<<10), overtakeBudget/2) }

// overtakeFrom returns the first sequence number that may still be queued, or
// zero if none of the batch is to overtake.
func (t *txn) overtakeFrom(batch *Batch) uint64 {
	oldest := t.synced.Load().oldestPending
	ahead := t.outstanding + int(t.tally.accepted)
	lagging := ahead >= longLine || (ahead > 0 && oldest != 0 && oldest.add(lagAfter) < t.now)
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
	if max(t.overtaking-t.stranded, 0)+r.overtakeWeight() > t.line.budgetFor(l, front) {
		t.line.note(sequence, l)
	} else if !t.divert(r) {
		number, slot := locate(sequence)
		t.claim(Ticket(sequence)|overtakeBit, r, (&addresser{block: t.block(number)}).of(slot))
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
