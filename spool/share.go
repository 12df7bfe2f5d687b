package spool

import (
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// shares holds the bytes of each named caller's pending messages, dead letters
// and idempotency keys.
type shares map[string]int64

// ShareError refuses a batch that would take its caller over its share.
type ShareError struct {
	used, limit int64
}

func (e *ShareError) Error() string {
	return fmt.Sprintf("this caller's pending messages, dead letters and idempotency keys take %s of the spool, and its share is %s",
		byteCount(e.used), byteCount(e.limit))
}

// bodyWeight is about the space that a row takes until it is a receipt.
func (r *row) bodyWeight() int64 {
	const rowBytes = 16
	return int64(rowBytes + r.record.size + len(r.Exchange) + len(r.RoutingKey))
}

// keyWeight is about the space that its idempotency key takes until it is forgotten.
func (r *row) keyWeight() int64 {
	if !r.keyed() {
		return 0
	}
	const tableBytes = 64
	return int64(tableBytes + len(r.terms.idempotencyKey) + len(r.terms.partition))
}

// shareOf returns what a batch's caller has stored, and its limit or zero. Half
// of the spool takes in padding, which can be thrice the size of the bodies.
func (t *txn) shareOf(batch *Batch) (used, limit int64) {
	used, u := t.shares[batch.Owner.Caller], &t.totals.usage
	if !batch.Half {
		return used, batch.Share
	}
	if stored := u.pendingBytes + u.deadBytes + u.keyBytes; stored > 0 {
		used += int64(float64(u.paddingBytes) * min(float64(used)/float64(stored), 1))
	}
	return used, max(t.space.capacity, 0) / 2
}

func (t *txn) charge(caller string, size int64) {
	if caller == "" || size == 0 {
		return
	}
	t.charged = true
	if t.shares[caller] += size; t.shares[caller] == 0 {
		delete(t.shares, caller)
	}
}

func (s shares) encode() (buf []byte) {
	for caller, size := range s {
		buf = appendInt(appendString(buf, caller), size)
	}
	return seal(buf, 0)
}

func readShares(tx *bolt.Tx) (shares, error) {
	s := shares{}
	return s, readMeta(tx, sharesKey, func(d *decoder) {
		for len(d.data) > 0 {
			caller := d.string()
			s[caller] = d.int()
		}
	})
}
