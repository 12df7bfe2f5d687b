//go:build linux

package drill

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// startCapped starts the gateway and samples its anonymous memory, which is what
// a container's limit kills for: the kernel can always drop the spool's mapped
// pages. The verdict fails the drill if the peak passed limit.
func (d *drill) startCapped(limit uint64) (verdict func()) {
	d.t.Helper()
	d.gateway.Binary = obtain(d.t, sharedBinaries).plain
	d.start()
	process, err := procfs.NewProc(d.gateway.PID())
	d.must(err)
	var peak uint64
	stop := d.inBackground(func(ctx context.Context) {
		for pace := time.Tick(20 * time.Millisecond); err == nil && ctx.Err() == nil; <-pace {
			var status procfs.ProcStatus
			status, err = process.NewStatus()
			peak = max(peak, status.RssAnon)
		}
	})
	return func() {
		d.t.Helper()
		stop()
		d.must(err)
		d.t.Logf("memory peaked at %s", humanize.IBytes(peak))
		if peak == 0 || peak > limit {
			d.t.Errorf("want a peak of at most %s", humanize.IBytes(limit))
		}
	}
}
