//go:build linux && drills

package drill

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// The first two replicas own the keys, so that the third can be retired.
const retiree, newcomer = 2, 3

func replicaName(i int) string { return fmt.Sprint("gateway-", i) }

// A fleet is the replicas of a drill, with the settings file that they share.
type fleet struct {
	*drill
	gateways []*rig.Gateway // by number, whether they are members or not
	dir      string
}

// TestReplicas kills three gateways and three broker nodes in turn behind a
// round-robin proxy, then adds one replica and retires another. It runs alone,
// as it has seven servers.
func TestReplicas(t *testing.T) {
	haproxy := findHAProxy(t)
	cluster := rabbit.NewCluster(t, 3, rabbit.Options{Series: series})
	f := newFleet(t, cluster)
	f.rate /= 3 // Each message is stored three times, and many are forwarded.
	f.tolerated = []string{"balancer", "replica_unreachable", "draining"}
	good := f.queue("main", rig.Quorum())
	f.setMembers(0, 1, retiree)
	f.client = load.NewClient(f.balance(haproxy, f.gateways))
	f.mixedTraffic(good, withUnroutable(good))
	f.endure(queueAge)

	for range 2 {
		for i, node := range cluster.Nodes {
			f.killAndRestart(f.gateways[i], node, good)
		}
	}

	f.setMembers(0, 1, retiree, newcomer)
	f.awaitShare(f.gateways[newcomer])
	f.retire()
	f.completeHistory() // The retiree's statuses leave with it.
	f.must(f.gateways[retiree].Stop(f.patiently()))
	f.setMembers(0, 1, newcomer)
	f.mixedTraffic(good, withUnroutable(good))
	f.awaitShare(f.gateways[newcomer])
	f.finish()
}

func newFleet(t *testing.T, cluster *rabbit.Cluster) *fleet {
	t.Helper()
	f := &fleet{drill: newDrill(t, cluster.Nodes[0]), dir: t.TempDir()}
	f.gateways = []*rig.Gateway{f.gateway}
	for range newcomer {
		f.gateways = append(f.gateways, rig.NewStopped(t, rig.Options{Binary: f.gateway.Binary}))
	}
	secret := filepath.Join(f.dir, "secret")
	f.must(os.WriteFile(secret, []byte(rand.Text()), 0o600))
	for i, gateway := range f.gateways {
		gateway.AMQPURLs = cluster.URLs()
		gateway.Args = slices.Concat(electionFlags, []string{
			"--config", f.settingsFile(), "--cluster-name", replicaName(i), "--cluster-secret-file", secret,
			"--cluster-key-owners", replicaName(0) + "," + replicaName(1),
		})
	}
	return f
}

func (f *fleet) settingsFile() string { return filepath.Join(f.dir, "gateway.yaml") }

// setMembers changes cluster.peers as a rollout would: those that run learn of a
// new member, without a restart, before it starts. The first is always gateway-0.
func (f *fleet) setMembers(numbers ...int) {
	f.t.Helper()
	var entries []string
	var members []*rig.Gateway
	for _, i := range numbers {
		entries = append(entries, fmt.Sprintf("%s: %q", replicaName(i), f.gateways[i].URL))
		members = append(members, f.gateways[i])
	}
	draft := f.settingsFile() + ".new"
	f.must(os.WriteFile(draft, fmt.Appendf(nil, "cluster: {peers: {%s}}\n", strings.Join(entries, ", ")), 0o600))
	f.must(os.Rename(draft, f.settingsFile()))

	for _, gateway := range members {
		if !gateway.Running() {
			f.must(gateway.Start(f.patiently()))
		}
		f.eventually(func() error {
			if known := ask[struct{ Replicas []struct{ Name string } }](f, gateway, http.MethodGet, "/v1/replicas", ""); len(known.Replicas) != len(members) {
				return fmt.Errorf("%s knows the replicas %v, want %d", gateway.URL, known.Replicas, len(members))
			}
			return nil
		})
	}
	f.peers = members[1:]
}

// killAndRestart has a gateway and a broker node down together.
func (f *fleet) killAndRestart(gateway *rig.Gateway, node *rabbit.Node, good load.Message) {
	f.t.Helper()
	f.strikeMidFlight(good, gateway.Kill)
	f.endure(time.Second / 2)
	node.Kill()
	f.faults += 2
	f.kills++
	f.endure(time.Second)
	f.must(gateway.Start(f.patiently()))
	f.awaitRecovery(time.Now(), good)
	f.must(node.Start(f.patiently()))
	f.must(gateway.AwaitMetric(f.patiently(), 1, "gateway_broker_state", "address="+node.Address(), "state=connected"))
	f.endure(queueAge)
}

// awaitShare waits until a gateway has stored its part of some more traffic.
func (f *fleet) awaitShare(gateway *rig.Gateway) {
	f.t.Helper()
	accepted := func() float64 {
		metrics, err := gateway.Metrics(f.patiently())
		f.must(err)
		return metrics.Sum("gateway_messages_accepted_total")
	}
	want := accepted() + minAccepted/2
	f.eventually(func() error {
		if got := accepted(); got < want {
			return fmt.Errorf("%s has accepted %v messages, want %v", gateway.URL, got, want)
		}
		return nil
	})
}

// retire drains the retiree amid traffic, by way of another replica, until it is safe to remove.
func (f *fleet) retire() {
	f.t.Helper()
	there := "?replica=" + replicaName(retiree)
	ask[struct{}](f, f.gateway, http.MethodPost, "/v1/admin/drain"+there, "")
	f.eventually(func() error {
		for _, filter := range []string{`{"all":true}`, `{"reason":"cancelled"}`} {
			ask[struct{}](f, f.gateway, http.MethodPost, "/v1/dead-letters/discard"+there, filter)
		}
		overview := ask[struct {
			Safe  bool `json:"safe_to_remove"`
			Spool json.RawMessage
		}](f, f.gateway, http.MethodGet, "/v1/overview"+there, "")
		if !overview.Safe {
			return fmt.Errorf("it is not safe to remove: %s", overview.Spool)
		}
		return nil
	})
	f.awaitAccepted(minAccepted)
}

// ask makes a call that has to succeed, and decodes its answer.
func ask[T any](f *fleet, gateway *rig.Gateway, method, path, body string) (decoded T) {
	f.t.Helper()
	answer, err := gateway.Do(f.patiently(), rig.Request{Method: method, Path: path, Body: []byte(body)})
	if f.must(err); !answer.Succeeded() {
		f.t.Fatalf("%s %s: %s", method, path, answer)
	}
	f.must(json.Unmarshal(answer.Body, &decoded))
	return decoded
}
