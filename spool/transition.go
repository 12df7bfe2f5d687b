package spool

import "spoolgate/internal/message"

// finish moves a pending message to a final stage.
func (t *txn) finish(sequence uint64, r *row, final stage, reason message.Reason) {
	r.stage, r.reason, r.at, r.lane = final, reason, max(t.now, r.acceptedAt), lane{}
	if final == acked {
		t.retire(r)
	} else {
		t.bury(sequence, r)
	}
	t.settled = append(t.settled, sequence)
	t.tally.settled(final, reason.Code)
}

// bury makes a settled row a dead letter.
func (t *txn) bury(sequence uint64, r *row) {
	t.totals.lastDeadPosition++
	r.deadPosition = t.totals.lastDeadPosition
	t.put(deadBucket, key(r.deadPosition), key(sequence))
	if r.ordered() && !r.terms.holdOnFailure {
		t.unlink(r)
	}
}

// unbury is the first step of whatever ends a dead letter.
func (t *txn) unbury(r *row) {
	t.delete(deadBucket, key(r.deadPosition))
	r.deadPosition = 0
}

// retire makes a settled row a receipt.
func (t *txn) retire(r *row) {
	t.unlink(r)
	if r.shedTerms(); r.keyed() {
		t.totals.lastKeyRested = max(t.totals.lastKeyRested, r.restedAt())
	}
	t.charge(r.caller, -r.bodyWeight())
}

// discard drops a dead letter's body, and keeps its status.
func (t *txn) discard(r *row) {
	t.unbury(r)
	r.editTerms().discardedAt = t.now
	t.retire(r)
}

// replay makes a dead letter pending again, with fresh attempts and ttl.
func (t *txn) replay(sequence uint64, r *row, to message.Destination) {
	t.unbury(r)
	before := r.bodyWeight()
	r.Destination, r.progress, r.at, r.reason = to, progress{duplicated: r.duplicated}, 0, message.Reason{}
	t.charge(r.caller, r.bodyWeight()-before)
	terms := r.editTerms()
	terms.dueAt, terms.noRetryFor = t.now, 0
	t.enter(sequence, r, replayed)
}

// freeKey takes a receipt's idempotency key away, if it has one.
func (t *txn) freeKey(sequence uint64, r *row) {
	if !r.keyed() {
		return
	}
	// Past its retention, the key may have been given to a later message.
	if hash := r.keyHash(); t.getKey(hash) == sequence {
		t.setKey(hash, 0)
	}
	t.charge(r.caller, -r.keyWeight())
	r.terms.idempotencyKey, r.terms.partition, r.terms.digest = "", "", 0
}

// forget drops a receipt, but for what its neighbours' offsets depend on.
func (t *txn) forget(sequence uint64, r *row) {
	t.freeKey(sequence, r)
	if r.imported() {
		t.setKey(hashImport(r.terms.importedID), 0)
	}
	*r = row{record: r.record}
}

// expire fails the messages whose ttl has run out in the spool.
func (t *txn) expire() {
	t.scan(expiringIndex, nil, t.now, func(b *block) bool {
		t.change(b)
		for slot := range b.rows {
			r := &b.rows[slot]
			if deadline := r.deadline(); r.stage.pending() && r.stage != claimed && deadline != 0 && deadline <= t.now {
				t.finish(b.sequence(slot), r, failed, message.Reason{Code: message.Expired})
			}
		}
		return true
	})
}
