package spool

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// A full disk fails deletes as well as inserts, since bbolt copies a page to
// change it. So intake stops early, and leaves two margins.
const (
	// headroom is disk space that the file owns but intake may not use. No other
	// process can take it, so draining always has room to commit.
	headroom = 4 << 20
	// growthStep is how much is asked of the disk at a time.
	growthStep = 16 << 20
	// maxDiskReserve is left to others, or a twentieth of a smaller disk.
	maxDiskReserve = 256 << 20
)

// FullError says that a batch was refused for lack of space, and what fills it.
type FullError struct {
	disk  bool
	limit int64
	need  int64
	usage usage
}

func byteCount(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

func (e *FullError) Error() string {
	cause := "the spool has reached spool.max_bytes (" + byteCount(e.limit) + ")"
	if e.disk {
		cause = "the spool's disk is full"
	}
	u := e.usage
	return fmt.Sprintf("%s and has no room for %s more: it holds %d pending messages (%s), %d dead letters (%s), %s of idempotency keys and %s of receipts",
		cause, byteCount(e.need), u.pending, byteCount(u.pendingBytes), u.dead, byteCount(u.deadBytes), byteCount(u.keyBytes), byteCount(u.receiptBytes))
}

// space decides whether there is room for a batch.
type space struct {
	file      *os.File
	maxBytes  int64
	spareDisk func(*os.File) (int64, error) // replaced by tests

	capacity int64 // the size at which intake will stop, as the disk last stood
	used     int64 // in pages that hold data, and admitted since they were counted
	owned    int64 // what the disk has set aside for the file
	// shortfall is what the last refused batch lacked, until room is made.
	shortfall int64
}

// measure counts the pages in use after a commit that left the file at size.
func (s *space) measure(db *bolt.DB, size int64) {
	stats := db.Stats()
	s.used = size - int64(stats.FreePageN+stats.PendingPageN)*pageSize
	s.owned = max(s.owned, size)
}

func (s *space) admit(need int64, u usage) error {
	overLimit := s.used + need - s.maxBytes
	if overLimit > 0 {
		s.shortfall = overLimit
		return &FullError{limit: s.maxBytes, need: need, usage: u}
	}
	if lack := s.used + need + headroom - s.owned; lack > 0 && !s.grow(lack) {
		s.shortfall = lack
		return &FullError{disk: true, need: need, usage: u}
	}
	s.used += need
	return nil
}

// grow gets at least lack more bytes from the disk, if it can spare them.
func (s *space) grow(lack int64) bool {
	spare, err := s.spareDisk(s.file)
	step := min(max(lack, growthStep), spare)
	if err != nil || step < lack || preallocate(s.file, s.owned, step) != nil {
		return false
	}
	s.owned += step
	return true
}

// spareDisk returns the free bytes on a file's disk, less the reserve.
func spareDisk(file *os.File) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Fstatfs(int(file.Fd()), &disk)
	blockSize := uint64(disk.Bsize)
	return int64(disk.Bavail*blockSize) - min(maxDiskReserve, int64(disk.Blocks*blockSize/20)), err
}

// survey brings capacity up to date with the disk.
func (s *space) survey() {
	s.capacity = s.maxBytes
	if spare, err := s.spareDisk(s.file); err == nil {
		s.capacity = min(s.maxBytes, s.owned-headroom+max(spare, 0))
	}
}

// wanted is how many bytes it would take to keep a tenth of the spool free, and
// to fit the last batch that was refused.
func (s *space) wanted() int64 { return max(s.used-s.capacity/10*9, s.shortfall) }
