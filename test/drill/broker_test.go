//go:build linux

package drill

import (
	"testing"
	"time"

	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// queueAge is how old a quorum queue must be before its node is killed. Killed
// within about half a second, RabbitMQ 4.2.5 comes back with the queue emptied
// and confirming nothing ("name_not_registered" in its log).
const queueAge = 2 * time.Second

// TestBroker holds the drills that spoil a whole node. They take turns on one.
func TestBroker(t *testing.T) {
	t.Parallel()
	node := rabbit.New(t, rabbit.Options{Series: series})
	t.Run("memory_alarm", func(t *testing.T) { alarm(t, node, "set_vm_memory_high_watermark", "0.000001", "0.6") })
	t.Run("disk_alarm", func(t *testing.T) { alarm(t, node, "set_disk_free_limit", "1000000GB", "50MB") })
	t.Run("killed", func(t *testing.T) { outage(newDrill(t, node), node.Kill) })
	t.Run("restarted", func(t *testing.T) {
		d := newDrill(t, node)
		outage(d, func() { d.must(node.Stop(d.patiently())) })
	})
}

func outage(d *drill, takeDown func()) {
	d.rate /= 2 // Most of the time goes in waiting for the node to boot.
	good := d.queue("main", rig.Quorum())
	d.start()
	d.mixedTraffic(good, load.Always(good))
	d.endure(queueAge)
	for range scale(1, 3) {
		d.strikeMidFlight(good, takeDown)
		d.awaitReason(good, "broker_unreachable")
		d.faults++
		d.awaitAccepted(minAccepted)
		d.must(d.node.Start(d.patiently()))
		d.awaitRecovery(time.Now(), good)
	}
	d.finish()
}

// alarm puts two gateways through one alarm. One sits it out and must cause no
// duplicates. The other is told to stop, and so loses the confirms it waits for.
func alarm(t *testing.T, node *rabbit.Node, command, raised, cleared string) {
	t.Helper()
	const (
		grace = 2 * time.Second
		// exitAllowance covers closing the spool once the grace period is over.
		exitAllowance = time.Second
	)
	flags := []string{"--amqp-heartbeat", heartbeat.String(), "--shutdown-grace", grace.String()}
	steady, stopped := newDrill(t, node, flags...), newDrill(t, node, flags...)
	steady.exactlyOnce = true
	stopped.name += "+SIGTERM"
	stopped.tolerated = []string{"unavailable"}
	good := map[*drill]load.Message{steady: steady.queue("main", rig.Quorum()), stopped: stopped.queue("main", rig.Quorum())}
	for d, message := range good {
		d.start()
		d.mixedTraffic(message, load.Always(message))
	}

	steady.ctl(command, raised)
	for d, message := range good {
		// More than the socket's buffers hold, so that a write can block.
		bulky := message
		bulky.Size = 256 << 10
		d.must(d.client.Flood(d.patiently(), load.Always(bulky), 32))
		d.awaitReason(message, "broker_blocked")
		d.faults++
	}
	signalled := time.Now()
	stopped.must(stopped.gateway.Stop(stopped.patiently()))
	if took := time.Since(signalled); took > grace+exitAllowance {
		t.Errorf("SIGTERM took %v with a grace period of %v", took, grace)
	}
	stopped.start()
	// Long enough for a gateway to mistake the alarm for a dead or stalled link.
	steady.endure(scale(maxHoldUp, 3*maxHoldUp))
	steady.awaitReason(good[steady], "broker_blocked")

	steady.ctl(command, cleared)
	over := time.Now()
	for d, message := range good {
		d.awaitRecovery(over, message)
		d.stopBackground()
	}
	steady.finish()
	stopped.finish()
}
