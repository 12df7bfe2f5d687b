package spool

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"
)

// snapshot describes the last commit that was synced.
type snapshot struct {
	txID          int
	totals        totals
	oldestPending millis
	usedBytes     int64
	superseded    chan struct{}
}

func (s *Spool) publish(next *snapshot) {
	next.superseded = make(chan struct{})
	close(s.synced.Swap(next).superseded)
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

// Stats sums a spool up.
type Stats struct {
	Pending     int64
	DeadLetters int64
	UsedBytes   int64
	MaxBytes    int64
	// OldestPending is how long the oldest pending message has waited.
	OldestPending time.Duration
}

// Stats returns the figures as of the last commit.
func (s *Spool) Stats() Stats {
	synced := s.synced.Load()
	stats := Stats{
		Pending:     synced.totals.pending,
		DeadLetters: synced.totals.dead,
		UsedBytes:   synced.usedBytes,
		MaxBytes:    s.options.MaxBytes,
	}
	if synced.oldestPending != 0 {
		stats.OldestPending = max(time.Since(synced.oldestPending.time()), 0)
	}
	return stats
}
