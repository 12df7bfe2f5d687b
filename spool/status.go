package spool

import (
	"context"
	"errors"
	"slices"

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

// resolve returns the sequence number of each ID, or zero if it has none.
func (s *Spool) resolve(ids ...message.ID) ([]uint64, error) {
	sequences := make([]uint64, len(ids))
	next := s.synced.Load().totals.nextSequence
	for i, id := range ids {
		if s.epochs.issued(id, next) {
			sequences[i] = id.Sequence()
		}
	}
	if !slices.Contains(sequences, 0) {
		return sequences, nil
	}
	return sequences, s.do(func(t *txn) {
		for i, id := range ids {
			if sequences[i] == 0 {
				sequences[i] = t.getKey(hashImport(id))
			}
		}
	})
}

// Statuses looks messages up, all at one moment.
func (s *Spool) Statuses(ids ...message.ID) ([]Lookup, error) {
	sequences, err := s.resolve(ids...)
	if err != nil {
		return nil, err
	}
	return s.statuses(sequences)
}

// StatusesByKey looks messages up by their idempotency keys.
func (s *Spool) StatusesByKey(owner message.Owner, keys ...string) ([]Lookup, error) {
	hashes := make([]keyHash, len(keys))
	for i, key := range keys {
		hashes[i] = hashKey(idempotencyDomain, owner, key)
	}
	sequences := make([]uint64, len(keys))
	err := s.do(func(t *txn) {
		for i, hash := range hashes {
			sequences[i] = t.getKey(hash)
		}
	})
	if err != nil {
		return nil, err
	}
	return s.statuses(sequences)
}

func (s *Spool) statuses(sequences []uint64) ([]Lookup, error) {
	lookups := make([]Lookup, len(sequences))
	err := s.read(func(rd *reader) error {
		for i, sequence := range sequences {
			if sequence == 0 {
				lookups[i].Err = ErrNotFound
				continue
			}
			nextIsNeighbour := i+1 < len(sequences) && sequences[i+1]/blockRows == sequence/blockRows
			r, err := rd.row(sequence, nextIsNeighbour)
			switch {
			case err != nil:
				return err
			case s.options.Retention.expired(r, rd.now):
				lookups[i].Err = ErrGone
			default:
				lookups[i].Status = rd.status(sequence, r)
			}
		}
		return nil
	})
	return lookups, err
}

// Await is Statuses, once none of the messages is pending or ctx is done.
func (s *Spool) Await(ctx context.Context, ids ...message.ID) ([]Lookup, error) {
	sequences, err := s.resolve(ids...)
	if err != nil {
		return nil, err
	}
	// Watching first leaves no moment at which a commit could be missed.
	w := s.watchers.watch(sequences)
	defer s.watchers.forget(w)
	lookups, err := s.statuses(sequences)
	if err != nil || !slices.ContainsFunc(lookups, func(l Lookup) bool { return l.State == message.Pending }) {
		return lookups, err
	}
	s.watchers.skipSettled(w, lookups)
	select {
	case <-w.settled:
	case <-ctx.Done():
	case <-s.done:
		return nil, s.err
	}
	return s.statuses(sequences)
}
