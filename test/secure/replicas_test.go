package secure

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"spoolgate/test/rig"
)

const clusterSecret = "cluster-secret-4f9d1c22"

// replicas are gateways by their names, each of which is one letter.
type replicas map[string]gateway

func prepareReplicas(t *testing.T, names string) replicas {
	t.Helper()
	rs := replicas{}
	for name := range strings.SplitSeq(names, "") {
		rs[name] = prepare(t)
		rs[name].Args = append(rs[name].Args, "--cluster-name", name)
		rs[name].write(t, "secret", clusterSecret)
	}
	return rs
}

// settings lists the replicas named in peers and owners, and adds further fields.
func (rs replicas) settings(peers, owners, fields string) string {
	var urls []string
	for name := range strings.SplitSeq(peers, "") {
		urls = append(urls, fmt.Sprintf("%s: %q", name, rs[name].URL))
	}
	return callers("") + fmt.Sprintf("cluster: {secret_file: $DIR/secret, peers: {%s}, key_owners: %s, %s}\n",
		strings.Join(urls, ", "), array(strings.Split(owners, "")...), fields)
}

func startReplicas(t *testing.T, names, owners string) replicas {
	t.Helper()
	rs := prepareReplicas(t, names)
	for _, g := range rs {
		g.start(t, rs.settings(names, owners, ""))
	}
	return rs
}

func (c client) keyed(key string) client { return c.with("Idempotency-Key", key) }

func (c client) unreachable(t *testing.T, route, body string) rig.Problem {
	t.Helper()
	return c.refused(t, route, body, http.StatusServiceUnavailable, "replica_unreachable")
}

func TestRequestsReachTheReplicaTheyName(t *testing.T) {
	t.Parallel()
	rs, queue := startReplicas(t, "ab", "a"), newQueue(t)
	viaA, viaB, ops := rs["a"].as(aliceKey), rs["b"].as(aliceKey), rs["a"].as(opsKey)
	onA, onB := viaA.settle(t, unroutable).ID, viaB.accept(t, delayed).ID
	message := single + "/" + onB

	viaA.call(t, "GET "+message+"/envelope", "", http.StatusOK)
	rs["a"].as(bobKey).refused(t, "GET "+message, "", http.StatusNotFound, "not_found")
	viaA.call(t, "POST "+message+"/cancel", "", http.StatusOK)
	equal(t, "b's dead letters", viaA.listed(t, "GET "+single+"?status=failed,returned&replica=b", ""), onB)
	equal(t, "a's dead letters", viaB.listed(t, "GET "+single+"?status=failed,returned&replica=a", ""), onA)
	viaA.call(t, "POST "+message+"/replay", fmt.Sprintf(`{"to":{"routing_key":%q}}`, queue), http.StatusOK)
	equal(t, "the replayed message", viaA.finalStatus(t, onB).Status, rig.Acked)

	const unknown = "5e1c07a2-91d4-4b3f-8000-00000000002a"
	ids := idsToLookUp(onB, unknown, onA, onB)
	equal(t, "alice's lookup", viaA.listed(t, "POST "+lookup, ids), strings.Join([]string{onB, "null", onA, onB}, " "))
	equal(t, "bob's lookup", rs["a"].as(bobKey).listed(t, "POST "+lookup, ids), "null null null null")

	equal(t, "the overview's replica", ops.overview(t, "b").Replica, "b")
	for _, query := range []string{"", "?replica=c", "?replica=" + rs["b"].Address()} {
		contains(t, "the problem", ops.refused(t, "GET /v1/overview"+query, "", http.StatusBadRequest, "invalid_request").Detail, "a, b")
	}
	ops.call(t, "POST /v1/admin/drain?replica=b", "", http.StatusOK)
	viaB.refused(t, "GET /readyz", "", http.StatusServiceUnavailable, "draining")
	equal(t, "a status on the draining replica", viaA.finalStatus(t, onB).Status, rig.Acked)
	equal(t, "safe_to_remove", ops.overview(t, "b").SafeToRemove, true)
	contains(t, "b's log", rs["b"].Logs(), `"action":"drain","caller":"ops"`)

	// The owner checks the key again, by its own settings.
	rs["b"].reload(t, settingsFile, strings.Replace(rs.settings("ab", "a", ""), hash(aliceKey), hash("another"), 1))
	viaA.refused(t, "GET "+message, "", http.StatusUnauthorized, "unauthorized")
}

func TestKeysHaveOneOwner(t *testing.T) {
	t.Parallel()
	rs, queue := startReplicas(t, "abc", "ab"), newQueue(t)
	const partitions = 8
	for partition := range partitions {
		via := func(name string) client { return rs[name].as(aliceKey).with("Partition-Key", fmt.Sprint(partition)) }
		id := via("c").keyed("k").settle(t, hello(queue)).ID
		for name := range rs {
			repeat := via(name).keyed("k").accept(t, hello(queue))
			if repeat.ID != id || !repeat.Duplicate {
				t.Errorf("a repeat through %s gave %+v, want a duplicate of %s", name, repeat, id)
			}
			equal(t, "a lookup through "+name, via(name).listed(t, "POST "+lookup, `{"idempotency_keys":["k","other"]}`), id+" null")
			via(name).keyed("k").refused(t, "POST "+single, unroutable, http.StatusUnprocessableEntity, "idempotency_conflict")
		}
	}
	equal(t, "the number delivered", len(arrivals(t, queue)), partitions)
	stored := func(name string) int { return rs["c"].as(opsKey).overview(t, name).Spool.Accepted }
	if a, b, c := stored("a"), stored("b"), stored("c"); a == 0 || b == 0 || c != 0 {
		t.Errorf("a, b and c stored %d, %d and %d; want some on each key owner, and no others", a, b, c)
	}

	const bytes = "\x00\xff raw"
	rs["c"].as(aliceKey).with("Content-Type", "image/png").call(t, "POST /v1/publish"+waiting+"&ordering_key=o&routing_key="+queue, bytes, http.StatusOK)
	forwarded := must(broker.ConsumeAll(t.Context(), queue))[0]
	equal(t, "a forwarded raw message", forwarded.ContentType+string(forwarded.Body), "image/png"+bytes)
	equal(t, "the number on c", stored("c"), 0)
}

func TestAnUnreachableOwnerIsNeverTakenForAnUnknownMessage(t *testing.T) {
	t.Parallel()
	rs := startReplicas(t, "ab", "b")
	alice := rs["a"].as(aliceKey)
	id := alice.keyed("k").accept(t, delayed).ID
	rs["b"].Kill()

	own := alice.accept(t, delayed).ID
	alice.unreachable(t, "GET "+single+"/"+id, "")
	alice.unreachable(t, "POST "+lookup, idsToLookUp(own, id))
	alice.unreachable(t, "POST "+lookup, `{"idempotency_keys":["k"]}`)
	alice.unreachable(t, "GET "+single+"?status=pending&replica=b", "")
	alice.keyed("k").unreachable(t, "POST "+single, delayed)
	alice.call(t, "GET /readyz", "", http.StatusOK)

	rig.Must(t, rs["b"].Start(t.Context()))
	equal(t, "the repeat's ID", alice.keyed("k").accept(t, delayed).ID, id)
}

func TestARequestIsForwardedOnceAtMost(t *testing.T) {
	t.Parallel()
	rs := prepareReplicas(t, "abc")
	id := rs["c"].start(t, callers("")).as(aliceKey).accept(t, delayed).ID
	// Each takes the other for c's heir.
	rs["a"].start(t, rs.settings("ab", "a", "heirs: {c: b}"))
	rs["b"].start(t, rs.settings("ab", "a", "heirs: {c: a}"))

	alice := rs["a"].as(aliceKey)
	contains(t, "the problem", alice.unreachable(t, "GET "+single+"/"+id, "").Detail, "another replica forwarded this")
	alice.unreachable(t, "POST "+lookup, idsToLookUp(id))
}

func TestPeersMustSignForTheReceiver(t *testing.T) {
	t.Parallel()
	rs := startReplicas(t, "ab", "b")
	alice := rs["a"].as(aliceKey)
	id := alice.keyed("k").accept(t, delayed).ID
	rs["b"].as(aliceKey).with("X-Gateway-Peer-Signature", "made-up").refused(t, "GET "+single+"/"+id, "", http.StatusForbidden, "forbidden")

	rs["a"].reload(t, "secret", "another-cluster-secret")
	contains(t, "the problem", alice.unreachable(t, "GET "+single+"/"+id, "").Detail, "cluster.secret_file")
	alice.keyed("new").unreachable(t, "POST "+single, delayed)

	// With the right secret, b's URL leads to a.
	rs["a"].reload(t, "secret", clusterSecret)
	rs["a"].reload(t, settingsFile, strings.Replace(rs.settings("ab", "b", ""), rs["b"].URL, rs["a"].URL, 1))
	alice.unreachable(t, "GET "+single+"/"+id, "")

	// Nor is the 404 of some other server taken for b's.
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	rs["a"].reload(t, settingsFile, strings.Replace(rs.settings("ab", "b", ""), rs["b"].URL, stranger.URL, 1))
	alice.unreachable(t, "GET "+single+"/"+id, "")
}

func TestTheClusterSecretRotatesUnderLoad(t *testing.T) {
	t.Parallel()
	const next = "next-cluster-secret-08aa"
	rs := startReplicas(t, "ab", "b")
	traffic := startLoad(t, rs["a"].as(aliceKey))
	for _, secrets := range []string{clusterSecret + "\n" + next, next + "\n" + clusterSecret, next} {
		for _, g := range rs {
			g.reload(t, "secret", secrets)
			traffic.progress()
		}
	}
	traffic.finish()
}

func TestPeersOverTLS(t *testing.T) {
	t.Parallel()
	rs, ca := prepareReplicas(t, "ab"), newAuthority()
	settings := strings.ReplaceAll(rs.settings("ab", "b", "ca_file: $DIR/peer-ca.pem"), "http:", "https:") + mutualHTTPS
	for name, g := range rs {
		g.write(t, "server.pem", ca.issue(name, loopback).both())
		g.write(t, "ca.pem", ca.pem)
		g.write(t, "peer-ca.pem", ca.pem)
		g.start(t, settings)
	}
	alice := rs["a"].as(aliceKey).over(ca.trustedBy(ca.issue("alice")))
	traffic := startLoad(t, alice)
	for name, g := range rs {
		g.reload(t, "server.pem", ca.issue(name, loopback).both())
		traffic.progress()
	}
	traffic.finish()

	rs["a"].reload(t, "peer-ca.pem", newAuthority().pem)
	contains(t, "the problem", alice.keyed("k").unreachable(t, "POST "+single, delayed).Detail, "unknown authority")
}
