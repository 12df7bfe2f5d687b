package spool

import (
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// FormatVersion is the version of the file that this build reads and writes.
const FormatVersion = 1

const fileName = "spool.db"

// bucket names one of the file's top-level buckets. Numbers in keys are
// big-endian uint64s, and times are Unix milliseconds.
type bucket uint8

const (
	metaBucket   bucket = iota // the format version, identity, totals, pauses and shares
	epochsBucket               // first sequence number → the epoch of the IDs from there on
	ledgerBucket               // block number → rows
	blobsBucket                // first sequence number → a bucket whose one value is records
	keysBucket                 // hash of a key → sequence number; see keyTable
	keyLogBucket               // position → changes to keys that are not merged yet
	deadBucket                 // position, in the order settled → sequence number

	// The indexes list the blocks that have rows of some kind. They hold keys
	// only, and all follow from the ledger; see indexEntries.
	queuedIndex    // block
	parkedIndex    // lane's exchange, lane's routing key, block
	scheduledIndex // earliest time due, block
	replayedIndex  // block
	claimedIndex   // block
	pendingIndex   // block
	deadIndex      // block
	expiringIndex  // earliest end of a ttl, block
	waitingIndex   // earliest time since which a row is pending, block
	receiptsIndex  // latest time settled, block
	keyedIndex     // the same, for receipts with idempotency keys

	bucketCount
)

var bucketNames = [bucketCount][]byte{
	metaBucket:     []byte("meta"),
	epochsBucket:   []byte("epochs"),
	ledgerBucket:   []byte("ledger"),
	blobsBucket:    []byte("blobs"),
	deadBucket:     []byte("dead"),
	keysBucket:     []byte("keys"),
	keyLogBucket:   []byte("keylog"),
	replayedIndex:  []byte("replayed"),
	pendingIndex:   []byte("pending"),
	deadIndex:      []byte("deadblocks"),
	expiringIndex:  []byte("expiring"),
	keyedIndex:     []byte("keyed"),
	queuedIndex:    []byte("queued"),
	parkedIndex:    []byte("parked"),
	scheduledIndex: []byte("scheduled"),
	claimedIndex:   []byte("claimed"),
	waitingIndex:   []byte("waiting"),
	receiptsIndex:  []byte("receipts"),
}

func (b bucket) in(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket(bucketNames[b]) }

var (
	versionKey  = []byte("version")
	identityKey = []byte("identity")
	totalsKey   = []byte("totals")
	pausesKey   = []byte("pauses")
	sharesKey   = []byte("shares")
	backupKey   = []byte("backup") // present in a copy that has not been started
	recordsKey  = []byte("r")      // inside each blob's bucket
)

// Identity says whose messages a spool holds.
type Identity struct {
	Replica string
	VHost   string
}

func (id Identity) encode() []byte {
	return seal(appendString(appendString(nil, id.Replica), id.VHost), 0)
}

// totals change in the same transaction as the rows that they count.
type totals struct {
	nextSequence     uint64
	lastDeadPosition uint64
	usage
	// lastKeyRested is when a message with an idempotency key last became a receipt.
	lastKeyRested millis
	// keyOwners is the Options.KeyOwners under which the live keys were placed.
	keyOwners string
	// closedCleanly says that this commit also wrote bbolt's list of free pages.
	closedCleanly bool
}

func (t totals) encode() []byte {
	buf := appendUint(appendUint(make([]byte, 0, 64), t.nextSequence), t.lastDeadPosition)
	for _, n := range t.counters() {
		buf = appendInt(buf, *n)
	}
	buf = appendString(appendInt(buf, int64(t.lastKeyRested)), t.keyOwners)
	return seal(appendBool(buf, t.closedCleanly), 0)
}

func readTotals(tx *bolt.Tx) (t totals, err error) {
	err = readMeta(tx, totalsKey, func(d *decoder) {
		t.nextSequence, t.lastDeadPosition = d.uint(), d.uint()
		for _, n := range t.counters() {
			*n = d.int()
		}
		t.lastKeyRested, t.keyOwners, t.closedCleanly = millis(d.int()), d.string(), d.bool()
	})
	return t, err
}

func readIdentity(tx *bolt.Tx) (id Identity, err error) {
	err = readMeta(tx, identityKey, func(d *decoder) { id = Identity{d.string(), d.string()} })
	return id, err
}

func readMeta(tx *bolt.Tx, name []byte, decode func(*decoder)) error {
	data, err := unseal(metaBucket.in(tx).Get(name))
	if err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, name, err)
	}
	d := decoder{data: data}
	decode(&d)
	return d.err
}

// format lays out an empty spool.
func format(tx *bolt.Tx, id Identity) error {
	for _, name := range bucketNames {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	meta := metaBucket.in(tx)
	return errors.Join(
		meta.Put(versionKey, seal(appendUint(nil, FormatVersion), 0)),
		meta.Put(identityKey, id.encode()),
		meta.Put(totalsKey, totals{nextSequence: firstSequence}.encode()),
		meta.Put(pausesKey, pauses{}.encode()),
		meta.Put(sharesKey, shares{}.encode()),
	)
}

// checkFormat refuses a file that this build did not or could not write.
func checkFormat(tx *bolt.Tx) error {
	if metaBucket.in(tx) == nil {
		return fmt.Errorf("%w: it has no format version", ErrDamaged)
	}
	var version uint64
	if err := readMeta(tx, versionKey, func(d *decoder) { version = d.uint() }); err != nil {
		return err
	}
	if version != FormatVersion {
		return fmt.Errorf("it has format version %d, and this gateway reads version %d: run the release that wrote it, or a later one",
			version, FormatVersion)
	}
	for _, name := range bucketNames {
		if tx.Bucket(name) == nil {
			return fmt.Errorf("%w: bucket %q is missing", ErrDamaged, name)
		}
	}
	return nil
}
