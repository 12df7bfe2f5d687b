package spool

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"spoolgate/internal/message"
)

// Batch is messages that are stored together or not at all. It holds them
// encoded, so the caller's buffers are free as soon as Add returns.
type Batch struct {
	// Owner must be set before the first Add.
	Owner message.Owner
	// Share, unless zero, is the most bytes that the caller may have stored.
	Share int64
	// Half limits it to half of the spool instead.
	Half bool
	// Refusal, if set, is the answer unless every message is a repeat.
	Refusal error

	records       []byte
	items         []item
	keyed, stored int
	refusal       error
	done          chan error
}

type item struct {
	row
	Receipt
	key keyHash
	// sameAs is one more than the index of an earlier item with the same key.
	sameAs int
}

// Receipt is what a caller learns of a message when it is accepted.
type Receipt struct {
	ID    message.ID
	State message.State
	// Duplicate says that an earlier message has its idempotency key, and that
	// ID and State are that message's.
	Duplicate bool
}

var batches = sync.Pool{New: func() any { return &Batch{done: make(chan error, 1)} }}

// NewBatch returns an empty batch with room for about size bytes of messages.
func NewBatch(size int) *Batch {
	b := batches.Get().(*Batch)
	const recordOverhead = 64
	if size += recordOverhead; size > cap(b.records) {
		b.records = make([]byte, 0, size)
	}
	return b
}

// Add appends a copy of m.
func (b *Batch) Add(m *message.Message, given *message.Terms) {
	it := b.add(m, b.Owner.Caller)
	if *given == (message.Terms{}) {
		return
	}
	var dueAt millis
	if !given.DeliverAt.IsZero() {
		dueAt = millisOf(given.DeliverAt.Add(time.Millisecond - 1)) // never early
	}
	it.terms = &terms{
		holdOnFailure: given.HoldOnFailure,
		dueAt:         dueAt,
		ttl:           millis(given.TTL.Milliseconds()),
		noRetryFor:    millis(given.NoRetryFor.Milliseconds()),
	}
	if given.OrderingKey != "" {
		hash := hashKey(orderingDomain, b.Owner, given.OrderingKey)
		it.terms.order = binary.BigEndian.Uint64(hash[:]) | 1
	}
	if given.IdempotencyKey != "" {
		it.terms.idempotencyKey, it.terms.partition, it.terms.digest = strings.Clone(given.IdempotencyKey), b.Owner.Partition, digest(m)
		it.key = it.keyHash()
		b.keyed++
	}
}

func (b *Batch) add(m *message.Message, caller string) *item {
	start := len(b.records)
	b.records = appendRecord(b.records, m)
	record := b.records[start:]
	b.items = append(b.items, item{row: row{
		Destination: b.own(m.Destination),
		caller:      caller,
		record:      extent{size: len(record), checksum: checksum(record)},
	}})
	return &b.items[len(b.items)-1]
}

// own copies a destination, since rows outlive their request, and its text may
// be a part of a long URL.
func (b *Batch) own(d message.Destination) message.Destination {
	if n := len(b.items); n > 0 && b.items[n-1].Destination == d {
		return b.items[n-1].Destination
	}
	return message.Destination{Exchange: strings.Clone(d.Exchange), RoutingKey: strings.Clone(d.RoutingKey)}
}

// digest tells a retry from a mistake. It need not resist a caller who wants
// to fool only itself.
func digest(m *message.Message) uint64 {
	var scratch [128]byte
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(appendString(appendString(scratch[:0], m.Exchange), m.RoutingKey))
	_, _ = hash.Write(m.Body)
	return hash.Sum64()
}

// Len is the number of messages added.
func (b *Batch) Len() int { return len(b.items) }

// Stored is how many were not repeats, once the batch is accepted.
func (b *Batch) Stored() int { return b.stored }

// Receipts returns one for each message, once the batch is accepted.
func (b *Batch) Receipts() []Receipt {
	receipts := make([]Receipt, len(b.items))
	for i := range b.items {
		receipts[i] = b.items[i].Receipt
	}
	return receipts
}

// Release gives the batch up for reuse.
func (b *Batch) Release() {
	const largestReused = 128 << 10
	if cap(b.records) <= largestReused && cap(b.items) <= 512 {
		clear(b.items)
		*b = Batch{records: b.records[:0], items: b.items[:0], done: b.done}
		batches.Put(b)
	}
}

// newBytes estimates the space that the messages which are not repeats take.
func (b *Batch) newBytes() (size int64) {
	for i := range b.items {
		if it := &b.items[i]; !it.Duplicate {
			size += it.bodyWeight() + it.keyWeight()
		}
	}
	return size
}
