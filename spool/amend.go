package spool

import (
	"cmp"
	"errors"
	"fmt"

	"spoolgate/internal/message"
)

// Why a message cannot be read or changed as asked.
var (
	ErrInFlight = errors.New("the message is on its way to the broker")
	ErrSettled  = errors.New("the message is already settled")
	ErrNotDead  = errors.New("the message is not a dead letter")
	ErrNoBody   = errors.New("the message's body is no longer kept")
	ErrCorrupt  = errors.New("the stored message is corrupt")
)

// Reroute gives a replayed message another exchange or routing key, or both.
type Reroute struct {
	Exchange, RoutingKey *string
}

// Apply returns where a message that was for d now goes.
func (to Reroute) Apply(d message.Destination) message.Destination {
	return message.Destination{Exchange: *cmp.Or(to.Exchange, &d.Exchange), RoutingKey: *cmp.Or(to.RoutingKey, &d.RoutingKey)}
}

// Cancel fails a pending message that is not in flight. It may be repeated.
func (s *Spool) Cancel(id message.ID) error {
	return s.amend(id, func(t *txn, sequence uint64, r *row) error {
		switch {
		case r.stage == claimed:
			return ErrInFlight
		case r.stage.pending():
			t.finish(sequence, t.edit(sequence), failed, message.Reason{Code: message.Cancelled})
		case r.reason.Code != message.Cancelled:
			return ErrSettled
		}
		return nil
	})
}

// Discard drops a dead letter's body, and keeps its status. It may be repeated.
func (s *Spool) Discard(id message.ID) error { return s.amend(id, (*txn).discardOnce) }

// HandBack discards a dead letter that its caller has been told to keep, and
// frees its idempotency key for the next try.
func (s *Spool) HandBack(id message.ID) error {
	return s.amend(id, func(t *txn, sequence uint64, r *row) error {
		err := t.discardOnce(sequence, r)
		if err == nil {
			t.freeKey(sequence, t.edit(sequence))
		}
		return err
	})
}

func (t *txn) discardOnce(sequence uint64, r *row) error {
	switch {
	case r.deadPosition != 0:
		t.discard(t.edit(sequence))
	case r.stage != returned && r.stage != failed:
		return ErrNotDead
	}
	return nil
}

// Replay makes a dead letter pending again.
func (s *Spool) Replay(id message.ID, to message.Destination) error {
	return s.amend(id, func(t *txn, sequence uint64, r *row) error {
		if r.deadPosition == 0 {
			return ErrNotDead
		}
		t.replay(sequence, t.edit(sequence), to)
		return nil
	})
}

func (s *Spool) amend(id message.ID, change func(t *txn, sequence uint64, r *row) error) error {
	sequences, err := s.resolve(id)
	if err != nil || sequences[0] == 0 {
		return cmp.Or(err, ErrNotFound)
	}
	refusal := ErrGone
	err = s.do(func(t *txn) {
		if r := t.peek(sequences[0]); !s.options.Retention.expired(r, t.now) {
			refusal = change(t, sequences[0], r)
		}
	})
	return cmp.Or(err, refusal)
}

// Message returns a pending message or a dead letter.
func (s *Spool) Message(id message.ID) (message.Message, error) { return s.message(id, true) }

// Headers returns its headers only, or nil if they cannot be read.
func (s *Spool) Headers(id message.ID) message.Table {
	m, _ := s.message(id, false)
	return m.Headers
}

func (s *Spool) message(id message.ID, withBody bool) (m message.Message, err error) {
	sequences, err := s.resolve(id)
	if err != nil || sequences[0] == 0 {
		return m, cmp.Or(err, ErrNotFound)
	}
	refusal := ErrNoBody
	err = s.read(func(rd *reader) error {
		r, err := rd.row(sequences[0], true)
		if err == nil && r.needsRecord() {
			_, slot := locate(sequences[0])
			if m, refusal = rd.message(slot, withBody); refusal != nil {
				refusal = fmt.Errorf("%w: %w", ErrCorrupt, refusal)
			}
		}
		return err
	})
	return m, cmp.Or(err, refusal)
}
