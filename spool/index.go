package spool

import (
	"bytes"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// The ledger is the one source of truth. Every queue is an index of the blocks
// that have rows in some stage, worked out from the rows whenever a block
// changes. So:
//
//  1. A transition is an assignment to a row. No queue can disagree with it.
//  2. A backlog costs one key for each block, and no heap.
//  3. A row that is put back keeps its place, ahead of later messages.
//
// The simpler design, a key for each message in each queue, spends most of a
// commit on B-tree inserts and deletes.

// indexEntry is a block's key in one index, less the block's number.
type indexEntry struct {
	index bucket
	time  millis
	lane  lane
}

func (e indexEntry) key(number uint64) []byte {
	switch e.index {
	case queuedIndex, replayedIndex, claimedIndex, pendingIndex, deadIndex:
		return key(number)
	case parkedIndex:
		return key(e.lane.exchange, e.lane.routingKey, number)
	default:
		return key(uint64(e.time), number)
	}
}

// earliest returns the earlier of two times, of which zero is none.
func earliest(a, b millis) millis {
	if a == 0 || (b != 0 && b < a) {
		return b
	}
	return a
}

// summary is what the indexes need to know of a block's rows.
type summary struct {
	stages                 uint16 // a bit for each that occurs
	anyDead                bool
	due, waiting, expiring millis
	receipts, keyed        millis
}

func (s *summary) has(st stage) bool { return s.stages&(1<<st) != 0 }

func (s *summary) add(r *row) {
	s.stages |= 1 << r.stage
	switch {
	case r.stage.pending():
		s.waiting = earliest(s.waiting, r.dueAt())
		if r.stage == scheduled {
			s.due = earliest(s.due, r.at)
		}
		if r.stage != claimed {
			s.expiring = earliest(s.expiring, r.deadline())
		}
	case r.deadPosition != 0:
		s.anyDead = true
	case r.keyed():
		s.keyed = max(s.keyed, r.restedAt())
	case r.stage.final():
		s.receipts = max(s.receipts, r.restedAt())
	}
}

// indexEntries appends the entries that a block's rows call for.
func indexEntries(entries []indexEntry, b *block) []indexEntry {
	var s summary
	for i := range b.rows {
		r := &b.rows[i]
		s.add(r)
		if r.stage == parked {
			if e := (indexEntry{index: parkedIndex, lane: r.lane}); !slices.Contains(entries, e) {
				entries = append(entries, e)
			}
		}
	}

	add := func(wanted bool, index bucket, time millis) {
		if wanted {
			entries = append(entries, indexEntry{index: index, time: time})
		}
	}
	add(s.has(queued), queuedIndex, 0)
	add(s.has(replayed), replayedIndex, 0)
	add(s.has(claimed), claimedIndex, 0)
	add(s.waiting != 0, pendingIndex, 0)
	add(s.anyDead, deadIndex, 0)
	add(s.due != 0, scheduledIndex, s.due)
	add(s.waiting != 0, waitingIndex, s.waiting)
	add(s.expiring != 0, expiringIndex, s.expiring)
	// A block that is still busy would move in these large indexes at each commit.
	atRest := len(b.rows) == blockRows && !s.has(queued) && !s.has(claimed)
	add(s.receipts != 0 && atRest, receiptsIndex, s.receipts)
	add(s.keyed != 0 && atRest, keyedIndex, s.keyed)
	return entries
}

// reindex brings the indexes up to date with the rows.
func (t *txn) reindex() {
	var scratch [8]indexEntry
	for _, b := range t.changed {
		if !b.unindexed {
			continue
		}
		entries := indexEntries(scratch[:0], b)
		for _, e := range b.entries {
			if !slices.Contains(entries, e) {
				t.delete(e.index, e.key(b.number))
			}
		}
		for _, e := range entries {
			if !slices.Contains(b.entries, e) {
				t.put(e.index, e.key(b.number), nil)
			}
		}
		b.entries, b.unindexed = append(b.entries[:0], entries...), false
	}
}

// scanBlocks bounds the blocks that one step of a commit reads, so that a long
// job is spread over commits and intake never waits for all of it.
const scanBlocks = 64

// scan visits the blocks that an index lists under prefix, in order, for as
// long as visit returns true and their time, if until is not zero, has come.
// It reports whether it saw them all.
func (t *txn) scan(index bucket, prefix []byte, until millis, visit func(*block) bool) (all bool) {
	t.reindex()
	cursor := t.bucket(index).Cursor()
	budget := scanBlocks
	for k, _ := cursor.Seek(prefix); k != nil && bytes.HasPrefix(k, prefix); k, _ = cursor.Next() {
		if until != 0 && millis(keyPart(k, 0)) > until {
			break
		}
		if budget--; budget < 0 {
			t.wakeAt(t.now)
			return false
		}
		if !visit(t.block(lastPart(k))) {
			return false
		}
	}
	return true
}

// editAll gives change every row of some blocks.
func (t *txn) editAll(numbers []uint64, change func(*row)) {
	for _, number := range numbers {
		b := t.block(number)
		t.change(b)
		for slot := range b.rows {
			change(&b.rows[slot])
		}
		t.trim()
	}
}

// firstTime returns the earliest time in an index, or zero if it is empty.
func (t *txn) firstTime(index bucket) millis {
	t.reindex()
	if k, _ := t.bucket(index).Cursor().First(); k != nil {
		return millis(keyPart(k, 0))
	}
	return 0
}

// blockNumbers returns every block that an index lists.
func blockNumbers(index *bolt.Bucket) (numbers []uint64) {
	cursor := index.Cursor()
	for k, _ := cursor.First(); k != nil; k, _ = cursor.Next() {
		numbers = append(numbers, lastPart(k))
	}
	return numbers
}
