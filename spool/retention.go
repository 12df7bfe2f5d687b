package spool

import "time"

// Retention says how long settled messages can be looked up.
type Retention struct {
	// Acked is the life of a receipt. The oldest go sooner if space runs short.
	Acked time.Duration
	// Idempotency is the life of a settled message's key, and is never cut short.
	Idempotency time.Duration
	// DeadLetters is the life of a dead letter. Zero keeps them.
	DeadLetters time.Duration
}

// keyLives reports whether a row's idempotency key still stands for it.
func (p Retention) keyLives(r *row, now millis) bool {
	return r.keyed() && (r.needsRecord() || r.restedAt().add(p.Idempotency) > now)
}

func (p Retention) deadLetterExpired(r *row, now millis) bool {
	return p.DeadLetters != 0 && r.at.add(p.DeadLetters) <= now
}

// expired reports whether a row is past retention. Reads ask this too, so that
// the answer does not depend on when the last sweep ran.
func (p Retention) expired(r *row, now millis) bool {
	switch {
	case !r.stage.final():
		return r.stage == forgotten
	case p.keyLives(r, now):
		return false
	case r.deadPosition == 0:
		return r.restedAt().add(p.Acked) <= now
	default:
		return p.deadLetterExpired(r, now)
	}
}

// sweepInterval spaces sweeps out, as each dirties pages that intake does not.
const sweepInterval = time.Second

// sweep forgets what is past retention, and receipts that crowd out messages.
func (t *txn) sweep() {
	keep := t.options.Retention
	clockWentBack := t.nextSweep > t.now.add(sweepInterval)
	if t.now >= t.nextSweep || clockWentBack {
		plainDone := t.forgetReceipts(receiptsIndex, keep.Acked, nil)
		keyedDone := t.forgetReceipts(keyedIndex, max(keep.Acked, keep.Idempotency), nil)
		if t.sweepDeadLetters() && plainDone && keyedDone {
			t.nextSweep = t.now.add(sweepInterval)
			t.space.survey()
			t.growth.sample(t.now, t.space.used-t.totals.receiptBytes, t.space.capacity)
		}
	}
	t.wakeAt(max(t.nextSweep, t.now))

	wanted := t.space.wanted()
	if wanted > 0 {
		t.forgetReceipts(keyedIndex, keep.Idempotency, &wanted)
		// Receipts keep a small share, or a backlog would cost callers the
		// statuses that they are polling for. Their pages may be mostly empty.
		if wanted = min(wanted, t.totals.receiptBytes-t.space.used/64); wanted > 0 {
			t.forgetReceipts(receiptsIndex, 0, &wanted)
		}
	}
	t.space.shortfall = min(t.space.shortfall, wanted)
}

// forgetReceipts forgets those of an index that are older than age, and no
// more than it takes to free the wanted bytes, if that is not nil.
func (t *txn) forgetReceipts(index bucket, age time.Duration, wanted *int64) (done bool) {
	return t.scan(index, nil, max(t.now.add(-age), 1), func(b *block) bool {
		if wanted != nil {
			if *wanted <= 0 {
				return false
			}
			if index == keyedIndex {
				*wanted -= b.usage.keyBytes
			} else {
				*wanted -= b.usage.receiptBytes
			}
		}
		t.change(b)
		for slot := range b.rows {
			if r := &b.rows[slot]; r.isReceipt() && r.keyed() == (index == keyedIndex) {
				t.forget(b.sequence(slot), r)
			}
		}
		return true
	})
}

func (t *txn) sweepDeadLetters() (done bool) {
	keep := t.options.Retention
	if keep.DeadLetters == 0 {
		return true
	}
	// Deleting under a cursor makes it skip keys, so they are collected first.
	var expired []uint64
	cursor := t.bucket(deadBucket).Cursor()
	for k, v := cursor.First(); k != nil && len(expired) < bulkStep; k, v = cursor.Next() {
		if !keep.deadLetterExpired(t.peek(lastPart(v)), t.now) {
			break
		}
		expired = append(expired, lastPart(v))
	}
	for _, sequence := range expired {
		r := t.edit(sequence)
		t.unbury(r)
		if t.retire(r); !keep.keyLives(r, t.now) {
			t.forget(sequence, r)
		}
		// It may have held an ordering key, whose next message is now due.
		t.wakeAt(t.now)
	}
	return len(expired) < bulkStep
}
