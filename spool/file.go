package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	pageSize = 4096
	// lockTimeout covers a previous process that is still exiting.
	lockTimeout = time.Second
)

// openFile creates the file if there is none, checks it, and opens it to write.
func openFile(options Options) (db *bolt.DB, file *os.File, err error) {
	path := filepath.Join(options.Dir, fileName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, options.Identity); err != nil {
			return nil, nil, err
		}
	}
	// The run that created the file may have been killed before this step.
	if err := syncDir(options.Dir); err != nil {
		return nil, nil, err
	}
	if err := inspect(path, func(tx *bolt.Tx) error { return checkBeforeUse(tx, options) }); err != nil {
		return nil, nil, err
	}
	db, err = openBolt(path, &bolt.Options{
		// Written at each commit, the list of free pages would cost megabytes a
		// commit after a backlog has drained. It is written on Close instead.
		NoFreelistSync: true,
		FreelistType:   bolt.FreelistMapType,
		// Growing the map stalls the writer until every reader has finished.
		InitialMmapSize: int(min(2*options.MaxBytes+1<<30, 1<<40)),
		OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
			var err error
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	})
	if err != nil {
		return nil, nil, err
	}
	if !stillAt(path, file) {
		return nil, nil, errors.Join(errors.New("it was replaced while it was being opened; start again"), db.Close())
	}
	removeDrafts(options.Dir)
	return db, file, nil
}

// stillAt catches a compaction or a restore that renamed another file into
// place while this process waited for the old one's lock.
func stillAt(path string, file *os.File) bool {
	opened, openedErr := file.Stat()
	current, err := os.Stat(path)
	return openedErr == nil && err == nil && os.SameFile(opened, current)
}

func openBolt(path string, options *bolt.Options) (db *bolt.DB, err error) {
	options.Timeout, options.PageSize = lockTimeout, pageSize
	err = guard(func() error {
		db, err = bolt.Open(path, 0o600, options)
		return err
	})
	_, isSystemError := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errors.New("another process is using it; stop that gateway, or give this one a spool.dir of its own")
	case err == nil, isSystemError, errors.Is(err, ErrDamaged):
		return db, err
	default:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
}

// create makes the file under another name first, since bbolt's own first
// write does not survive a power cut, and would leave a file that looks damaged.
func create(path string, id Identity) error {
	d, err := newDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer d.remove()
	db, err := openBolt(d.path(), &bolt.Options{})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error { return format(tx, id) })
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := d.link(path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// makeDir is os.MkdirAll, with each new directory synced into its parent.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
