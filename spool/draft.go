package spool

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

const draftPattern = fileName + ".draft-*"

// draft is a file that takes the spool's name only once it is whole and synced.
type draft struct {
	file *os.File
}

func newDraft(dir string) (*draft, error) {
	if err := makeDir(dir); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, draftPattern)
	return &draft{file: file}, err
}

// removeDrafts clears away what a crash left. The caller holds the spool's lock.
func removeDrafts(dir string) {
	entries, _ := os.ReadDir(dir) // a stray draft only takes space
	for _, entry := range entries {
		if isDraft, _ := filepath.Match(draftPattern, entry.Name()); isDraft {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (d *draft) path() string { return d.file.Name() }

func (d *draft) remove() {
	_, _ = d.file.Close(), os.Remove(d.path())
}

// link gives the draft a name. Unlike a rename, it cannot replace the spool of
// a process that won a race.
func (d *draft) link(path string) error {
	if err := d.file.Sync(); err != nil {
		return err
	}
	if err := os.Link(d.path(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// replace puts the draft in a file's place, and returns the two sizes.
func (d *draft) replace(path string) (before, after int64, err error) {
	old, oldErr := os.Stat(path)
	fresh, err := d.file.Stat()
	if err := errors.Join(oldErr, err); err != nil {
		return 0, 0, err
	}
	// An operator may be root, and the gateway not.
	owner := old.Sys().(*syscall.Stat_t)
	if err := errors.Join(d.file.Chown(int(owner.Uid), int(owner.Gid)), d.file.Chmod(old.Mode()), d.file.Sync()); err != nil {
		return 0, 0, err
	}
	if err := os.Rename(d.path(), path); err != nil {
		return 0, 0, err
	}
	return old.Size(), fresh.Size(), syncDir(filepath.Dir(path))
}
