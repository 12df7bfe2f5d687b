package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"spoolgate/test/drill/fault"
	"spoolgate/test/rig"
)

var (
	outOfTime = outcome{rig.Failed, "expired", 0}
	withdrawn = outcome{rig.Failed, "cancelled", 0}
)

func cancellation(id string) rig.Request { return post(single+"/"+id+"/cancel", "") }

func TestScheduledMessagesGoOutWhenDueAlsoAfterACrash(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	distant := g.accept(t, envelope(queue, `"body":"","delay":"365d"`))
	soonest := time.Now().Add(time.Second).Truncate(time.Millisecond)
	at := soonest.UTC().Format(time.RFC3339Nano)
	scheduled := []string{
		g.accept(t, envelope(queue, `"body":"","delay":"1s"`)),
		g.accept(t, envelope(queue, `"body":"","delay":1.25`)),
		g.accept(t, envelope(queue, fmt.Sprintf(`"body":"","deliver_at":%q`, at))),
		g.one(t, post(raw+"?delay=1s&routing_key="+queue, ""), http.StatusAccepted).ID,
	}
	g.Kill()
	rig.Must(t, g.Start(bounded(t)))

	for _, id := range scheduled {
		status := g.finalStatus(t, id)
		requireOutcome(t, status, acked)
		if status.SettledAt.Before(soonest) {
			t.Errorf("%+v settled before %s", status, at)
		}
	}
	overdue := g.settle(t, envelope(queue, `"body":"","deliver_at":"2020-01-01T00:00:00+02:00"`)).ID
	equal(t, "arrivals", sorted(arrivals(t, queue)), sorted(append(scheduled, overdue)))
	g.requireWaitingFor(t, distant, "delayed")
	status := g.status(t, distant)
	equal(t, "delay", status.DeliverAt.Sub(status.AcceptedAt).Round(time.Hour), 365*24*time.Hour)
}

func TestTTLRunsOutWithTheBrokerDown(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	lasting := g.accept(t, envelope(queue, `"body":"","ordering_key":"k"`))
	for members, life := range map[string]time.Duration{
		`"ttl":"100ms"`:                    100 * time.Millisecond,
		`"ttl":"100ms","ordering_key":"k"`: 100 * time.Millisecond,
		`"ttl":"100ms","delay":"300ms"`:    400 * time.Millisecond,
	} {
		sent := time.Now().Truncate(time.Millisecond)
		status := g.settle(t, envelope(queue, `"body":"",`+members))
		requireOutcome(t, status, outOfTime)
		equal(t, "maybe duplicated", status.MaybeDuplicated, false)
		if lived := status.SettledAt.Sub(sent); lived < life {
			t.Errorf("with %s it expired after %v", members, lived)
		}
	}
	g.restartConnected(t)
	g.finalStatus(t, lasting)
	equal(t, "arrivals", arrivals(t, queue), []string{lasting})
}

func TestWhatIsLeftOfTheTTLBecomesTheExpiration(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	id := g.accept(t, envelope(queue, `"body":"","ttl":"1h"`))
	accepted := time.Now()
	rig.Must(t, g.Stop(bounded(t)))
	spooled := time.Since(accepted)
	g.restartConnected(t)
	requireOutcome(t, g.finalStatus(t, id), acked)

	left, err := strconv.ParseInt(readBack(t, queue, id).Expiration, 10, 64)
	rig.Must(t, err)
	if used := time.Hour - time.Duration(left)*time.Millisecond; used < spooled || used > 2*patience {
		t.Errorf("the expiration is %v short of the ttl, after at least %v in the spool", used, spooled)
	}
}

func TestCancelledMessageIsNeverSent(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	for _, id := range []string{g.accept(t, hello(queue)), g.accept(t, envelope(queue, `"body":"","delay":"1h"`))} {
		status := g.one(t, cancellation(id), http.StatusOK)
		requireOutcome(t, status, withdrawn)
		equal(t, "a second cancel", g.one(t, cancellation(id), http.StatusOK), status)
	}
	g.Kill()
	g.restartConnected(t)
	sent := g.settle(t, hello(queue)).ID
	equal(t, "arrivals", arrivals(t, queue), []string{sent})
	equal(t, "cancelled", len(g.listPage(t, "reason=cancelled").Messages), 2)

	g.refused(t, cancellation(sent), http.StatusConflict, "conflict")
	g.refused(t, cancellation(g.settle(t, hello(uniqueName())).ID), http.StatusConflict, "conflict")
	g.refused(t, cancellation(unissuedID), http.StatusNotFound, "not_found")
}

func TestMessageInFlightCannotBeCancelled(t *testing.T) {
	t.Parallel()
	proxy, queue := fault.NewProxy(t, node.Address()), newQueue(t, nil)
	g := start(t, rig.Options{AMQPURLs: []string{"amqp://guest:guest@" + proxy.Addr() + "/"}})
	g.settle(t, hello(queue))
	proxy.Set(fault.RepliesStalled)
	id := g.accept(t, hello(queue))
	rig.Eventually(t, patience, func() error {
		if depth, err := broker.Depth(t.Context(), queue); err != nil || depth < 2 {
			return fmt.Errorf("the queue holds %d messages (%w)", depth, err)
		}
		return nil
	})
	g.refused(t, cancellation(id), http.StatusConflict, "conflict")
	proxy.Set(fault.Healthy)
	requireOutcome(t, g.finalStatus(t, id), acked)
}
