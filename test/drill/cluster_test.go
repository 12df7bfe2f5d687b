//go:build linux

package drill

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// electionFlags keep the nacks of a queue without a leader from using up a message's attempts.
var electionFlags = []string{"--retry-max", "1s", "--retry-max-attempts", "1000"}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := rabbit.NewCluster(t, 3, rabbit.Options{Series: series})
	survivor, leader, follower := cluster.Nodes[0], cluster.Nodes[1], cluster.Nodes[2]

	// begin starts traffic to a quorum queue whose leader is on leader.
	begin := func(t *testing.T) (*drill, load.Message) {
		t.Helper()
		d := newDrill(t, survivor, electionFlags...)
		d.gateway.AMQPURLs = cluster.URLs()
		d.broker.URL = leader.URL() // A queue starts on the node that declares it.
		good := d.queue("main", rig.Quorum())
		d.broker.URL = survivor.URL()
		d.rate /= 3 // Each message is stored three times, and the nodes take long to boot.
		d.start()
		d.mixedTraffic(good, load.Always(good))
		d.endure(queueAge)
		return d, good
	}

	t.Run("leader_killed", func(t *testing.T) {
		d, good := begin(t)
		if queues := d.ctl("list_queues", "name", "leader"); !strings.Contains(queues, good.Queue+"\t"+leader.Name) {
			t.Fatalf("the leader is not on %s:\n%s", leader.Name, queues)
		}
		verdict := d.bystander(d.queue("classic", nil), maxHoldUp)
		d.strikeMidFlight(good, leader.Kill)
		d.faults++
		d.awaitRecovery(time.Now(), good)
		d.must(leader.Start(d.patiently()))
		d.awaitBrokerState(leader.Address(), "connected")
		verdict()
		d.finish()
	})

	t.Run("majority_lost", func(t *testing.T) {
		d, good := begin(t)
		verdict := d.bystander(d.queue("classic", nil), maxHoldUp)
		d.strikeMidFlight(good, func() { follower.Kill(); leader.Kill() })
		stuck, err := d.client.Publish(d.patiently(), load.Call{Source: load.Always(good)})
		d.must(err)
		d.endure(scale(maxHoldUp+time.Second, 4*maxHoldUp))
		status, err := d.client.Status(d.patiently(), stuck.First, 0)
		if d.must(err); status.Final() {
			t.Errorf("without a majority, a message became %+v", status)
		}
		d.faults++
		verdict()

		booting, ctx := errgroup.WithContext(d.patiently())
		booting.Go(func() error { return leader.Start(ctx) })
		booting.Go(func() error { return follower.Start(ctx) })
		d.must(booting.Wait())
		d.awaitRecovery(time.Now(), good)
		d.finish()
	})

	t.Run("rolling_restart", func(t *testing.T) {
		d, good := begin(t)
		verdict := d.bystander(good, patience) // For the figures: an election has no promised time.
		for _, node := range cluster.Nodes {
			d.strikeMidFlight(good, func() { d.must(node.Stop(d.patiently())) })
			d.faults++
			d.awaitRecovery(time.Now(), good)
			d.must(node.Start(d.patiently()))
			d.awaitBrokerState(node.Address(), "connected")
		}
		verdict()
		d.finish()
	})
}
