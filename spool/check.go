package spool

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// Findings is what Check saw in a spool whose structure is sound.
type Findings struct {
	Identity             Identity
	Pending, DeadLetters int64
	// Corrupt lists the messages whose records fail their checksums.
	Corrupt []message.ID
}

// Check reads all of a spool that is not in use. It holds the pages, indexes,
// totals and records against the ledger.
func Check(dir string) (Findings, error) {
	var c checker
	err := inspect(filepath.Join(dir, fileName), c.run)
	return c.Findings, describe(dir, err)
}

type checker struct {
	Findings
	reader
	keys   [bucketCount]int // how many the ledger calls for in each bucket
	usage  usage
	shares shares
}

func (c *checker) run(tx *bolt.Tx) (err error) {
	if err := checkPages(tx, time.Time{}); err != nil {
		return err
	}
	for pageErr := range tx.Check() { // drained, so that its goroutine ends
		err = cmp.Or(err, fmt.Errorf("%w: %w", ErrDamaged, pageErr))
	}
	totals, totalsErr := readTotals(tx)
	charged, sharesErr := readShares(tx)
	_, pausesErr := readPauses(tx)
	_, keysErr := readKeyLog(tx)
	epochs, epochsErr := readEpochs(tx)
	identity, identityErr := readIdentity(tx)
	if err := errors.Join(err, totalsErr, sharesErr, pausesErr, keysErr, epochsErr, identityErr); err != nil {
		return err
	}
	c.Findings = Findings{Identity: identity, Pending: totals.pending, DeadLetters: totals.dead}
	c.reader, c.shares = reader{tx: tx, ledger: ledgerBucket.in(tx), epochs: epochs}, shares{}

	if err := c.ledger.ForEach(c.checkBlock); err != nil {
		return err
	}
	for name := range bucketCount {
		derived := name == blobsBucket || name >= deadBucket
		if count := countKeys(name.in(tx)); derived && count != c.keys[name] {
			return fmt.Errorf("%w: bucket %q has %d keys, and the ledger calls for %d", ErrDamaged, bucketNames[name], count, c.keys[name])
		}
	}
	maps.DeleteFunc(c.shares, func(caller string, size int64) bool { return caller == "" || size == 0 })
	if totals.usage != c.usage || !maps.Equal(charged, c.shares) {
		return fmt.Errorf("%w: the totals are %+v %v, and the ledger adds up to %+v %v", ErrDamaged, totals.usage, charged, c.usage, c.shares)
	}
	return nil
}

func (c *checker) checkBlock(k, value []byte) error {
	b, err := c.block(lastPart(k))
	if err != nil {
		return err
	}
	c.usage.replace(usage{}, usageOf(b, len(value)))
	expect := func(name bucket, k []byte) {
		c.keys[name]++
		if found, _ := name.in(c.tx).Cursor().Seek(k); !bytes.Equal(found, k) {
			err = fmt.Errorf("%w: bucket %q lacks key %x", ErrDamaged, bucketNames[name], k)
		}
	}
	for _, e := range indexEntries(nil, b) {
		expect(e.index, e.key(b.number))
	}
	blob := -1
	for slot := range b.rows {
		r := &b.rows[slot]
		if r.record.size != 0 && int(r.record.blob) != blob {
			blob = int(r.record.blob)
			expect(blobsBucket, key(b.sequence(blob)))
		}
		if r.deadPosition != 0 {
			expect(deadBucket, key(r.deadPosition))
		}
		c.shares[r.caller] += r.keyWeight()
		if !r.needsRecord() {
			continue
		}
		c.shares[r.caller] += r.bodyWeight()
		if _, err := c.message(slot, false); err != nil {
			c.Corrupt = append(c.Corrupt, c.epochs.idOf(b.sequence(slot), r))
		}
	}
	return err
}

func countKeys(b *bolt.Bucket) (count int) {
	cursor := b.Cursor()
	for k, _ := cursor.First(); k != nil; k, _ = cursor.Next() {
		count++
	}
	return count
}
