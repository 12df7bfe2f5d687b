package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
)

// guard turns bbolt's panics and memory faults on a bad page into ErrDamaged.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

// viewFile reads a file that is not in use, without changing a byte of it.
func viewFile(path string, read func(*bolt.Tx) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	db, err := openBolt(path, &bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	return errors.Join(guard(func() error { return db.View(read) }), db.Close())
}

// inspect is viewFile, for a file that is a whole spool of this format.
func inspect(path string, read func(*bolt.Tx) error) error {
	return viewFile(path, func(tx *bolt.Tx) error {
		if err := checkExtent(tx); err != nil {
			return err
		}
		if err := checkFormat(tx); err != nil {
			return err
		}
		return read(tx)
	})
}

// checkExtent refuses a file that was cut short, or that has lost one of its
// two header pages. bbolt would fall back on the other header without a word,
// and if that is the older one, forget the last commit.
func checkExtent(tx *bolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w: it is cut short, at %d of %d bytes", ErrDamaged, info.Size(), tx.Size())
	}
	// After a page header come 56 bytes, then their FNV-1a hash. They lie in
	// one sector, so a power cut cannot tear them.
	const offset, size = 16, 56
	for page := range int64(2) {
		var header [size + 8]byte
		if _, err := file.ReadAt(header[:], page*pageSize+offset); err != nil {
			return err
		}
		hash := fnv.New64a()
		hash.Write(header[:size])
		if hash.Sum64() != binary.NativeEndian.Uint64(header[size:]) {
			return fmt.Errorf("%w: header page %d: %w", ErrDamaged, page, errChecksum)
		}
	}
	return nil
}

// startCheckTime bounds the check of a spool that was closed cleanly, so that
// start-up does not grow with the backlog. Damage further in stops the spool
// when it is reached.
const startCheckTime = 500 * time.Millisecond

// checkBeforeUse refuses a spool that is damaged or is another gateway's.
func checkBeforeUse(tx *bolt.Tx, options Options) error {
	totals, err := readTotals(tx)
	if err != nil {
		return err
	}
	owner, err := readIdentity(tx)
	if err != nil {
		return err
	}
	if want := options.Identity; owner != want && totals.pending+totals.dead > 0 && !options.Adopt {
		return fmt.Errorf("it holds messages of replica %q for vhost %q, but this is replica %q for vhost %q; "+
			"correct cluster.name or amqp.urls, or set spool.adopt to take the messages over",
			owner.Replica, owner.VHost, want.Replica, want.VHost)
	}
	// After a crash bbolt visits every page to find the free ones, on a
	// goroutine whose panic cannot be caught. So that walk is made here first.
	var deadline time.Time
	if totals.closedCleanly {
		deadline = time.Now().Add(startCheckTime)
	}
	return checkPages(tx, deadline)
}

// checkPages reads every bucket's pages, until the deadline if there is one.
func checkPages(tx *bolt.Tx, deadline time.Time) error {
	for name := range bucketCount {
		if err := checkBucket(name.in(tx), name, deadline); err != nil {
			return fmt.Errorf("bucket %q: %w", bucketNames[name], err)
		}
	}
	return nil
}

func checkBucket(b *bolt.Bucket, name bucket, deadline time.Time) error {
	var previous []byte
	cursor := b.Cursor()
	visited := 0
	for k, value := cursor.First(); k != nil; k, value = cursor.Next() {
		if bytes.Compare(previous, k) >= 0 {
			return fmt.Errorf("%w: keys are out of order", ErrDamaged)
		}
		previous = k
		switch name {
		case ledgerBucket:
			if _, err := openBlock(lastPart(k), value); err != nil {
				return err
			}
		case blobsBucket:
			if readBlob(b, lastPart(k)) == nil {
				return fmt.Errorf("%w: blob %d is unreadable", ErrDamaged, lastPart(k))
			}
		default:
		}
		if visited++; visited%64 == 0 && !deadline.IsZero() && time.Now().After(deadline) {
			break
		}
	}
	return nil
}
