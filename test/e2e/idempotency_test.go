package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"spoolgate/test/rig"
)

func keyed(queue, key string) string {
	return envelope(queue, fmt.Sprintf(`"body":"hello","idempotency_key":%q`, key))
}

func repeatOf(id, status string) rig.Status {
	return rig.Status{ID: id, Status: status, Duplicate: true}
}

func TestRepeatInAnyFormGetsTheFirstIDAndItsStatusNow(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	first := g.settle(t, keyed(queue, "k"))
	equal(t, "key", first.IdempotencyKey, "k")
	equal(t, "the first is a duplicate", first.Duplicate, false)
	for name, req := range map[string]rig.Request{
		"field":            post(single, keyed(queue, "k")),
		"header":           post(single, hello(queue), "Idempotency-Key", "k"),
		"both":             post(single, keyed(queue, "k"), "Idempotency-Key", "k"),
		"other properties": post(single, envelope(queue, `"body":"hello","headers":{"try":2}`), "Idempotency-Key", "k"),
		"raw parameter":    post(raw+"?idempotency_key=k&routing_key="+queue, "hello"),
		"raw header":       post(raw+"?routing_key="+queue, "hello", "Idempotency-Key", "k"),
	} {
		equal(t, name, g.one(t, req, http.StatusAccepted), repeatOf(first.ID, rig.Acked))
	}
	first.Duplicate = true
	equal(t, "a repeat that waits", g.settle(t, keyed(queue, "k")), first)
	equal(t, "arrivals", arrivals(t, queue), []string{first.ID})

	lost := g.settle(t, keyed(uniqueName(), "lost"))
	equal(t, "a dead letter's repeat", g.one(t, post(single, keyed(lost.RoutingKey, "lost")), http.StatusAccepted), repeatOf(lost.ID, rig.Returned))
}

func TestConcurrentRepeatsStoreOneMessage(t *testing.T) {
	t.Parallel()
	const keys, repeats = 10, 20
	g, queue := connected(t), newQueue(t, nil)
	receipts := make([]rig.Status, keys*repeats)
	concurrently(t, len(receipts), func(ctx context.Context, i int) error {
		resp, err := g.Post(ctx, single, []byte(keyed(queue, fmt.Sprint(i/repeats))))
		if err == nil {
			receipts[i], err = resp.Status()
		}
		return err
	})
	var stored []string
	for group := range slices.Chunk(receipts, repeats) {
		equal(t, "IDs for one key", len(slices.Compact(ids(group))), 1)
		stored = append(stored, ids(slices.DeleteFunc(group, func(s rig.Status) bool { return s.Duplicate }))...)
	}
	equal(t, "answers that are not duplicates", len(stored), keys)
	rig.Must(t, g.AwaitDrained(bounded(t)))
	equal(t, "arrivals", sorted(arrivals(t, queue)), sorted(stored))
}

func TestKeysInABatchHoldItemByItem(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	known := g.settle(t, keyed(queue, "known")).ID
	items := array(hello(queue), keyed(queue, "known"), keyed(queue, "new"), keyed(queue, "new"), hello(queue))
	first := g.many(t, post(batch+waiting, items, "Idempotency-Key", "K"), http.StatusOK)
	equal(t, "keys", collect(first, func(s rig.Status) string { return fmt.Sprint(s.IdempotencyKey, " ", s.Duplicate) }),
		[]string{"K:0 false", "known true", "new false", "new true", "K:4 false"})
	equal(t, "the repeats' IDs", []string{first[1].ID, first[3].ID}, []string{known, first[2].ID})

	for i, receipt := range g.many(t, post(batch, items, "Idempotency-Key", "K"), http.StatusAccepted) {
		equal(t, "the batch again", receipt, repeatOf(first[i].ID, rig.Acked))
	}
	equal(t, "arrivals", arrivals(t, queue), []string{known, first[0].ID, first[2].ID, first[4].ID})
}

func TestKeyReusedForAnotherMessageIsRefusedAndStoresNothing(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	a, b := g.accept(t, keyed("q", "a")), g.accept(t, keyed("q", "b"))
	conflicts := func(req rig.Request) []string {
		problem := g.refused(t, req, http.StatusUnprocessableEntity, "idempotency_conflict")
		return collect(problem.Errors, func(e rig.FieldError) string { return e.Pointer + " " + e.ID })
	}
	otherBody := envelope("q", `"body":"goodbye","idempotency_key":"a"`)
	for _, req := range []rig.Request{
		post(single, otherBody),
		post(single, keyed("other", "a")),
		post(single, through("other", "q"), "Idempotency-Key", "a"),
	} {
		equal(t, "conflicts", conflicts(req), []string{"/idempotency_key " + a})
	}
	equal(t, "conflicts in a batch", conflicts(post(batch, array(keyed("q", "c"), otherBody, hello("q"), keyed("other", "b")))),
		[]string{"/1/idempotency_key " + a, "/3/idempotency_key " + b})
	equal(t, "conflicts within a batch", conflicts(post(batch, array(keyed("q", "c"), keyed("other", "c")))), []string{"/1/idempotency_key "})

	equal(t, "pending", ids(g.listPage(t, "status=pending").Messages), []string{a, b})
	equal(t, "a refused request's key is taken", g.one(t, post(single, keyed("third", "c")), http.StatusAccepted).Duplicate, false)
}

func TestKeysSurviveSIGKILL(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	req := post(batch, arrayOf(300, hello(queue)), "Idempotency-Key", "K")
	first := g.many(t, req, http.StatusAccepted)
	repeatAfterCrash := func(status string) {
		g.Kill()
		rig.Must(t, g.Start(bounded(t)))
		want := make([]rig.Status, len(first))
		for i := range want {
			want[i] = repeatOf(first[i].ID, status)
		}
		equal(t, "repeats", g.many(t, req, http.StatusAccepted), want)
	}
	repeatAfterCrash(rig.Pending)
	g.restartConnected(t)
	rig.Must(t, g.AwaitDrained(bounded(t)))
	repeatAfterCrash(rig.Acked)
	equal(t, "arrivals", arrivals(t, queue), ids(first))
}

func TestRepeatSucceedsOnAFullSpool(t *testing.T) {
	t.Parallel()
	g := disconnected(t, "--spool-max-bytes", "16MiB")
	sized := func(key int) rig.Request {
		return post(raw+"?routing_key=q", strings.Repeat("x", mib), "Idempotency-Key", fmt.Sprint(key))
	}
	first := g.one(t, sized(0), http.StatusAccepted)
	key := 1
	for key <= 16 && g.answers(t.Context(), sized(key), http.StatusAccepted) == nil {
		key++
	}
	g.refused(t, sized(key), http.StatusServiceUnavailable, "spool_full")
	equal(t, "repeat", g.one(t, sized(0), http.StatusAccepted), repeatOf(first.ID, rig.Pending))
}

func TestKeyLastsWhilePendingAndThenForItsRetention(t *testing.T) {
	t.Parallel()
	const retention = time.Second
	g, queue := connected(t, "--retention-acked", "1ms", "--retention-idempotency", retention.String()), newQueue(t, nil)
	delayed := envelope(queue, `"body":"","idempotency_key":"pending","delay":"1h"`)
	pending, first := g.accept(t, delayed), g.settle(t, keyed(queue, "settled"))

	var again string
	rig.Eventually(t, patience, func() error {
		if again = g.accept(t, keyed(queue, "settled")); again == first.ID {
			return fmt.Errorf("the key still stands for %s", again)
		}
		return nil
	})
	if kept := time.Since(first.SettledAt); kept < retention {
		t.Errorf("the key was kept for only %v", kept)
	}
	equal(t, "the pending message's ID", g.accept(t, delayed), pending)
	rig.Must(t, g.AwaitMetric(bounded(t), 1, "gateway_messages_pending"))
	equal(t, "arrivals", arrivals(t, queue), []string{first.ID, again})
}
