package spool

import "encoding/binary"

// The unsettled messages of one ordering key form a chain through their rows.
//
//  1. Only the head may be sent. The others are in the stage behind.
//  2. The next is freed by the commit that settles the head, so no crash can
//     send the head again after it.
//  3. The key table names the tail, and nothing else is in memory, so a blocked
//     key costs other keys nothing.
//  4. A dead letter that holds its key stays in the chain.

func tailKey(order uint64) (hash keyHash) {
	binary.BigEndian.PutUint64(hash[:], order)
	return hash
}

// link makes an ordered row the tail of its chain, unless it is in it.
func (t *txn) link(sequence uint64, r *row) {
	if r.terms.linked {
		return
	}
	tail := t.getKey(tailKey(r.terms.order))
	if tail != 0 {
		t.edit(tail).editTerms().next = sequence
	}
	r.terms.linked, r.terms.previous = true, tail
	t.setKey(tailKey(r.terms.order), sequence)
}

// enter makes a row pending, in the given stage if no other is ahead of it.
func (t *txn) enter(sequence uint64, r *row, free stage) {
	r.stage = free
	if r.ordered() {
		if t.link(sequence, r); r.terms.previous != 0 {
			r.stage = behind
		}
	}
}

// unlink takes a row out of its chain, if it is in one.
func (t *txn) unlink(r *row) {
	if r.terms == nil || !r.terms.linked {
		return
	}
	previous, next := r.terms.previous, r.terms.next
	r.terms.linked, r.terms.previous, r.terms.next = false, 0, 0
	if previous != 0 {
		t.edit(previous).editTerms().next = next
	}
	if next == 0 {
		t.setKey(tailKey(r.terms.order), previous)
		return
	}
	successor := t.edit(next)
	if successor.editTerms().previous = previous; previous == 0 && successor.stage == behind {
		successor.stage = queued
		t.dispatchedAt = 0 // it has no others to wait for
	}
}
