package spool

import (
	"errors"

	bolt "go.etcd.io/bbolt"
)

// snapshot describes the last commit that was synced.
type snapshot struct {
	txID              int
	totals            totals
	oldestPending     millis
	lastAccepted      millis
	usedBytes         int64
	accepted, settled int64 // since Open
	pauses            pauses
	draining          bool

	superseded chan struct{}
	// moreDead is closed by the next commit that adds a dead letter.
	moreDead chan struct{}
}

func (s *Spool) publish(next *snapshot) {
	last := s.synced.Load()
	next.superseded, next.moreDead = make(chan struct{}), last.moreDead
	if next.totals.lastDeadPosition != last.totals.lastDeadPosition {
		next.moreDead = make(chan struct{})
		defer close(last.moreDead)
	}
	s.synced.Store(next)
	close(last.superseded)
}

// view runs read, and returns once what it saw is known to be on disk. bbolt
// shows readers a commit before its last fsync has ended, and after it failed.
func (s *Spool) view(read func(*bolt.Tx) error) error {
	txID, err := s.viewUnsynced(read)
	if err != nil {
		return err
	}
	for synced := s.synced.Load(); synced.txID < txID; synced = s.synced.Load() {
		select {
		case <-synced.superseded:
		case <-s.done:
			return s.err
		}
	}
	return nil
}

// viewUnsynced stops the spool if read comes upon damage.
func (s *Spool) viewUnsynced(read func(*bolt.Tx) error) (txID int, err error) {
	err = guard(func() error {
		return s.db.View(func(tx *bolt.Tx) error {
			txID = tx.ID()
			return read(tx)
		})
	})
	if errors.Is(err, ErrDamaged) {
		s.stop(err)
	}
	return txID, err
}
