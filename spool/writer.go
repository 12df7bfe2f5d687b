package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/time/rate"

	"spoolgate/internal/message"
)

// writer is the one goroutine that changes the spool. It takes whatever is
// waiting, commits it all with one pair of fsyncs, and then answers everyone.
//
//  1. Nobody learns of a change before it is synced: not the caller of Accept,
//     the relay, a waiter or a reader.
//  2. At low load no request waits for others. Commits grow because requests
//     arrive while the last one syncs; see gather.
//  3. It never blocks on another goroutine. Its answers go to buffers.
//  4. A failed commit stops it for good, since after a failed fsync the page
//     cache no longer says what is on disk. The exception is a write refused
//     for lack of space, which leaves the last commit whole.
//
// bbolt's own Batch sleeps on a timer and may run a function twice.
type writer struct {
	*Spool
	totals totals
	space  space
	arena  arena

	cache       map[uint64]*block
	spareBlocks []*block

	keys     keyTable
	shares   shares
	pauses   pauses
	draining bool
	pace     *rate.Limiter // nil unless delivery is capped

	line             line
	lanes            laneSet
	held             holds
	window, stranded int // from the relay's last report
	owed
	turn         int // rotates the source that dispatch asks first
	dispatchedAt millis
	nextSweep    millis
	diskFullAt   time.Time // when a commit last found no room

	crowd  int // the batches in the last commit, and those waiting as it ended
	streak int // commits of batches in a row, each begun as the last ended
}

const (
	// groupBytes closes a commit to further batches. bbolt copies what it
	// writes, so this bounds memory as well as latency.
	groupBytes  = 8 << 20
	groupOrders = 64
	// cachedBlocks is how many decoded blocks are kept between commits.
	cachedBlocks = 256
	// diskFullPause is the wait before retrying a commit that the disk refused.
	diskFullPause = 250 * time.Millisecond
)

// run commits until the spool is closed or a commit fails.
func (w *writer) run() error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var g group
	for {
		idleSince := time.Now()
		select {
		case b := <-w.batches:
			g.addBatch(b)
		case r := <-w.reports:
			g.reports = append(g.reports, r)
		case o := <-w.orders:
			g.orders = append(g.orders, o)
		case <-timer.C:
		case <-w.closing:
			return w.close(&g)
		}
		w.gather(&g, timer)
		if w.streak++; len(g.batches) == 0 || time.Since(idleSince) > busyGap {
			w.streak = 0
		}
		wake, err := w.commitGroup(&g)
		if err != nil {
			return err
		}
		timer.Reset(time.Until(wake.time()))
	}
}

// commitGroup returns when to commit next if nobody asks.
func (w *writer) commitGroup(g *group) (wake millis, err error) {
	wake, err = w.commit(func(t *txn) {
		t.adoptKeyOwners()
		for _, r := range g.reports {
			t.apply(r)
		}
		for _, b := range g.batches {
			t.accept(b)
		}
		for _, o := range g.orders {
			o.change(t)
			t.trim()
		}
		t.expire()
		t.dispatch()
		t.sweep()
		t.mergeKeys()
		t.wakeAt(t.firstTime(expiringIndex))
	})
	var unwritten []Report
	var refusal error
	if isDiskFull(err) {
		unwritten = append(unwritten, g.reports...)
		refusal = &FullError{disk: true, need: int64(g.bytes), usage: w.totals.usage}
		wake, err = millisOf(time.Now().Add(diskFullPause)), nil
		w.diskFullAt = time.Now()
	}
	if err != nil {
		return 0, err
	}
	w.crowd = len(g.batches) + len(w.batches)
	for _, b := range g.batches {
		b.done <- cmp.Or(refusal, b.refusal)
	}
	for _, o := range g.orders {
		o.done <- refusal
	}
	g.reset()
	g.reports = append(g.reports, unwritten...)
	return wake, nil
}

// isDiskFull reports whether a write, and not an fsync, failed for space.
// bbolt returns the first as a PathError and the second as a bare Errno.
func isDiskFull(err error) bool {
	path, ok := errors.AsType[*fs.PathError](err)
	return ok && path.Op == "write" && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT))
}

// commit runs change in a transaction, syncs it, and then makes it known.
func (w *writer) commit(change func(*txn)) (wake millis, err error) {
	start := time.Now()
	t := &txn{writer: w, now: millisOf(start)}
	owed, draining := w.owed, w.draining
	var result snapshot
	var size int64
	err = guard(func() (err error) {
		if t.tx, err = w.db.Begin(true); err != nil {
			return err
		}
		defer t.tx.Rollback() //nolint:errcheck // fails only after Commit, harmlessly
		change(t)
		t.save()
		if t.err != nil || !t.wrote {
			return t.err
		}
		t.put(metaBucket, totalsKey, w.totals.encode())
		if t.charged {
			t.put(metaBucket, sharesKey, w.shares.encode())
		}
		result = snapshot{txID: t.tx.ID(), totals: w.totals, pauses: w.pauses, draining: w.draining, oldestPending: t.firstTime(waitingIndex)}
		if err := w.options.commit(t.tx); err != nil {
			return fmt.Errorf("commit: %w", err)
		}
		return w.db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil })
	})
	w.arena.reset()
	if isDiskFull(err) {
		w.owed, w.draining = owed, draining
		if err := w.load(); err != nil {
			return 0, err
		}
	}
	if err != nil {
		return 0, err
	}
	if len(w.cache) > cachedBlocks {
		w.emptyCache()
	}
	if t.wrote {
		w.space.measure(w.db, size)
		result.usedBytes = w.space.used
		w.announce(t, &result, time.Since(start))
	}
	return t.wake, nil
}

func (w *writer) announce(t *txn, result *snapshot, took time.Duration) {
	last := w.synced.Load()
	result.accepted, result.settled = last.accepted+t.tally.accepted, last.settled+int64(len(t.settled))
	if result.lastAccepted = last.lastAccepted; t.tally.accepted > 0 {
		result.lastAccepted = t.now
	}
	w.publish(result)
	w.watchers.notify(t.settled)
	if len(t.claims) > 0 {
		w.claims <- t.claims
	}
	w.metrics.record(&t.tally, took)
}

// load replaces what the writer remembers with what the file holds.
func (w *writer) load() error {
	w.emptyCache()
	return w.db.View(func(tx *bolt.Tx) error {
		w.space.measure(w.db, tx.Size())
		w.lanes = readLanes(tx)
		var errs [4]error
		w.totals, errs[0] = readTotals(tx)
		w.pauses, errs[1] = readPauses(tx)
		w.shares, errs[2] = readShares(tx)
		w.keys, errs[3] = readKeyLog(tx)
		return errors.Join(errs[:]...)
	})
}

// close records the last outcomes, and the list of free pages, which spares
// the next start from reading the whole file to work it out.
func (w *writer) close(g *group) error {
	if w.damage != nil {
		return w.damage
	}
	for len(w.reports) > 0 {
		g.reports = append(g.reports, <-w.reports)
	}
	_, err := w.commit(func(t *txn) {
		for _, r := range g.reports {
			t.apply(r)
		}
		// Claims that the relay never took were certainly not sent.
		for len(w.claims) > 0 {
			for _, c := range <-w.claims {
				t.settle(&Outcome{Ticket: c.Ticket, State: message.Pending})
			}
		}
	})
	if err != nil {
		return err
	}
	w.db.NoFreelistSync = false
	_, err = w.commit(func(t *txn) { t.totals.closedCleanly, t.wrote = true, true })
	if isDiskFull(err) {
		return nil // the next start is slower, and no more
	}
	return err
}

func (w *writer) newBlock(number uint64) *block {
	if last := len(w.spareBlocks) - 1; last >= 0 {
		b := w.spareBlocks[last]
		w.spareBlocks = w.spareBlocks[:last]
		*b = block{number: number, rows: b.rows[:0], entries: b.entries[:0]}
		return b
	}
	return &block{number: number, rows: make([]row, 0, blockRows)}
}

func (w *writer) emptyCache() {
	for _, b := range w.cache {
		if len(w.spareBlocks) < cachedBlocks {
			w.spareBlocks = append(w.spareBlocks, b)
		}
	}
	clear(w.cache)
}
