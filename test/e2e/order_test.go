package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"spoolgate/test/rig"
)

func inOrder(queue, key, onFailure string) string {
	return envelope(queue, fmt.Sprintf(`"body":"hello","ordering_key":%q,"ordering_on_failure":%q`, key, onFailure))
}

func (g gateway) requireWaitingFor(t *testing.T, id, reason string) {
	t.Helper()
	equal(t, "outcome", outcomeOf(g.status(t, id)), outcome{rig.Pending, reason, 0})
}

func TestEachKeyArrivesInOrderAcrossExchangesAndACrash(t *testing.T) {
	t.Parallel()
	const keys, each = 5, 20
	g, queue := disconnected(t), newQueue(t, nil)
	// Plain messages keep their order only within one destination.
	exchanges := []string{"", newExchange(t, queue, "#"), newExchange(t, queue, "#")}
	items := make([]string, keys*each)
	for i := range items {
		items[i] = envelope(queue, fmt.Sprintf(`"exchange":%q,"body":%d,"ordering_key":"%[2]d"`, exchanges[i%len(exchanges)], i%keys))
	}
	want, got := map[string][]string{}, map[string][]string{}
	for i, receipt := range g.many(t, post(batch, array(items...)), http.StatusAccepted) {
		key := fmt.Sprint(i % keys)
		want[key] = append(want[key], receipt.ID)
	}
	g.Kill()
	g.restartConnected(t)
	rig.Must(t, g.AwaitDrained(bounded(t)))
	for _, delivery := range consume(t, queue) {
		got[string(delivery.Body)] = append(got[string(delivery.Body)], rig.GatewayID(delivery))
	}
	equal(t, "arrivals by key", got, want)
}

func TestMessageBeingRetriedHoldsUpOnlyItsKey(t *testing.T) {
	t.Parallel()
	g := connected(t, "--retry-max-attempts", "10000", "--retry-initial", "20ms", "--retry-max", "50ms")
	full, queue := newQueue(t, rig.RejectingAfter(1)), newQueue(t, nil)
	g.settle(t, hello(full))
	head, next := g.accept(t, inOrder(full, "k", "release")), g.accept(t, inOrder(queue, "k", "release"))
	g.awaitReason(t, head, func(r rig.Reason) bool { return r.Code == "nacked" })

	other := g.settle(t, inOrder(queue, "other", "release")).ID
	g.requireWaitingFor(t, next, "ordered_behind")
	consume(t, full)
	requireOutcome(t, g.finalStatus(t, next), acked)
	requireOutcome(t, g.status(t, head), acked)
	equal(t, "arrivals", arrivals(t, queue), []string{other, next})
}

func TestDeadLetterReleasesItsKeyByDefault(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	const members = `"body":"","ordering_key":"k"`
	statuses := g.many(t, post(batch+waiting, array(envelope(uniqueName(), members), envelope(queue, members))), http.StatusOK)
	requireOutcome(t, statuses[0], noRoute)
	requireOutcome(t, statuses[1], acked)
}

func TestDeadLetterHoldsItsKeyUntilReplayedOrDiscarded(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	block := func(key string) (dead string, behind []string) {
		all := ids(g.many(t, post(batch, array(inOrder(uniqueName(), key, "hold"), inOrder(queue, key, "hold"), inOrder(queue, key, "hold"))), http.StatusAccepted))
		requireOutcome(t, g.finalStatus(t, all[0]), noRoute)
		return all[0], all[1:]
	}
	replayed, behindReplayed := block("replayed")
	discarded, behindDiscarded := block("discarded")
	g.Kill()
	rig.Must(t, g.Start(bounded(t)))

	free := g.settle(t, inOrder(queue, "free", "hold")).ID
	for _, id := range slices.Concat(behindReplayed, behindDiscarded) {
		g.requireWaitingFor(t, id, "ordered_behind")
	}
	g.call(t, post(single+"/"+replayed+"/replay", fmt.Sprintf(`{"to":{"routing_key":%q}}`, queue)), http.StatusOK)
	requireOutcome(t, g.finalStatus(t, behindReplayed[1]), acked)
	g.call(t, rig.Request{Method: http.MethodDelete, Path: single + "/" + discarded}, http.StatusOK)
	requireOutcome(t, g.finalStatus(t, behindDiscarded[1]), acked)
	equal(t, "arrivals", arrivals(t, queue), slices.Concat([]string{free, replayed}, behindReplayed, behindDiscarded))
}

func TestCancellingInTheMiddleOfAKeyKeepsTheRestInOrder(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	all := ids(g.many(t, post(batch, arrayOf(3, inOrder(queue, "k", "release"))), http.StatusAccepted))
	g.call(t, cancellation(all[1]), http.StatusOK)
	g.requireWaitingFor(t, all[2], "ordered_behind")
	g.restartConnected(t)
	requireOutcome(t, g.finalStatus(t, all[2]), acked)
	equal(t, "arrivals", arrivals(t, queue), []string{all[0], all[2]})
}
