package spool

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// keyHash stands for an idempotency key, an ordering key or an imported ID.
type keyHash [16]byte

const (
	idempotencyDomain byte = iota
	orderingDomain
	importDomain
)

func hashKey(domain byte, owner message.Owner, key string) keyHash {
	var scratch [128]byte
	text := appendString(appendString(append(scratch[:0], domain), owner.Caller), owner.Partition)
	sum := sha256.Sum256(append(text, key...))
	return keyHash(sum[:len(keyHash{})])
}

func hashImport(id message.ID) keyHash { return hashKey(importDomain, message.Owner{}, string(id[:])) }

// keyTable maps key hashes to sequence numbers. Hashes are random, so putting
// each straight into a B-tree would rewrite a page for every message. Instead:
//
//  1. A change is appended to a log, in its own commit, and kept in memory.
//  2. For every shardChanges changes, one shard of the memory is merged into
//     the keys bucket, where neighbouring keys then share a page's write.
//  3. Once every shard has been merged since a change, its log entry goes. So
//     the log, the memory and the work at start-up are bounded.
//  4. Each entry names the shard that is next, so a restart merges none again.
type keyTable struct {
	// recent holds zero for a key that is deleted.
	recent [keyShards]map[keyHash]uint64
	// mergedAt is the end of the log when each shard was last merged.
	mergedAt  [keyShards]uint64
	nextShard uint8
	logEnd    uint64
	debt      int // changes that no merge has answered yet
}

const (
	keyShards    = 256
	shardChanges = 1024
	// keyLogValue keeps log values small, so that bbolt does not rewrite them
	// as later ones join their page.
	keyLogValue = 900
)

func (kt *keyTable) remember(hash keyHash, sequence uint64) {
	if kt.recent[hash[0]] == nil {
		kt.recent[hash[0]] = map[keyHash]uint64{}
	}
	kt.recent[hash[0]][hash] = sequence
	kt.debt++
}

// merged forgets the next shard, which the keys bucket now holds.
func (kt *keyTable) merged() {
	clear(kt.recent[kt.nextShard])
	kt.mergedAt[kt.nextShard] = kt.logEnd
	kt.nextShard++
	kt.debt = max(kt.debt-shardChanges, 0)
}

func readKeyLog(tx *bolt.Tx) (kt keyTable, err error) {
	err = keyLogBucket.in(tx).ForEach(func(k, value []byte) error {
		data, err := unseal(value)
		if err != nil {
			return fmt.Errorf("%w: key log: %w", ErrDamaged, err)
		}
		d := decoder{data: data}
		for next := uint8(d.uint()); kt.nextShard != next; {
			kt.merged()
		}
		for len(d.data) > 0 {
			var hash keyHash
			d.fill(hash[:])
			kt.remember(hash, d.uint())
		}
		kt.logEnd = lastPart(k)
		return d.err
	})
	return kt, err
}

// getKey returns zero for a key that is not there.
func (t *txn) getKey(hash keyHash) uint64 {
	if sequence, ok := t.keys.recent[hash[0]][hash]; ok {
		return sequence
	}
	value := t.bucket(keysBucket).Get(hash[:])
	if value == nil {
		return 0
	}
	data, err := unseal(value)
	if err != nil {
		t.check(fmt.Errorf("%w: keys: %w", ErrDamaged, err))
	}
	return (&decoder{data: data}).uint()
}

// setKey deletes the key if sequence is zero.
func (t *txn) setKey(hash keyHash, sequence uint64) {
	t.keys.remember(hash, sequence)
	if t.keyLog == nil {
		t.keyLog = appendUint(make([]byte, 0, keyLogValue+32), uint64(t.keys.nextShard))
	}
	if t.keyLog = appendUint(append(t.keyLog, hash[:]...), sequence); len(t.keyLog) >= keyLogValue {
		t.logKeys()
	}
}

func (t *txn) logKeys() {
	if t.keyLog != nil {
		t.keys.logEnd++
		t.put(keyLogBucket, key(t.keys.logEnd), seal(t.keyLog, 0))
		t.keyLog = nil
	}
}

// mergeKeys keeps pace with the changes, and spreads a flood over later commits.
func (t *txn) mergeKeys() {
	const mostShards = 32
	// Merges are the largest writes, and on a full disk would fail every commit.
	if time.Since(t.diskFullAt) < time.Minute {
		return
	}
	kt := &t.keys
	for range mostShards {
		if kt.debt < shardChanges {
			return
		}
		t.logKeys()
		t.mergeShard(kt.recent[kt.nextShard])
		kt.merged()
		t.trimKeyLog(kt.mergedAt[kt.nextShard])
	}
	t.wakeAt(t.now)
}

func (t *txn) mergeShard(shard map[keyHash]uint64) {
	for _, hash := range slices.SortedFunc(maps.Keys(shard), func(a, b keyHash) int { return bytes.Compare(a[:], b[:]) }) {
		if sequence := shard[hash]; sequence == 0 {
			t.delete(keysBucket, hash[:])
		} else {
			t.put(keysBucket, hash[:], seal(appendUint(make([]byte, 0, 12), sequence), 0))
		}
	}
}

func (t *txn) trimKeyLog(through uint64) {
	if first, _ := t.bucket(keyLogBucket).Cursor().First(); first != nil {
		// The last entry stays, so that positions go on rising after a restart.
		for position := lastPart(first); position <= through && position < t.keys.logEnd; position++ {
			t.delete(keyLogBucket, key(position))
		}
	}
}
