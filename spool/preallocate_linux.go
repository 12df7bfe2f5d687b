package spool

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// preallocate sets disk space aside for a file without changing its length.
func preallocate(file *os.File, offset, size int64) error {
	err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, size)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // on such a file system the disk's reserve is the only margin
	}
	return err
}
