package spool

import (
	"context"
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

var (
	// ErrNotFound is for an ID that this spool never issued.
	ErrNotFound = errors.New("no message has this ID")
	// ErrGone is for a message that is past retention.
	ErrGone = errors.New("the message was settled, and its status is past retention")
)

// Lookup is a message's status, or ErrNotFound or ErrGone.
type Lookup struct {
	message.Status
	Err error
}

// Statuses looks messages up, all at one moment.
func (s *Spool) Statuses(ids ...message.ID) ([]Lookup, error) {
	lookups := make([]Lookup, len(ids))
	now := millisOf(time.Now())
	issued := s.synced.Load().totals.nextSequence
	err := s.view(func(tx *bolt.Tx) error {
		rows := rowReader{ledger: ledgerBucket.in(tx), many: len(ids) > 1}
		for i, id := range ids {
			lookups[i].ID = id
			if id.Sequence() >= issued || s.epochs.id(id.Sequence()) != id {
				lookups[i].Err = ErrNotFound
				continue
			}
			r, err := rows.read(id.Sequence())
			switch {
			case err != nil:
				return err
			case s.options.Retention.expired(&r, now):
				lookups[i].Err = ErrGone
			default:
				lookups[i].Status = r.status(id)
			}
		}
		return nil
	})
	return lookups, err
}

func (r *row) status(id message.ID) message.Status {
	status := message.Status{
		ID:              id,
		State:           r.stage.state(),
		Destination:     r.Destination,
		Attempts:        r.attempts,
		MaybeDuplicated: r.duplicated,
		AcceptedAt:      r.acceptedAt.time(),
		Reason:          r.reason,
	}
	if r.stage.final() {
		status.SettledAt = r.at.time()
	}
	return status
}

// rowReader reads the rows of issued sequence numbers.
type rowReader struct {
	ledger *bolt.Bucket
	// many keeps the last block decoded, for the neighbours that follow.
	many  bool
	block block
}

func (rr *rowReader) read(sequence uint64) (r row, err error) {
	number, slot := locate(sequence)
	if number != rr.block.number || slot >= len(rr.block.rows) {
		value := rr.ledger.Get(key(number))
		if value == nil {
			return row{}, nil // every row in it is forgotten
		}
		if !rr.many {
			return decodeRow(sequence, value)
		}
		rr.block.number = number
		if rr.block.rows, err = decodeRows(rr.block.rows[:0], number, value); err != nil {
			return row{}, err
		}
	}
	return rr.block.rows[slot], nil
}

// Await is Statuses, once none of the messages is pending or ctx is done.
func (s *Spool) Await(ctx context.Context, ids ...message.ID) ([]Lookup, error) {
	// Watching first leaves no moment at which a commit could be missed.
	w := s.watchers.watch(ids)
	defer s.watchers.forget(w)
	lookups, err := s.Statuses(ids...)
	if err != nil || !slices.ContainsFunc(lookups, Lookup.pending) {
		return lookups, err
	}
	s.watchers.skipSettled(w, lookups)
	select {
	case <-w.settled:
	case <-ctx.Done():
	case <-s.done:
		return nil, s.err
	}
	return s.Statuses(ids...)
}

func (l Lookup) pending() bool { return l.State == message.Pending }
