package spool

import "time"

// Retention says how long settled messages can be looked up.
type Retention struct {
	// Acked is the life of a receipt. The oldest go sooner if space runs short.
	Acked time.Duration
	// DeadLetters is the life of a dead letter. Zero keeps them.
	DeadLetters time.Duration
}

// expired reports whether a row is past retention. Reads ask this too, so that
// the answer does not depend on when the last sweep ran.
func (p Retention) expired(r *row, now millis) bool {
	switch {
	case !r.stage.final():
		return r.stage == forgotten
	case r.deadPosition == 0:
		return r.at.add(p.Acked) <= now
	default:
		return p.DeadLetters != 0 && r.at.add(p.DeadLetters) <= now
	}
}

// sweepInterval spaces sweeps out, as each dirties pages that intake does not.
const sweepInterval = time.Second

// sweep forgets what is past retention, and receipts that crowd out messages.
func (t *txn) sweep() {
	clockWentBack := t.nextSweep > t.now.add(sweepInterval)
	if t.now >= t.nextSweep || clockWentBack {
		receiptsDone, deadDone := t.sweepReceipts(), t.sweepDeadLetters()
		if receiptsDone && deadDone {
			t.nextSweep = t.now.add(sweepInterval)
		}
	}
	t.wakeAt(max(t.nextSweep, t.now))

	excess := t.space.excess(t.totals.receiptBytes)
	if excess > 0 {
		t.scan(receiptsIndex, nil, 0, func(b *block) bool {
			excess -= t.forgetReceipts(b)
			return excess > 0
		})
	}
	t.space.shortfall = min(t.space.shortfall, excess)
}

func (t *txn) sweepReceipts() (done bool) {
	until := max(t.now.add(-t.options.Retention.Acked), 1)
	return t.scan(receiptsIndex, nil, until, func(b *block) bool {
		t.forgetReceipts(b)
		return true
	})
}

// forgetReceipts returns about how many bytes it freed.
func (t *txn) forgetReceipts(b *block) int64 {
	t.change(b)
	for i := range b.rows {
		if r := &b.rows[i]; r.isReceipt() {
			r.forget()
		}
	}
	return b.usage.receiptBytes
}

// forget keeps only what the neighbours' offsets depend on.
func (r *row) forget() { *r = row{record: r.record} }

func (t *txn) sweepDeadLetters() (done bool) {
	if t.options.Retention.DeadLetters == 0 {
		return true
	}
	// Deleting under a cursor makes it skip keys, so they are collected first.
	var positions []uint64
	done = true
	cursor := t.bucket(deadBucket).Cursor()
	for k, v := cursor.First(); k != nil && t.err == nil; k, v = cursor.Next() {
		if len(positions) == scanBlocks*blockRows || len(t.changed) > cachedBlocks {
			done = false
			break
		}
		if !t.options.Retention.expired(t.peek(lastPart(v)), t.now) {
			break
		}
		t.edit(lastPart(v)).forget()
		positions = append(positions, lastPart(k))
	}
	for _, position := range positions {
		t.delete(deadBucket, key(position))
	}
	return done
}
