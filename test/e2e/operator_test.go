package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spoolgate/test/rig"
)

func TestOverviewExplainsAnOutage(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	waits := g.acceptCopies(t, 3, hello("waits"))
	g.acceptCopies(t, 2, envelope("late", `"body":"x","ttl":"1ms"`))
	g.accept(t, envelope("later", `"body":"x","delay":"1h"`))
	g.awaitHolding(t, 4, 2)
	g.awaitReason(t, waits[0], func(r rig.Reason) bool { return r.Code == "broker_unreachable" })

	view := g.view(t)
	equal(t, "pending groups", view.Pending.Groups, []operatorGroup{groupOf(3, "waits", "broker_unreachable"), groupOf(1, "later", "delayed")})
	equal(t, "dead groups", view.Dead.Groups, []operatorGroup{groupOf(2, "late", "expired")})
	if b := view.Brokers[0]; b.State != "down" || b.Error == "" || b.Since.IsZero() {
		t.Errorf("the broker is %+v", b)
	}
	if s := view.Spool; s.UsedBytes <= 0 || s.MaxBytes <= s.UsedBytes {
		t.Errorf("the spool is %+v", s)
	}
	contains(t, "the problems", strings.Join(view.Problems, "\n"), "has been down for")
	contains(t, "the problems", strings.Join(view.Problems, "\n"), "2 dead letters")
}

func TestOneDeadLetterIsReplayedOrDiscarded(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	kept, dropped := g.settle(t, hello(uniqueName())).ID, g.settle(t, hello(uniqueName())).ID
	replay := func(id, body string) rig.Request { return post(single+"/"+id+"/replay", body) }

	g.one(t, replay(kept, ""), http.StatusOK)
	equal(t, "status after a replay to the same place", g.finalStatus(t, kept).Status, rig.Returned)
	g.one(t, replay(kept, "{"+rerouteTo(queue)+"}"), http.StatusOK)
	final := g.finalStatus(t, kept)
	equal(t, "outcome", []string{final.Status, final.RoutingKey}, []string{rig.Acked, queue})
	equal(t, "arrivals", arrivals(t, queue), []string{kept})
	g.refused(t, replay(kept, ""), http.StatusConflict, "conflict")

	equal(t, "status after a discard", g.one(t, deletion(single+"/"+dropped), http.StatusOK).Status, rig.Returned)
	g.refused(t, get(single+"/"+dropped+"/envelope"), http.StatusGone, "gone")
	g.awaitHolding(t, 0, 0)
}

func TestBulkWorkTakesWhatMatchesInOrder(t *testing.T) {
	t.Parallel()
	g, queue, typo := connected(t), newQueue(t, nil), uniqueName()
	mistyped := g.acceptCopies(t, 600, hello(typo)) // more than one commit's worth
	g.acceptCopies(t, 3, hello(uniqueName()))
	g.one(t, post(single+"/"+g.accept(t, envelope(typo, `"body":"x","delay":"1h"`))+"/cancel", ""), http.StatusOK)
	g.awaitHolding(t, 0, 604)

	filter := fmt.Sprintf(`"routing_key":%q,%s`, typo, rerouteTo(queue))
	equal(t, "a dry replay", g.matched(t, bulkReplay, `{"dry_run":true,`+filter+`}`), 600)
	equal(t, "a dry discard", g.matched(t, bulkDiscard, `{"dry_run":true,"all":true}`), 603)
	g.refused(t, post(bulkDiscard, `{}`), http.StatusBadRequest, "invalid_request")
	g.refused(t, post(bulkDiscard, `{"all":true,"routingkey":"x"}`), http.StatusBadRequest, "invalid_request")
	g.awaitHolding(t, 0, 604)

	equal(t, "a limited replay", g.matched(t, bulkReplay, `{"limit":10,`+filter+`}`), 10)
	equal(t, "the rest", g.matched(t, bulkReplay, `{`+filter+`}`), 590)
	g.awaitHolding(t, 0, 4)
	equal(t, "arrivals", arrivals(t, queue), mistyped)
	equal(t, "a discard of all", g.matched(t, bulkDiscard, `{"all":true}`), 3)
	equal(t, "a discard of the cancelled", g.matched(t, bulkDiscard, `{"reason":"cancelled"}`), 1)
	g.awaitHolding(t, 0, 0)
}

func TestBulkWorkClearsAFullSpool(t *testing.T) {
	t.Parallel()
	g, queue := connected(t, "--spool-max-bytes", "1MiB"), newQueue(t, nil)
	large := envelope(uniqueName(), `"body":"`+strings.Repeat("x", 32*kib)+`"`)
	var stored []string
	for {
		resp, err := g.Post(t.Context(), single+waiting, []byte(large))
		rig.Must(t, err)
		status, err := resp.Status()
		if err != nil {
			break
		}
		stored = append(stored, status.ID)
	}
	contains(t, "the refusal", g.refused(t, post(single, large), http.StatusServiceUnavailable, "spool_full").Detail, "dead letters")
	contains(t, "the problems", strings.Join(g.view(t).Problems, "\n"), "% full")

	equal(t, "discarded", g.matched(t, bulkDiscard, `{"all":true,"limit":1}`), 1)
	equal(t, "replayed", g.matched(t, bulkReplay, `{"all":true,`+rerouteTo(queue)+`}`), len(stored)-1)
	g.awaitHolding(t, 0, 0)
	equal(t, "arrivals", arrivals(t, queue), stored[1:])
	g.accept(t, large)
}

// interruptReplay starts a bulk replay, and calls interrupt as soon as its first
// message has moved. It then hangs up.
func (g gateway) interruptReplay(t *testing.T, body, first string, interrupt func()) {
	t.Helper()
	ctx, hangUp := context.WithCancel(bounded(t))
	var asking sync.WaitGroup
	defer asking.Wait()
	defer hangUp()
	asking.Go(func() { _, _ = g.Post(ctx, bulkReplay, []byte(body)) }) // it is cut short
	for g.status(t, first).Final() && ctx.Err() == nil {
		continue // a pause would let the replay finish
	}
	interrupt()
}

func TestBulkReplayOutlivesItsClientAndIsRepeatedAfterACrash(t *testing.T) {
	t.Parallel()
	const count = 6000
	g, queue := connected(t), newQueue(t, nil)
	all := g.acceptCopies(t, count, hello(uniqueName()))
	g.awaitHolding(t, 0, count)
	g.call(t, post(adminPause, ""), http.StatusOK)

	g.interruptReplay(t, fmt.Sprintf(`{"all":true,"limit":%d,%s}`, count/2, rerouteTo(queue)), all[0], func() {})
	g.awaitHolding(t, count/2, count/2)

	rest := `{"all":true,` + rerouteTo(queue) + `}`
	g.interruptReplay(t, rest, all[count/2], g.Kill)
	rig.Must(t, g.Start(bounded(t)))
	left := g.view(t).Spool
	t.Logf("the crash left %d of %d to replay", left.DeadLetters, count/2)
	equal(t, "messages after the crash", left.Pending+left.DeadLetters, count)
	equal(t, "matched by the repeat", g.matched(t, bulkReplay, rest), left.DeadLetters)
	g.call(t, post(adminResume, ""), http.StatusOK)
	g.awaitHolding(t, 0, 0)
	equal(t, "arrivals", arrivals(t, queue), all)
}

func TestPauseHoldsItsScopeAcrossACrash(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	exchange := newExchange(t, queue, "#")
	scope := fmt.Sprintf(`{"exchange":%q,"routing_key":"held"}`, exchange)
	g.call(t, post(adminPause, scope), http.StatusOK)
	held := g.acceptCopies(t, 20, through(exchange, "held"))

	g.Kill()
	rig.Must(t, g.Start(bounded(t)))
	held = append(held, g.acceptCopies(t, 20, through(exchange, "held"))...)
	free := g.settle(t, through(exchange, "free")).ID
	equal(t, "arrivals while paused", arrivals(t, queue), []string{free})
	equal(t, "pending groups", g.view(t).Pending.Groups, []operatorGroup{groupOf(40, "held", "paused")})

	g.call(t, post(adminPause, fmt.Sprintf(`{"exchange":%q}`, exchange)), http.StatusOK)
	g.call(t, post(adminResume, scope), http.StatusOK)
	equal(t, "reason under the wider pause", g.status(t, held[0]).Reason.Code, "paused")
	g.call(t, post(adminResume, ""), http.StatusOK)
	g.awaitHolding(t, 0, 0)
	equal(t, "arrivals", arrivals(t, queue), held)
	equal(t, "pauses", len(g.view(t).Pauses), 0)
	g.refused(t, post(adminPause, `{"routing_key":"held"}`), http.StatusBadRequest, "invalid_request")
}

func TestDrainStopsIntakeUntilUndone(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	repeatable := envelope(uniqueName(), `"body":"x","idempotency_key":"once"`)
	dead := g.settle(t, repeatable).ID

	g.call(t, post(adminDrain, ""), http.StatusOK)
	g.refused(t, post(single, hello(queue)), http.StatusServiceUnavailable, "draining")
	g.refused(t, get("/readyz"), http.StatusServiceUnavailable, "draining")
	equal(t, "a repeat's ID", g.accept(t, repeatable), dead)
	equal(t, "safe to remove with a dead letter", g.view(t).SafeToRemove, false)
	g.matched(t, bulkReplay, `{"all":true,`+rerouteTo(queue)+`}`)
	g.awaitHolding(t, 0, 0)
	equal(t, "safe to remove once empty", g.view(t).SafeToRemove, true)

	g.call(t, deletion(adminDrain), http.StatusOK)
	g.call(t, get("/readyz"), http.StatusOK)
	equal(t, "safe to remove while accepting", g.view(t).SafeToRemove, false)
	equal(t, "status", g.settle(t, hello(queue)).Status, rig.Acked)
}

func TestMaxRateSpreadsABacklogOut(t *testing.T) {
	t.Parallel()
	const rate, count = 100, 70
	g, queue := connected(t, "--delivery-max-rate", fmt.Sprint(rate)), newQueue(t, nil)
	sent := g.acceptCopies(t, count, hello(queue))
	last := g.finalStatus(t, sent[count-1])
	// The cap is a promise of time. It allows a small burst at first.
	if took := last.SettledAt.Sub(last.AcceptedAt); took < (count-rate/10)*time.Second/rate {
		t.Errorf("%d messages at %d a second took %v", count, rate, took)
	}
	g.awaitHolding(t, 0, 0)
	if got := arrivals(t, queue); !slices.Equal(got, sent) {
		t.Errorf("%d of %d arrived, or not in order", len(got), count)
	}
}
