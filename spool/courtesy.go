package spool

import (
	"cmp"
	"context"
	"os"
	"time"
)

// giveWay rests after a step of long work, if messages are being accepted. The
// work then has the disk for a quarter of the time, so most requests find it free.
func (s *Spool) giveWay(ctx context.Context, began time.Time) {
	if time.Since(s.synced.Load().lastAccepted.time()) < time.Second {
		select {
		case <-time.After(3 * time.Since(began)):
		case <-ctx.Done():
		}
	}
}

// trickle writes a large file on the spool's disk. It syncs as it goes, since
// the spool's own fsyncs would wait for gigabytes of dirty pages.
type trickle struct {
	file     *os.File
	unsynced int
	synced   func(began time.Time) error
}

func (t *trickle) Write(p []byte) (int, error) {
	const syncBytes = 512 << 10
	n, err := t.file.Write(p)
	if t.unsynced += n; err == nil && t.unsynced >= syncBytes {
		began := time.Now()
		t.unsynced, err = 0, cmp.Or(t.file.Sync(), t.synced(began))
	}
	return n, err
}
