package secure

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"spoolgate/test/rig"
)

// awaitKeyedWork waits until a keyed publish is accepted.
func (c client) awaitKeyedWork(t *testing.T) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		resp, err := c.keyed("probe").try(t, "POST "+single, delayed)
		if err == nil {
			_, err = resp.Status()
		}
		return err
	})
}

func TestPeersWithOtherKeyOwnersRefuseKeyedWork(t *testing.T) {
	t.Parallel()
	rs := prepareReplicas(t, "ab")
	// Each would keep every key for itself, and so forward nothing.
	for name, g := range rs {
		g.start(t, rs.settings("ab", name, ""))
	}
	for name, g := range rs {
		g.awaitLog(t, 0, "keyed work is refused")
		alice := g.as(aliceKey)
		problem := alice.keyed("k").refused(t, "POST "+single, delayed, http.StatusServiceUnavailable, "key_owners_differ")
		contains(t, "the problem", problem.Detail, "this one has ["+name+"]")
		alice.refused(t, "POST "+lookup, `{"idempotency_keys":["k"]}`, http.StatusServiceUnavailable, "key_owners_differ")
		contains(t, "the overview", fmt.Sprint(g.as(opsKey).overview(t, name).Problems), "cluster.key_owners")
		alice.accept(t, delayed)
	}
	rs["b"].start(t, rs.settings("ab", "a", ""))
	rs["b"].as(aliceKey).awaitKeyedWork(t)
}

func TestLiveKeysHoldTheirOwnersInPlace(t *testing.T) {
	t.Parallel()
	rs := startReplicas(t, "ab", "a")
	id := rs["b"].as(aliceKey).keyed("k").accept(t, delayed).ID
	restartWith := func(settings string) {
		for _, g := range rs {
			g.Kill()
		}
		rs["a"].start(t, settings)
		rs["b"].start(t, settings)
	}

	// The spool of b is empty, so it must learn of the keys from a.
	restartWith(rs.settings("ab", "b", ""))
	for _, g := range rs {
		problem := g.as(aliceKey).keyed("k").refused(t, "POST "+single, delayed, http.StatusServiceUnavailable, "key_owners_differ")
		contains(t, "the problem", problem.Detail, "live keys from when cluster.key_owners was [a]")
	}

	restartWith(rs.settings("ab", "a", ""))
	equal(t, "the repeat's ID", rs["b"].as(aliceKey).keyed("k").accept(t, delayed).ID, id)

	restartWith(rs.settings("ab", "b", "") + "spool: {adopt: true}")
	rs["a"].as(aliceKey).awaitKeyedWork(t)
}

func TestAReplicaIsAddedWithoutARestart(t *testing.T) {
	t.Parallel()
	rs := prepareReplicas(t, "ab")
	viaA := rs["a"].start(t, rs.settings("a", "a", "")).as(aliceKey)
	keyed := viaA.keyed("k").accept(t, delayed).ID
	traffic := startLoad(t, viaA)

	rs["a"].reload(t, settingsFile, rs.settings("ab", "a", ""))
	viaB := rs["b"].start(t, rs.settings("ab", "a", "")).as(aliceKey)
	traffic.use(viaB)
	traffic.finish()

	equal(t, "the repeat's ID", viaB.keyed("k").accept(t, delayed).ID, keyed)
	viaA.call(t, "GET "+single+"/"+viaB.accept(t, delayed).ID, "", http.StatusOK)
	contains(t, "the list of replicas", viaA.call(t, "GET /v1/replicas", "", http.StatusOK).String(),
		`[{"name":"a","key_owner":true},{"name":"b","key_owner":false}]`)
}

// command runs a subcommand of the gateway, and returns its output.
func command(t *testing.T, input string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("gateway %s: %v\n%s", args, err, &complaints)
	}
	return string(output)
}

func TestAnHeirAnswersForARetiredReplica(t *testing.T) {
	t.Parallel()
	rs, queue := startReplicas(t, "abc", "a"), newQueue(t)
	id := rs["c"].as(aliceKey).settle(t, unroutable).ID
	for _, name := range []string{"c", "b"} {
		rig.Must(t, rs[name].Stop(t.Context()))
	}
	export := command(t, "", "spool", "export", "--spool-dir", rs["c"].SpoolDir)
	command(t, export, "spool", "import", "--spool-dir", rs["b"].SpoolDir, "--cluster-name", "b", "--amqp-urls", node.URL())
	rs["b"].start(t, rs.settings("ab", "a", "heirs: {c: b}"))
	rs["a"].reload(t, settingsFile, rs.settings("ab", "a", "heirs: {c: b}"))

	alice := rs["a"].as(aliceKey)
	equal(t, "a lookup", alice.listed(t, "POST "+lookup, idsToLookUp(id)), id)
	rs["a"].as(bobKey).refused(t, "GET "+single+"/"+id, "", http.StatusNotFound, "not_found")
	alice.call(t, "POST "+single+"/"+id+"/replay", fmt.Sprintf(`{"to":{"routing_key":%q}}`, queue), http.StatusOK)
	equal(t, "the status", alice.finalStatus(t, id).Status, rig.Acked)
	equal(t, "the queue", strings.Join(arrivals(t, queue), " "), id)
}
