package message

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"

	"github.com/google/uuid"
)

// ID names a message. It is an Epoch followed by a 48-bit sequence number, so
// it locates its record without an index.
type ID uuid.UUID

// Epoch is the part that all IDs from one run of one replica share: a hash of
// the replica's name, then 42 random bits. The random bits keep IDs unique when
// a fresh volume or a restored backup repeats sequence numbers.
type Epoch [10]byte

const (
	replicaHashSize = 4
	sequenceMask    = 1<<48 - 1
)

// ReplicaHash is the part of an ID that names the replica which issued it.
type ReplicaHash [replicaHashSize]byte

// HashReplica returns the hash that a replica's IDs begin with.
func HashReplica(name string) ReplicaHash {
	sum := sha256.Sum256([]byte(name))
	return ReplicaHash(sum[:replicaHashSize])
}

// NewEpoch draws an epoch for the named replica.
func NewEpoch(replica string) Epoch {
	var e Epoch
	hash := HashReplica(replica)
	copy(e[:], hash[:])
	rand.Read(e[replicaHashSize:])
	// Version 4 is the one kind of UUID that every validator accepts.
	e[6] = e[6]&0x0f | 0x40
	e[8] = e[8]&0x3f | 0x80
	return e
}

// ID returns the epoch's ID for a sequence number.
func (e Epoch) ID(sequence uint64) ID {
	var id ID
	binary.BigEndian.PutUint64(id[8:], sequence)
	copy(id[:], e[:])
	return id
}

// ParseID reads the text form of an ID.
func ParseID(text string) (ID, error) {
	id, err := uuid.Parse(text)
	return ID(id), err
}

// Sequence is the message's position in its spool.
func (id ID) Sequence() uint64 { return binary.BigEndian.Uint64(id[8:]) & sequenceMask }

// Replica is the hash of the replica that issued the ID.
func (id ID) Replica() ReplicaHash { return ReplicaHash(id[:replicaHashSize]) }

func (id ID) String() string { return uuid.UUID(id).String() }
