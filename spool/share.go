package spool

import (
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// shares holds the bytes of each named caller's pending messages and dead letters.
type shares map[string]int64

// ShareError refuses a batch that would take its caller over its share.
type ShareError struct {
	used, limit int64
}

func (e *ShareError) Error() string {
	return fmt.Sprintf("this caller's pending messages and dead letters take %s of the spool, and its share is %s",
		byteCount(e.used), byteCount(e.limit))
}

func (t *txn) charge(caller string, size int) {
	if caller == "" {
		return
	}
	t.charged = true
	if t.shares[caller] += int64(size); t.shares[caller] == 0 {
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
