package spool

import (
	"bytes"
	"cmp"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// reader reads the ledger in one read transaction.
type reader struct {
	tx     *bolt.Tx
	ledger *bolt.Bucket
	epochs epochs
	now    millis

	pauses   pauses
	held     holds
	obstacle message.Reason

	last block // kept decoded, for the neighbours that are read next
}

// read returns once what it saw is known to be on disk.
func (s *Spool) read(use func(*reader) error) error {
	rd := &reader{epochs: s.epochs, now: millisOf(time.Now()), pauses: s.synced.Load().pauses, held: *s.held.Load()}
	if s.options.Obstacle != nil {
		rd.obstacle = s.options.Obstacle()
	}
	return s.view(func(tx *bolt.Tx) error {
		rd.tx, rd.ledger = tx, ledgerBucket.in(tx)
		return use(rd)
	})
}

// block returns one that is valid until the next call. It has no rows if all
// are forgotten.
func (rd *reader) block(number uint64) (b *block, err error) {
	if number != rd.last.number {
		rd.last.number, rd.last.rows = number, rd.last.rows[:0]
		if value := rd.ledger.Get(key(number)); value != nil {
			rd.last.rows, err = decodeRows(rd.last.rows, number, value)
		}
	}
	return &rd.last, err
}

// row returns an issued message's row, which is valid until the next call. It
// is faster to decode the whole block only if more rows are to follow.
func (rd *reader) row(sequence uint64, more bool) (*row, error) {
	number, slot := locate(sequence)
	if more || number == rd.last.number {
		b, err := rd.block(number)
		if err != nil || slot >= len(b.rows) {
			return &row{}, err
		}
		return &b.rows[slot], nil
	}
	value := rd.ledger.Get(key(number))
	if value == nil {
		return &row{}, nil
	}
	r, err := decodeRow(sequence, value)
	return &r, err
}

func (rd *reader) status(sequence uint64, r *row) message.Status {
	status := message.Status{
		ID:              rd.epochs.idOf(sequence, r),
		State:           r.stage.state(),
		Destination:     r.Destination,
		Caller:          r.caller,
		Size:            r.record.size,
		Attempts:        r.attempts,
		MaybeDuplicated: r.duplicated,
		AcceptedAt:      r.acceptedAt.time(),
		Reason:          rd.reason(r),
	}
	if r.keyed() {
		status.IdempotencyKey = r.terms.idempotencyKey
	}
	if r.stage.final() {
		status.SettledAt = r.at.time()
	} else if status.Reason.Code == message.Delayed {
		status.DeliverAt = r.at.time()
	}
	return status
}

// reason gives a pending message the first thing that it waits for.
func (rd *reader) reason(r *row) message.Reason {
	switch {
	case r.stage.final():
		return r.reason
	case r.stage == scheduled && r.dueAt() > rd.now:
		return message.Reason{Code: message.Delayed}
	case r.stage == behind:
		return message.Reason{Code: message.OrderedBehind}
	case r.stage != claimed && rd.pauses.stop(r.Destination):
		return message.Reason{Code: message.Paused}
	default:
		return cmp.Or(rd.obstacle, rd.held.reason(r.Destination), r.reason)
	}
}

// message reads the record of a row in the last block.
func (rd *reader) message(slot int, withBody bool) (message.Message, error) {
	address := (&addresser{block: &rd.last}).of(slot)
	record, err := address.in(readBlob(blobsBucket.in(rd.tx), address.blob))
	if err != nil {
		return message.Message{}, err
	}
	m, err := decodeRecord(record)
	body := m.Body // valid only during the transaction
	if m.Body = nil; withBody {
		m.Body = bytes.Clone(body)
	}
	m.Destination = rd.last.rows[slot].Destination
	return m, err
}
