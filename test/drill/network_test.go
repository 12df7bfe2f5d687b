//go:build linux

package drill

import (
	"testing"
	"time"

	"spoolgate/test/drill/fault"
	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

const (
	// maxFailover is the promised time from noticing a failure to delivering elsewhere.
	maxFailover = 2 * time.Second
	heartbeat   = 2 * time.Second
	// silenceNoticed is how long the AMQP client takes to give up on a silent peer.
	silenceNoticed = heartbeat * 3 / 2
)

// TestLink breaks two addresses in turn, until enough breaks have caught messages
// in flight. From the second on, only a recovered address can take over.
func TestLink(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		link    fault.Link
		noticed time.Duration
	}{
		"cut":        {fault.Cut, 0},
		"black_hole": {fault.BlackHole, silenceNoticed},
		"stalled":    {fault.RepliesStalled, silenceNoticed},
	} {
		t.Run(name, func(t *testing.T) {
			d := newParallelDrill(t, "--amqp-heartbeat", heartbeat.String())
			good := d.queue("main", rig.Quorum())
			victim, spare := d.proxy(), fault.NewProxy(t, d.node.Address())
			d.gateway.AMQPURLs = append(d.gateway.AMQPURLs, amqpURL("guest", "guest", spare.Addr(), ""))
			d.start()
			d.mixedTraffic(good, load.Always(good))

			verdict := d.bystander(good, test.noticed+maxFailover)
			for ctx := d.patiently(); d.faults < scale(2, 4); victim, spare = spare, victim {
				d.must(ctx.Err())
				d.awaitBrokerState(spare.Addr(), "connected")
				lostBefore := d.metric("gateway_retries_total", "reason=lost_confirm")
				d.strikeMidFlight(good, func() { victim.Set(test.link) })
				d.awaitBrokerState(victim.Addr(), "down")
				d.must(d.client.Deliver(ctx, good))
				if d.metric("gateway_retries_total", "reason=lost_confirm") > lostBefore {
					d.faults++
				}
				victim.Set(fault.Healthy)
			}
			verdict()
			d.finish()
		})
	}
}

func TestFirstAddressDead(t *testing.T) {
	t.Parallel()
	for name, deadAddress := range map[string]func(*drill) string{
		"refusing": func(d *drill) string {
			address, err := rig.FreeAddress(d.patiently())
			d.must(err)
			return address
		},
		"silent": func(d *drill) string {
			proxy := fault.NewProxy(d.t, d.node.Address())
			proxy.Set(fault.BlackHole)
			return proxy.Addr()
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newParallelDrill(t)
			d.exactlyOnce = true
			good, dead := d.queue("main", rig.Quorum()), deadAddress(d)
			d.gateway.AMQPURLs = []string{amqpURL("guest", "guest", dead, ""), d.node.URL()}
			d.start()
			if took := d.awaitRecovery(time.Now(), good); took > maxFailover {
				t.Errorf("the first delivery took %v, want at most %v", took, maxFailover)
			}
			d.awaitBrokerState(dead, "down")
			d.faults++
			d.traffic(load.Always(good))
			d.awaitAccepted(minAccepted)
			d.finish()
		})
	}
}

func TestLinkLostWithData(t *testing.T) {
	d := newParallelDrill(t)
	loseDataInFlight(d)
	d.finish()
}

// loseDataInFlight lets publishes pile up on the only link, then drops them with it.
func loseDataInFlight(d *drill) {
	good := d.queue("main", rig.Quorum())
	proxy := d.proxy()
	d.start()
	d.mixedTraffic(good, load.Always(good))
	for range scale(1, 5) {
		proxy.Set(fault.BlackHole)
		d.awaitAccepted(minAccepted / 2)
		proxy.Set(fault.Cut)
		d.awaitBrokerState(proxy.Addr(), "down")
		d.faults++
		proxy.Set(fault.Healthy)
		d.awaitRecovery(time.Now(), good)
	}
}
