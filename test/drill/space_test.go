//go:build linux

package drill

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"spoolgate/test/drill/fault"
	"spoolgate/test/drill/load"
)

func TestSpoolAtItsLimit(t *testing.T) {
	d := newParallelDrill(t, "--spool-max-bytes", "16MiB")
	runOutOfSpace(d, func() {})
}

func TestDiskFilledBySpool(t *testing.T) {
	d := newParallelDrill(t)
	d.volume(96 << 20)
	runOutOfSpace(d, func() {})
}

// TestDiskFilledByNeighbour leaves the disk without one free block, and so the
// gateway with only what its file already has.
func TestDiskFilledByNeighbour(t *testing.T) {
	d := newParallelDrill(t)
	runOutOfSpace(d, d.volume(256<<20).Fill)
}

// runOutOfSpace builds a backlog until intake is refused, and expects the spool
// to drain and take messages again with no help but the broker's return.
func runOutOfSpace(d *drill, squeeze func()) {
	d.exactlyOnce, d.tolerated = true, []string{"spool_full"}
	good := d.queue("main", nil)
	bulky := good
	bulky.Size = 32 << 10
	proxy := d.proxy()
	proxy.Set(fault.Cut)
	d.start()
	d.must(d.client.Flood(d.patiently(), load.Always(good), minAccepted))
	squeeze()

	for range scale(1, 3) {
		proxy.Set(fault.Cut)
		d.awaitBrokerState(proxy.Addr(), "down")
		// Large messages first, then small ones for whatever room those leave.
		d.publishUntilFull(load.Call{Route: load.Lines, Source: load.Always(bulky), Count: 8})
		d.publishUntilFull(load.Call{Route: load.Lines, Source: load.Always(good), Count: 20})
		d.faults++
		d.must(d.gateway.Restart(d.patiently()))
		ready, err := d.gateway.Get(d.patiently(), "/readyz")
		if d.must(err); !ready.Succeeded() {
			d.t.Errorf("with a full spool, /readyz answers %s", ready)
		}

		proxy.Set(fault.Healthy)
		relieved := time.Now()
		d.must(d.gateway.AwaitDrained(d.patiently()))
		d.eventually(func() error { return d.client.Deliver(d.patiently(), bulky) })
		d.awaitRecovery(relieved, good)
	}
	d.finish()
}

func (d *drill) publishUntilFull(call load.Call) {
	d.t.Helper()
	var err error
	for ctx := d.patiently(); err == nil; {
		_, err = d.client.Publish(ctx, call)
	}
	refusal, ok := errors.AsType[*load.ProblemError](err)
	if !ok || refusal.Status != http.StatusServiceUnavailable || refusal.Code != "spool_full" || refusal.RetryAfter == "" {
		d.t.Fatalf("intake ended with %v, want 503 spool_full with Retry-After", err)
	}
}
