package spool

import (
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// txn is one write transaction. The first error sticks in err and stops the
// commit, so the transitions that it carries need no error paths of their own.
type txn struct {
	*writer
	tx      *bolt.Tx
	buckets [bucketCount]*bolt.Bucket
	now     millis
	err     error

	changed []*block
	front   uint64 // of the main line, once asked for
	wrote   bool
	blob    openBlob
	keyLog  []byte // changes to keys that are not in the log yet
	charged bool   // the callers' shares have changed

	// What happens once the commit is on disk.
	claims  []Claim
	settled []uint64
	tally   tally
	wake    millis // when there is next work that nobody will ask for
}

func (t *txn) check(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *txn) bucket(name bucket) *bolt.Bucket {
	if t.buckets[name] == nil {
		t.buckets[name] = name.in(t.tx)
		// Where keys ascend, bbolt's half-full pages would only double the file.
		if name != keysBucket {
			t.buckets[name].FillPercent = 1
		}
	}
	return t.buckets[name]
}

func (t *txn) put(name bucket, key, value []byte) {
	t.wrote = true
	t.check(t.bucket(name).Put(key, value))
}

func (t *txn) delete(name bucket, key []byte) {
	t.wrote = true
	t.check(t.bucket(name).Delete(key))
}

func (t *txn) wakeAt(when millis) { t.wake = earliest(t.wake, when) }

// block returns a block of the ledger, which is empty if it is not stored.
func (t *txn) block(number uint64) *block {
	if b := t.cache[number]; b != nil {
		return b
	}
	b := t.newBlock(number)
	if value := t.bucket(ledgerBucket).Get(key(number)); value != nil {
		var err error
		b.rows, err = decodeRows(b.rows, number, value)
		t.check(err)
		b.entries = indexEntries(b.entries, b)
		b.usage = usageOf(b, len(value))
	}
	t.cache[number] = b
	return b
}

// change must be called on a block whose rows change.
func (t *txn) change(b *block) {
	if !b.unsaved {
		t.changed = append(t.changed, b)
	}
	b.unsaved, b.unindexed = true, true
}

// peek returns a message's row, to be read. It is forgotten if it is not there.
func (t *txn) peek(sequence uint64) *row {
	number, slot := locate(sequence)
	if b := t.block(number); slot < len(b.rows) {
		return &b.rows[slot]
	}
	return &row{}
}

// edit returns a stored message's row, to be changed.
func (t *txn) edit(sequence uint64) *row {
	number, slot := locate(sequence)
	b := t.block(number)
	if slot >= len(b.rows) {
		t.check(fmt.Errorf("%w: ledger block %d is missing", ErrDamaged, number))
		return &row{}
	}
	t.change(b)
	return &b.rows[slot]
}

// save writes the changed blocks to the transaction.
func (t *txn) save() {
	t.closeBlob()
	t.logKeys()
	t.reindex()
	for _, b := range t.changed {
		for sequence, rows := range b.blobs {
			t.shrinkBlob(sequence, rows)
		}
		var value []byte
		if len(b.rows) == blockRows && allForgotten(b) {
			t.delete(ledgerBucket, key(b.number))
		} else {
			value = t.arena.keep(appendBlock(t.arena.spare(), b))
			t.put(ledgerBucket, key(b.number), value)
		}
		after := usageOf(b, len(value))
		t.totals.replace(b.usage, after)
		b.usage, b.unsaved = after, false
	}
	t.changed = t.changed[:0]
}

// trim bounds the memory that decoded blocks take. No row or block may be held
// across a call.
func (t *txn) trim() {
	if len(t.cache) > cachedBlocks {
		t.save()
		t.emptyCache()
	}
}

func allForgotten(b *block) bool {
	for i := range b.rows {
		if b.rows[i].stage != forgotten {
			return false
		}
	}
	return true
}
