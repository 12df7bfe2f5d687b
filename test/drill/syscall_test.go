//go:build linux

package drill

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

func TestFailedWrite(t *testing.T) {
	failEachCall(newParallelDrill(t), "pwrite64", scale(20, 60), false)
}

func TestFailedSync(t *testing.T) {
	failEachCall(newParallelDrill(t), "fdatasync", scale(12, 30), true)
}

// failEachCall runs the gateway once for each n up to last, with its nth use of
// a system call failing. The power is then cut, so that a 202 which rested on
// that call shows as a loss. strace counts for each thread, so the failures
// sweep through start-up, accepts and outcomes without hitting each exactly once.
func failEachCall(d *drill, call string, last int, mustExit bool) {
	if output, err := exec.CommandContext(d.patiently(), "strace", "-qq", "-e", "trace=none", "true").CombinedOutput(); err != nil {
		cannotRun(d.t, "strace", fmt.Errorf("%w %s", err, output))
	}
	volume := d.volume(256 << 20)
	d.tolerated = []string{"internal", "unavailable"}
	good := d.queue("main", rig.Quorum())
	trace := filepath.Join(d.t.TempDir(), "trace")
	injected := func() bool {
		calls, _ := os.ReadFile(trace) // Absent until strace has started.
		return bytes.Contains(calls, []byte("(INJECTED)"))
	}

	for n := 1; n <= last; n++ {
		d.must(os.RemoveAll(trace))
		d.gateway.Wrapper = []string{
			"strace", "-f", "-qq", "--seccomp-bpf", "-o", trace, "-e", "signal=none",
			"-e", "trace=" + call, "-e", fmt.Sprintf("inject=%s:error=EIO:when=%d", call, n),
		}
		ctx := d.patiently()
		if err := d.gateway.Start(ctx); err != nil && !injected() {
			d.t.Fatal(err)
		}
		for !injected() {
			d.must(ctx.Err())
			_, _ = d.client.Publish(ctx, load.Call{Route: load.Array, Source: withUnroutable(good), Count: 10, Wait: time.Duration(n%2) * time.Second})
		}
		d.faults++
		if mustExit {
			// After a failed sync, nothing that the kernel says of the file can be trusted.
			if err := d.gateway.Wait(ctx); !errors.As(err, new(*exec.ExitError)) {
				d.t.Fatalf("after %s number %d failed, the gateway ended with %v, want a failure", call, n, err)
			}
		}
		d.gateway.Kill()
		volume.CutPower()
		volume.RestorePower()
	}

	d.gateway.Wrapper = nil
	repaired := time.Now()
	d.start()
	d.awaitRecovery(repaired, good)
	d.must(d.client.Flood(d.patiently(), load.Always(good), minAccepted))
	d.finish()
}
