package spool

import (
	"sync"

	"spoolgate/internal/message"
)

// Batch is messages that are stored together or not at all. It holds them
// encoded, so the caller's buffers are free as soon as Add returns.
type Batch struct {
	records []byte
	items   []item
	refusal error
	done    chan error
}

type item struct {
	message.Destination
	size     int
	checksum uint32
	id       message.ID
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
func (b *Batch) Add(m *message.Message) {
	start := len(b.records)
	b.records = appendRecord(b.records, m)
	record := b.records[start:]
	b.items = append(b.items, item{Destination: m.Destination, size: len(record), checksum: checksum(record)})
}

// Len is the number of messages added.
func (b *Batch) Len() int { return len(b.items) }

// ID returns the ith message's ID, once the batch is accepted.
func (b *Batch) ID(i int) message.ID { return b.items[i].id }

// Release gives the batch up for reuse.
func (b *Batch) Release() {
	const largestReused = 128 << 10
	if cap(b.records) <= largestReused && cap(b.items) <= 1024 {
		clear(b.items)
		b.records, b.items, b.refusal = b.records[:0], b.items[:0], nil
		batches.Put(b)
	}
}

// Accept stores a batch, and returns nil only once it is synced to disk. After
// a *FullError nothing was stored. After any other error it may have been.
//
// There is no context, because a commit that has begun cannot be called off.
func (s *Spool) Accept(b *Batch) error {
	select {
	case s.batches <- b:
	case <-s.done:
		return s.err
	}
	select {
	case err := <-b.done:
		return err
	case <-s.done:
		b.done = make(chan error, 1) // the old one may hold an answer
		return s.err
	}
}

// diskBytes estimates what storing the batch takes.
func (b *Batch) diskBytes() int64 {
	const rowBytes = 16
	size := len(b.records) + rowBytes*len(b.items)
	for i := range b.items {
		if i == 0 || b.items[i].Destination != b.items[i-1].Destination {
			size += len(b.items[i].Exchange) + len(b.items[i].RoutingKey)
		}
	}
	return int64(size)
}

func (t *txn) accept(batch *Batch) {
	if batch.refusal == nil {
		batch.refusal = t.space.admit(batch.diskBytes(), t.totals.usage)
	}
	if batch.refusal != nil {
		return
	}
	var b *block
	records := batch.records
	for i := range batch.items {
		it := &batch.items[i]
		sequence := t.totals.nextSequence
		t.totals.nextSequence++
		if number, slot := locate(sequence); b == nil || slot == 0 {
			b = t.block(number)
			t.change(b)
		}
		b.rows = append(b.rows, row{
			Destination: it.Destination,
			progress:    progress{stage: queued},
			acceptedAt:  t.now,
			record:      extent{t.store(sequence, records[:it.size]), it.size, it.checksum},
		})
		records = records[it.size:]
		it.id = t.epochs.id(sequence)
	}
	t.tally.accepted += int64(len(batch.items))
}
