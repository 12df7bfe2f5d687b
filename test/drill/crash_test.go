//go:build linux

package drill

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"spoolgate/test/drill/fault"
	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

func TestKill(t *testing.T) {
	d := newParallelDrill(t)
	crashRepeatedly(d, scale(8, 70), d.kill)
	d.finish()
}

func TestPowerLoss(t *testing.T) {
	d := newParallelDrill(t)
	crashRepeatedly(d, scale(5, 30), d.powerCut(d.volume(512<<20)))
	d.finish()
}

func TestTerminate(t *testing.T) {
	d := newParallelDrill(t)
	d.exactlyOnce, d.tolerated = true, []string{"unavailable"}
	good := d.queue("main", rig.Quorum())
	d.start()
	d.mixedTraffic(good, withUnroutable(good))
	for range scale(3, 15) {
		d.awaitAccepted(1 + rand.IntN(d.rate/2))
		d.must(d.gateway.Stop(d.patiently()))
		d.faults++
		stopped := time.Now()
		d.start()
		d.awaitRecovery(stopped, good)
	}
	d.finish()
}

// crashRepeatedly crashes the gateway while it makes its spool, under load, and
// while it recovers from an earlier crash.
func crashRepeatedly(d *drill, rounds int, crash func()) {
	good := d.queue("main", rig.Quorum())
	var startUp time.Duration
	for range 1 + rounds/4 {
		d.gateway.Kill()
		d.must(os.RemoveAll(d.gateway.SpoolDir))
		d.must(d.gateway.Launch(d.patiently()))
		d.awaitSpoolDir()
		time.Sleep(rand.N(3 * time.Millisecond))
		crash()
		began := time.Now()
		d.start()
		startUp = time.Since(began)
	}

	d.mixedTraffic(good, withUnroutable(good))
	for round := range rounds {
		d.awaitAccepted(1 + rand.IntN(d.rate/2))
		d.strikeMidFlight(good, crash)
		if round%3 == 0 {
			d.must(d.gateway.Launch(d.patiently()))
			time.Sleep(rand.N(startUp))
			crash()
		}
		crashed := time.Now()
		d.start()
		d.awaitRecovery(crashed, good)
	}
}

// strikeMidFlight crashes the gateway somewhere in the life of a burst: paced
// traffic alone would leave it idle at most instants.
func (d *drill) strikeMidFlight(message load.Message, crash func()) {
	burst := load.Call{Route: load.Lines, Source: load.Always(message), Count: scale(200, 500)}
	_, err := d.client.Publish(d.patiently(), burst)
	d.must(err)
	stop := d.inBackground(func(ctx context.Context) { _, _ = d.client.Publish(ctx, burst) })
	defer stop()
	time.Sleep(rand.N(20 * time.Millisecond))
	crash()
}

// withUnroutable mixes in messages that no queue takes, so that dead letters go
// through the fault too.
func withUnroutable(good load.Message) load.Source {
	unroutable := load.Message{RoutingKey: good.Queue + "-missing", MayDieOf: []string{"no_route"}}
	return load.Mixed(load.Always(good), 50, load.Always(unroutable))
}

// awaitSpoolDir polls far faster than the other waits, since making a spool
// takes only a few milliseconds.
func (d *drill) awaitSpoolDir() {
	for ctx := d.patiently(); d.gateway.Running(); time.Sleep(100 * time.Microsecond) {
		d.must(ctx.Err())
		if _, err := os.Stat(d.gateway.SpoolDir); err == nil {
			return
		}
	}
}

func (d *drill) kill() {
	d.sendKill()
	d.gateway.Kill()
}

func (d *drill) sendKill() {
	if err := d.gateway.Signal(syscall.SIGKILL); err != nil {
		d.t.Fatalf("the gateway ended before it was killed: %v", err)
	}
	d.faults++
	d.kills++
}

// powerCut returns a crash that also drops whatever volume had not synced.
func (d *drill) powerCut(volume *fault.Volume) func() {
	return func() {
		d.sendKill() // First, since a machine without power sees no I/O errors.
		volume.CutPower()
		d.gateway.Kill()
		volume.RestorePower()
	}
}

// volume moves the spool to a file system of its own.
func (d *drill) volume(size int) *fault.Volume {
	d.t.Helper()
	volume, err := fault.NewVolume(d.t, size)
	if err != nil {
		cannotRun(d.t, "root, a loop device and mkfs.ext4", err)
	}
	d.t.Cleanup(d.gateway.Kill) // Before the unmount.
	d.gateway.SpoolDir = filepath.Join(volume.Dir, "data")
	return volume
}
