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

// shareUsed is what a caller is charged. Once bodies fill half of the spool, that
// takes in its part of their padding, which can be thrice their size.
func (t *txn) shareUsed(caller string) int64 {
	charged, u := t.shares[caller], &t.totals.usage
	stored := u.pendingBytes + u.deadBytes + u.keyBytes
	if stored == 0 || stored+u.paddingBytes < t.space.capacity/2 {
		return charged
	}
	return charged + int64(float64(charged)/float64(stored)*float64(u.paddingBytes))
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
