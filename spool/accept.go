package spool

import (
	"errors"
	"fmt"

	"spoolgate/internal/message"
)

// ErrDraining refuses new messages while the spool is being emptied.
var ErrDraining = errors.New("the gateway is draining, and takes no new messages")

// ConflictError refuses a batch that reuses idempotency keys for other messages.
type ConflictError struct {
	Conflicts []Conflict
}

// Conflict is one such message.
type Conflict struct {
	Index int
	// FirstID has the key, unless it is zero and the batch's FirstIndex does.
	FirstID    message.ID
	FirstIndex int
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%d idempotency keys were first used with another destination or body", len(e.Conflicts))
}

// Accept stores a batch, and returns nil only once it is synced to disk. If
// the spool has stopped, the batch may have been stored. After any other error
// nothing was.
//
// There is no context, because a commit that has begun cannot be called off.
func (s *Spool) Accept(b *Batch) error {
	if b.Refusal != nil && b.keyed < len(b.items) {
		return b.Refusal
	}
	select {
	case s.batches <- b:
	case <-s.done:
		return s.err
	}
	select {
	case err := <-b.done:
		return err
	case <-s.done:
		b.done = make(chan error, 1) // the old one may hold an answer
		return s.err
	}
}

func (t *txn) accept(batch *Batch) {
	if batch.refusal = t.findRepeats(batch); batch.refusal != nil {
		return
	}
	if batch.refusal = t.admit(batch); batch.refusal != nil {
		return
	}
	front := t.overtakeFrom(batch)
	t.storeNew(batch, func(sequence uint64, r *row, it *item) {
		r.acceptedAt = t.now
		if r.terms != nil && r.terms.dueAt <= t.now {
			r.terms.dueAt = 0
		}
		t.schedule(sequence, r, front)
		if r.keyed() {
			t.setKey(it.key, sequence)
		}
	})
}

// schedule makes a new row pending. See overtakeFrom for front.
func (t *txn) schedule(sequence uint64, r *row, front uint64) {
	if t.enter(sequence, r, queued); r.stage == queued && r.dueAt() > t.now {
		r.stage, r.at = scheduled, r.dueAt()
	} else if r.stage == queued {
		t.join(sequence, r, front)
	}
}

// findRepeats marks the items whose idempotency keys are in use. It is the
// writer's job because only the writer sees what this commit has accepted.
func (t *txn) findRepeats(batch *Batch) error {
	if batch.keyed == 0 {
		return nil
	}
	var conflicts []Conflict
	firsts := make(map[keyHash]int)
	for i := range batch.items {
		it := &batch.items[i]
		if !it.keyed() {
			continue
		}
		if sequence, r := t.findKey(it.key); r != nil {
			it.Receipt = Receipt{t.epochs.idOf(sequence, r), r.stage.state(), true}
			if r.terms.digest != it.terms.digest {
				conflicts = append(conflicts, Conflict{Index: i, FirstID: it.ID})
			}
			t.trim()
		} else if first, ok := firsts[it.key]; ok {
			it.Duplicate, it.sameAs = true, first+1
			if batch.items[first].terms.digest != it.terms.digest {
				conflicts = append(conflicts, Conflict{Index: i, FirstIndex: first})
			}
		} else if batch.keyed > 1 {
			firsts[it.key] = i
		}
	}
	if conflicts != nil {
		return &ConflictError{conflicts}
	}
	return nil
}

// findKey returns the row that an idempotency key names, or nil.
func (t *txn) findKey(hash keyHash) (uint64, *row) {
	sequence := t.getKey(hash)
	if sequence == 0 {
		return 0, nil
	}
	if r := t.peek(sequence); t.options.Retention.keyLives(r, t.now) {
		return sequence, r
	}
	return 0, nil
}

// admit refuses only a batch with something new in it, so that a caller can
// always find out whether an earlier try got through.
func (t *txn) admit(batch *Batch) error {
	size := batch.newBytes()
	switch used, share := t.shareOf(batch); {
	case size == 0:
		return nil
	case batch.Refusal != nil:
		return batch.Refusal
	case t.draining:
		return ErrDraining
	case share != 0 && used+size > share:
		return &ShareError{used: used, limit: share}
	default:
		return t.space.admit(size, t.totals.usage)
	}
}

// storeNew gives each item that is not a repeat a row, for place to finish.
func (t *txn) storeNew(batch *Batch, place func(sequence uint64, r *row, it *item)) {
	var b *block
	records := batch.records
	for i := range batch.items {
		it := &batch.items[i]
		record := records[:it.record.size]
		records = records[len(record):]
		if it.sameAs != 0 {
			it.ID, it.State = batch.items[it.sameAs-1].ID, message.Pending
		}
		if it.Duplicate {
			continue
		}

		sequence := t.totals.nextSequence
		t.totals.nextSequence++
		number, slot := locate(sequence)
		if b == nil || slot == 0 {
			t.trim()
			b = t.block(number)
			t.change(b)
		}
		b.rows = append(b.rows, it.row)
		r := &b.rows[slot]
		r.record.blob = t.store(sequence, record)
		place(sequence, r, it)
		t.charge(r.caller, r.bodyWeight()+r.keyWeight())
		it.ID, it.State = t.epochs.idOf(sequence, r), message.Pending
		t.tally.accepted++
		batch.stored++
	}
}
