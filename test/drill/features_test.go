//go:build linux

package drill

import (
	"context"
	"fmt"

	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
)

// mixedTraffic is traffic with keys, order, delays, ttls and cancellations. It
// also blocks one ordering key for good's queue, until the drill ends.
func (d *drill) mixedTraffic(good load.Message, source load.Source) (stop func()) {
	d.t.Helper()
	blockage, err := d.client.Block(d.patiently(), good)
	d.must(err)
	d.mixed, d.blockage = true, blockage
	stop = d.inBackground(func(ctx context.Context) { d.client.RunMixed(ctx, source, d.rate) })
	d.awaitAccepted(minAccepted / 2)
	return stop
}

// awaitDrained waits until nothing is pending but what a blocked key holds, which
// shows that it holds up no other.
func (d *drill) awaitDrained() {
	d.t.Helper()
	d.eventually(func() error {
		var pending int
		for _, gateway := range d.replicas() {
			metrics, err := gateway.Metrics(d.t.Context())
			if err != nil {
				return err
			}
			pending += int(metrics.Sum("gateway_messages_pending"))
		}
		if held := d.blockage.Waiting.Count; pending > held {
			return fmt.Errorf("%d messages stay pending, of which a blocked key explains %d", pending, held)
		}
		return nil
	})
}

func (d *drill) liftBlockage() {
	d.t.Helper()
	if d.blockage == (load.Blockage{}) {
		return
	}
	d.must(d.client.Lift(d.patiently(), d.blockage))
	d.blockage = load.Blockage{}
	d.awaitDrained()
}

// expectEveryFeature keeps a check that had nothing to judge from passing.
func (d *drill) expectEveryFeature(verdict history.Verdict) {
	d.t.Helper()
	counts := map[string]int{
		"repeated":  verdict.Repeats,
		"ordered":   verdict.Ordered,
		"delayed":   verdict.Delayed,
		"expired":   verdict.DeadOf["expired"],
		"cancelled": verdict.DeadOf["cancelled"],
	}
	d.t.Logf("messages by feature: %v", counts)
	for feature, count := range counts {
		if count == 0 {
			d.t.Errorf("no message was %s", feature)
		}
	}
}
