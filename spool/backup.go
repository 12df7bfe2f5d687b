package spool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Backup returns a consistent copy of the spool, in a file that is deleted when
// it is closed. The copy is made on the spool's own disk first, because pages
// cannot be reused for as long as a reader is open, and a download may be slow.
func (s *Spool) Backup(ctx context.Context) (*os.File, error) {
	d, err := newDraft(s.options.Dir)
	if err != nil {
		return nil, err
	}
	defer d.remove()
	// Closing the file ends the copy, if nobody wants it any more.
	defer context.AfterFunc(ctx, func() { _ = d.file.Close() })()
	err = s.view(func(tx *bolt.Tx) error {
		if err := s.checkRoom(d.file, tx.Size()); err != nil {
			return err
		}
		_, err := tx.WriteTo(&trickle{file: d.file, synced: func(began time.Time) error {
			// The pages that this reader keeps from reuse make the spool's file grow.
			const mostKept = 32 << 20
			if s.db.Stats().PendingPageN*pageSize < mostKept {
				s.giveWay(ctx, began)
			}
			return s.checkRoom(d.file, 0)
		}})
		return err
	})
	if err == nil {
		err = markAsBackup(d.path())
	}
	if err != nil {
		return nil, err
	}
	return os.Open(d.path())
}

// checkRoom keeps a backup out of the disk's reserve.
func (s *Spool) checkRoom(copied *os.File, need int64) error {
	spare, err := spareDisk(copied)
	if err != nil || spare >= need {
		return err
	}
	full := &FullError{disk: true, need: need - min(spare, 0), usage: s.synced.Load().totals.usage}
	return fmt.Errorf("a backup needs room for the whole file, which `gateway spool compact` may shrink: %w", full)
}

func markAsBackup(path string) error {
	if err := inspect(path, func(tx *bolt.Tx) error { return checkPages(tx, time.Time{}) }); err != nil {
		return err
	}
	db, err := openBolt(path, &bolt.Options{})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error { return metaBucket.in(tx).Put(backupKey, []byte{1}) })
	return errors.Join(err, db.Close())
}

// doubtIfRestored flags whatever may have been sent since the backup was taken.
// A commit holds its changes in memory, so it takes many. The backup's mark goes
// last, so a start that is cut short leaves the work to the next.
func (w *writer) doubtIfRestored() error {
	var restored bool
	var numbers []uint64
	_, err := w.commit(func(t *txn) {
		if restored = t.bucket(metaBucket).Get(backupKey) != nil; restored {
			numbers = slices.Concat(blockNumbers(t.bucket(pendingIndex)), blockNumbers(t.bucket(deadIndex)))
		}
	})
	if err != nil || !restored {
		return err
	}
	slices.Sort(numbers)
	for some := range slices.Chunk(slices.Compact(numbers), cachedBlocks) {
		if _, err := w.commit(func(t *txn) { t.editAll(some, (*row).doubt) }); err != nil {
			return err
		}
	}
	_, err = w.commit(func(t *txn) { t.delete(metaBucket, backupKey) })
	return err
}

func (r *row) doubt() { r.duplicated = r.duplicated || r.needsRecord() }

// Restore makes a backup, or any copy of a spool's file, the spool in dir. It
// refuses to replace one.
func Restore(dir string, backup io.Reader) error {
	path := filepath.Join(dir, fileName)
	errExists := fmt.Errorf("%s exists; move it away first", path)
	if _, err := os.Lstat(path); err == nil {
		return errExists
	}
	d, err := newDraft(dir)
	if err != nil {
		return err
	}
	defer d.remove()
	if _, err := io.Copy(d.file, backup); err != nil {
		return err
	}
	if err := markAsBackup(d.path()); err != nil {
		return fmt.Errorf("the backup: %w", err)
	}
	if err := d.link(path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errExists
}

// Compact rewrites the spool in dir without its free pages, and returns its
// size before and after. The old file stays whole until the new one is.
func Compact(dir string) (before, after int64, err error) {
	path := filepath.Join(dir, fileName)
	// The lock that inspect holds keeps a gateway out until the rename is done.
	err = inspect(path, func(tx *bolt.Tx) error {
		if err := checkPages(tx, time.Time{}); err != nil {
			return err
		}
		d, err := newDraft(dir)
		if err != nil {
			return err
		}
		defer d.remove()
		db, err := openBolt(d.path(), &bolt.Options{NoSync: true})
		if err != nil {
			return err
		}
		db.AllocSize = 1 << 20
		const transactionBytes = 32 << 20
		if err := errors.Join(bolt.Compact(db, tx.DB(), transactionBytes), db.Close()); err != nil {
			return err
		}
		before, after, err = d.replace(path)
		return err
	})
	return before, after, describe(dir, err)
}
