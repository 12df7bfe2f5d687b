// Package spool is the gateway's durable state: each message from the moment it
// is accepted until its status is past retention, in one bbolt file.
//
// A message has a record, which is written once (record.go, blob.go), and a
// row in the ledger, which moves through stages (row.go). The queues are
// indexes of the ledger (index.go). One goroutine makes every change
// (writer.go): it accepts batches, hands the relay claims, and records their
// outcomes.
package spool

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
	"go.opentelemetry.io/otel/metric"

	"spoolgate/internal/message"
)

var (
	// ErrClosed is returned once Close has been called.
	ErrClosed = errors.New("the spool is closed")
	// ErrDamaged marks a file that is not as the gateway wrote it.
	ErrDamaged = errors.New("the file is damaged")
)

// Options say where a spool is and how much it keeps.
type Options struct {
	Dir       string
	MaxBytes  int64
	Retention Retention
	Identity  Identity
	// Adopt allows Identity to differ from that of the messages in the spool.
	Adopt bool
	// KeyOwners names the replicas that hold keys, if that is not just this one.
	KeyOwners string
	// MaxRate caps the messages delivered in a second. Zero is no cap.
	MaxRate int
	// Obstacle, if set, says why no broker takes messages, for their statuses.
	Obstacle func() message.Reason
	Meter    metric.Meter

	// commit is replaced by tests that make the disk fail.
	commit func(*bolt.Tx) error
}

// Spool is safe for concurrent use.
type Spool struct {
	options Options
	db      *bolt.DB
	epochs  epochs
	metrics *metrics

	batches chan *Batch
	reports chan Report
	orders  chan *order
	claims  chan []Claim

	growth   growth
	jobs     jobs
	synced   atomic.Pointer[snapshot]
	held     atomic.Pointer[holds]
	watchers watchers

	stopOnce sync.Once
	closing  chan struct{}
	damage   error // what a reader found, if that is why closing is closed
	done     chan struct{}
	err      error // set before done is closed
}

// Open opens the spool in options.Dir, or creates it. It leaves a file that it
// refuses untouched.
func Open(options Options) (*Spool, error) {
	if options.commit == nil {
		options.commit = (*bolt.Tx).Commit
	}
	s := &Spool{
		options: options,
		batches: make(chan *Batch, 4096),
		reports: make(chan Report, 256),
		orders:  make(chan *order, 256),
		claims:  make(chan []Claim, 256),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
	}
	w := &writer{Spool: s, cache: map[uint64]*block{}, pace: newPace(options.MaxRate)}
	if err := w.start(); err != nil {
		return nil, describe(options.Dir, err)
	}
	go func() {
		defer close(s.done)
		s.err = ErrClosed
		if err := w.run(); err != nil {
			s.err = describe(options.Dir, err)
		}
	}()
	return s, nil
}

// start opens the file and recovers from the last run.
func (w *writer) start() (err error) {
	w.synced.Store(&snapshot{superseded: make(chan struct{}), moreDead: make(chan struct{})})
	w.Spool.held.Store(&holds{})
	if w.metrics, err = newMetrics(w.options.Meter, w.Stats); err != nil {
		return err
	}
	w.space = space{maxBytes: w.options.MaxBytes, capacity: w.options.MaxBytes, spareDisk: spareDisk}
	if w.db, w.space.file, err = openFile(w.options); err != nil {
		return err
	}
	if err = guard(w.load); err == nil {
		_, err = w.commit(func(t *txn) {
			t.totals.closedCleanly, t.line = false, newLine(t.totals.nextSequence)
			t.put(metaBucket, identityKey, w.options.Identity.encode())
			t.beginEpoch(w.options.Identity.Replica)
			t.releaseClaims()
			t.adoptKeyOwners()
		})
	}
	if err == nil {
		err = w.doubtIfRestored()
	}
	if err != nil {
		return errors.Join(err, w.db.Close())
	}
	return nil
}

// describe names the file in an error, and says what to do about damage.
func describe(dir string, err error) error {
	switch path := filepath.Join(dir, fileName); {
	case err == nil:
		return nil
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("spool %s: %w; `gateway spool export` saves what can still be read", path, err)
	default:
		return fmt.Errorf("spool %s: %w", path, err)
	}
}

// Done is closed when the spool stops, by Close or because its disk failed.
func (s *Spool) Done() <-chan struct{} { return s.done }

// stop ends the writer, because of damage unless that is nil.
func (s *Spool) stop(damage error) {
	s.stopOnce.Do(func() {
		s.damage = damage
		close(s.closing)
	})
}

// Close records the reports already made and closes the file. If the spool had
// stopped by itself, it returns why.
func (s *Spool) Close() error {
	s.stop(nil)
	<-s.done
	if errors.Is(s.err, ErrClosed) {
		return s.db.Close()
	}
	return errors.Join(s.err, s.db.Close())
}
