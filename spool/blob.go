package spool

import (
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// A blob is the records that one commit adds to one block, end to end. Each
// blob is a bucket of its own, because bbolt rewrites a whole leaf to change
// one key in it: as plain values, bodies were written four times over.

// blobBytes is the size at which a blob takes no more records. It keeps down
// the runs of free pages that bbolt must find, and the cost of compacting one.
const blobBytes = 128 << 10

// openBlob is the blob that a transaction is filling.
type openBlob struct {
	sequence uint64
	records  []byte
}

// store adds a record to the open blob, and returns the slot that names it.
func (t *txn) store(sequence uint64, record []byte) uint8 {
	if sequence%blockRows == 0 || len(t.blob.records)+len(record) > blobBytes {
		t.closeBlob()
	}
	switch {
	case len(record) > blobBytes:
		t.putBlob(sequence, record)
		return uint8(sequence % blockRows)
	case t.blob.records == nil:
		t.blob = openBlob{sequence, t.arena.spare()}
	}
	t.blob.records = append(t.blob.records, record...)
	return uint8(t.blob.sequence % blockRows)
}

func (t *txn) closeBlob() {
	if t.blob.records != nil {
		t.putBlob(t.blob.sequence, t.arena.keep(t.blob.records))
		t.blob = openBlob{}
	}
}

func (t *txn) putBlob(sequence uint64, records []byte) {
	blob, err := t.bucket(blobsBucket).CreateBucketIfNotExists(key(sequence))
	if err == nil {
		err = blob.Put(recordsKey, records)
	}
	t.check(err)
}

// readBlob returns nil for a blob that is not there.
func readBlob(blobs *bolt.Bucket, sequence uint64) []byte {
	if blob := blobs.Bucket(key(sequence)); blob != nil {
		return blob.Get(recordsKey)
	}
	return nil
}

// blobs yields the sequence number that names each of a block's blobs, and its rows.
func (b *block) blobs(yield func(uint64, []row) bool) {
	for start := 0; start < len(b.rows); {
		if b.rows[start].record.size == 0 {
			start++
			continue
		}
		blob, end := b.rows[start].record.blob, start+1
		for end < len(b.rows) && (b.rows[end].record.size == 0 || b.rows[end].record.blob == blob) {
			end++
		}
		if !yield(b.sequence(int(blob)), b.rows[start:end]) {
			return
		}
		start = end
	}
}

// padding is what a blob leaves unused of its last page.
func padding(rows []row) int64 {
	const pageHeader = 33 // with the one key
	size := pageHeader
	for i := range rows {
		size += rows[i].record.size
	}
	if size <= pageSize/4 { // bbolt keeps it inside its parent
		return 0
	}
	return int64(pageSize - 1 - (size-1)%pageSize)
}

// shrinkBlob deletes a blob that no row needs, and rewrites one that is half
// waste, so that a dead letter does not pin its neighbours' bodies.
func (t *txn) shrinkBlob(sequence uint64, rows []row) {
	var size, needed int
	for i := range rows {
		r := &rows[i]
		if r.stage == queued || r.stage == replayed || r.stage == claimed {
			return // a claim holds its offset, and the others are about to go
		}
		size += r.record.size
		if r.needsRecord() {
			needed += r.record.size
		}
	}
	switch {
	case needed == 0:
		if err := t.bucket(blobsBucket).DeleteBucket(key(sequence)); err != nil {
			t.check(fmt.Errorf("%w: blob %d: %w", ErrDamaged, sequence, err))
		}
	case needed <= size/2:
		old := readBlob(t.bucket(blobsBucket), sequence)
		if len(old) != size {
			return // its messages fail their checksums when they are read
		}
		kept := t.arena.spare()
		for i := range rows {
			n := rows[i].record.size
			if rows[i].needsRecord() {
				kept = append(kept, old[:n]...)
			}
			old = old[n:]
		}
		t.putBlob(sequence, t.arena.keep(kept))
	default:
		return
	}
	for i := range rows {
		if !rows[i].needsRecord() {
			rows[i].record = extent{}
		}
	}
}

// address is where a record lies, and how to tell that it is whole.
type address struct {
	blob         uint64
	offset, size int
	checksum     uint32
}

// addresser works out the addresses of a block's records, in rising slots.
type addresser struct {
	block        *block
	slot, offset int
	blob         uint8
}

func (a *addresser) of(slot int) address {
	var e extent
	for ; a.slot <= slot; a.slot++ {
		if e = a.block.rows[a.slot].record; e.size != 0 && e.blob != a.blob {
			a.blob, a.offset = e.blob, 0
		}
		a.offset += e.size
	}
	return address{a.block.sequence(int(a.blob)), a.offset - e.size, e.size, e.checksum}
}

// in returns the record from its blob, or an error if it is not whole.
func (a address) in(blob []byte) ([]byte, error) {
	if a.offset+a.size > len(blob) {
		return nil, errMalformed
	}
	record := blob[a.offset:][:a.size]
	if checksum(record) != a.checksum {
		return nil, errChecksum
	}
	return record, nil
}
