package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"spoolgate/test/rig"
)

// outcome is the part of a status that the broker decides.
type outcome struct {
	status, reason string
	amqpCode       int
}

var (
	acked           = outcome{rig.Acked, "", 0}
	noRoute         = outcome{rig.Returned, "no_route", 312}
	missingExchange = outcome{rig.Failed, "exchange_not_found", 404}
	accessRefused   = outcome{rig.Failed, "access_refused", 403}
	invalidMessage  = outcome{rig.Failed, "invalid_message", 406}
	nackedForGood   = outcome{rig.Failed, "nacked", 0}
)

func outcomeOf(s rig.Status) outcome { return outcome{s.Status, s.Reason.Code, s.Reason.AMQPCode} }

func requireOutcome(t *testing.T, status rig.Status, want outcome) {
	t.Helper()
	equal(t, "outcome", outcomeOf(status), want)
	if want.amqpCode != 0 && (status.Reason.Text == "" || status.Reason.Hint == "") {
		t.Errorf("the reason lacks the broker's text or a hint: %+v", status.Reason)
	}
}

func through(exchange, key string) string {
	return envelope(key, fmt.Sprintf(`"body":"hello","exchange":%q`, exchange))
}

func TestEachOutcomeIsReportedAndSurvivesACrash(t *testing.T) {
	t.Parallel()
	g, queue, internal := connected(t), newQueue(t, rig.Quorum()), uniqueName()
	exchange := newExchange(t, queue, "bound")
	rig.Must(t, broker.WithChannel(t.Context(), func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(internal, amqp.ExchangeFanout, true, false, true, false, nil)
	}))
	var shown []rig.Status
	for name, tc := range map[string]struct {
		exchange, key string
		want          outcome
	}{
		"routed":            {exchange, "bound", acked},
		"unbound key":       {exchange, "unbound", noRoute},
		"missing queue":     {"", uniqueName(), noRoute},
		"missing exchange":  {uniqueName(), "key", missingExchange},
		"internal exchange": {internal, "key", accessRefused},
	} {
		t.Run(name, func(t *testing.T) {
			before := time.Now().Truncate(time.Second)
			status := g.settle(t, through(tc.exchange, tc.key))
			requireOutcome(t, status, tc.want)
			equal(t, "destination", []string{status.Exchange, status.RoutingKey}, []string{tc.exchange, tc.key})
			equal(t, "attempts", status.Attempts, 1)
			equal(t, "maybe duplicated", status.MaybeDuplicated, false)
			if times := []time.Time{before, status.AcceptedAt, status.SettledAt, time.Now()}; !slices.IsSortedFunc(times, time.Time.Compare) {
				t.Errorf("sent, accepted, settled and answered are out of order: %v", times)
			}
			shown = append(shown, status)
		})
	}
	g.Kill()
	g.restartConnected(t)
	for _, status := range shown {
		equal(t, "status after the crash", g.status(t, status.ID), status)
	}
}

func TestUnroutableMessageIsAckedWhenNotMandatory(t *testing.T) {
	t.Parallel()
	g := connected(t)
	requireOutcome(t, g.settle(t, envelope(uniqueName(), `"body":"","mandatory":false`)), acked)
	requireOutcome(t, g.one(t, post(rawTo(uniqueName())+"&mandatory=false", ""), http.StatusOK), acked)
}

func TestBadMessageInABatchFailsAlone(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	good := hello(queue)
	statuses := g.many(t, post(batch+waiting, array(good, through(uniqueName(), "key"), good, hello(uniqueName()), good)), http.StatusOK)
	for i, want := range []outcome{acked, missingExchange, acked, noRoute, acked} {
		requireOutcome(t, statuses[i], want)
	}
	equal(t, "arrivals", arrivals(t, queue), []string{statuses[0].ID, statuses[2].ID, statuses[4].ID})
}

// Only the broker knows whether a login may impersonate, so this is not refused at intake.
func TestAnotherUsersIDFailsTheMessage(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	requireOutcome(t, g.settle(t, envelope(queue, `"body":"","properties":{"user_id":"somebody"}`)), invalidMessage)
	equal(t, "arrivals", arrivals(t, queue), []string{})
}

func TestLoginWithoutWritePermissionFailsItsMessages(t *testing.T) {
	t.Parallel()
	user := uniqueName()
	ctl(t, "add_user", user, "secret")
	ctl(t, "set_permissions", user, "", "", "")
	g := start(t, rig.Options{AMQPURLs: []string{"amqp://" + user + ":secret@" + node.Address() + "/"}})
	requireOutcome(t, g.settle(t, hello("q")), accessRefused)
}

func TestPendingStatusSaysWhyTheBrokerIsOutOfReach(t *testing.T) {
	t.Parallel()
	const password = "not-the-password"
	nowhere, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	for name, tc := range map[string]struct{ url, cause string }{
		"broker down":    {"amqp://guest:" + password + "@" + nowhere + "/", "refused"},
		"wrong password": {"amqp://guest:" + password + "@" + node.Address() + "/", "password"},
		"wrong vhost":    {node.URL() + "missing", "vhost"},
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t, rig.Options{AMQPURLs: []string{tc.url}})
			status := g.awaitReason(t, g.accept(t, hello("q")), func(r rig.Reason) bool {
				return r.Code == "broker_unreachable" && strings.Contains(r.Text+r.Hint, tc.cause)
			})
			equal(t, "status", status.Status, rig.Pending)
			equal(t, "attempts", status.Attempts, 0)
			equal(t, "settled at", status.SettledAt, time.Time{})
			g.call(t, get("/readyz"), http.StatusOK)
			if told := fmt.Sprint(status, g.Logs(), g.metrics(t)); strings.Contains(told, password) {
				t.Errorf("the password shows in the status, log or metrics:\n%s", told)
			}
		})
	}
}

func TestWaitAnswersAsUsualAtItsDeadline(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	id := g.accept(t, hello("q"))
	const wait = 200 * time.Millisecond
	for name, tc := range map[string]struct {
		req  rig.Request
		code int
	}{
		"envelope": {post(single+"?wait=200ms", hello("q")), http.StatusAccepted},
		"batch":    {post(batch+"?wait=200ms", array(hello("q"))), http.StatusAccepted},
		"raw":      {post(raw+"?routing_key=q&wait=0.2", ""), http.StatusAccepted},
		"status":   {get(single + "/" + id + "?wait=200ms"), http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			began := time.Now()
			contains(t, "the answer", string(g.call(t, tc.req, tc.code).Body), `"pending"`)
			if took := time.Since(began); took < wait {
				t.Errorf("answered after %s, before the deadline of %s", took, wait)
			}
		})
	}
	g.invalid(t, get(single+"/"+id+"?wait=61s"), "/wait")
}

func TestIDsNeverIssuedAreNotFound(t *testing.T) {
	t.Parallel()
	g, another := disconnected(t), disconnected(t)
	own := g.accept(t, hello("q"))
	for name, id := range map[string]string{
		"not a UUID":        "17",
		"random UUID":       "7d444840-9dc0-41d1-b245-5ffdce74fad2",
		"another gateway's": another.accept(t, hello("q")),
		"altered":           own[:len(own)-4] + "fffe",
	} {
		t.Run(name, func(t *testing.T) { g.refused(t, get(single+"/"+id+waiting), http.StatusNotFound, "not_found") })
	}
}

func TestStatusesPastRetentionAreGone(t *testing.T) {
	t.Parallel()
	g, queue := connected(t, "--retention-acked", "1s"), newQueue(t, nil)
	awaitGone := func(id string) {
		rig.Eventually(t, patience, func() error { return g.answers(t.Context(), get(single+"/"+id), http.StatusGone) })
		g.refused(t, get(single+"/"+id), http.StatusGone, "gone")
	}
	dead, delivered := g.settle(t, hello(uniqueName())), g.settle(t, hello(queue))
	awaitGone(delivered.ID)
	equal(t, "the older dead letter", g.status(t, dead.ID), dead)

	g.Args = append(g.Args, "--retention-dead-letters", "1s")
	g.restartConnected(t)
	g.refused(t, get(single+"/"+delivered.ID), http.StatusGone, "gone")
	awaitGone(dead.ID)
}

// A return carries no delivery tag, so look-alike messages are where a gateway
// would pin it on the wrong one.
func TestConcurrentLookalikesEachGetTheirOwnStatus(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, rig.Quorum())
	exchange := newExchange(t, queue, "bound")
	statuses := make([]rig.Status, 10_000)
	concurrently(t, len(statuses), func(ctx context.Context, i int) (err error) {
		key, want := "bound", acked
		if i%3 == 0 {
			key, want = "unbound", noRoute
		}
		resp, err := g.Post(ctx, raw+"?message_id=same&exchange="+exchange+"&routing_key="+key, []byte("same"))
		if err != nil {
			return err
		}
		receipt, err := resp.Status()
		if err != nil {
			return err
		}
		if statuses[i], err = g.Status(ctx, receipt.ID, patience); err == nil && outcomeOf(statuses[i]) != want {
			return fmt.Errorf("got %+v, want %+v", statuses[i], want)
		}
		return err
	})

	g.Kill()
	g.restartConnected(t)
	concurrently(t, len(statuses), func(ctx context.Context, i int) error {
		again, err := g.Unchecked().Status(ctx, statuses[i].ID, 0)
		if err == nil && again != statuses[i] {
			return fmt.Errorf("status changed from %+v to %+v", statuses[i], again)
		}
		return err
	})
	equal(t, "arrivals", sorted(arrivals(t, queue)), sorted(ids(withStatus(statuses, rig.Acked))))
}

func concurrently(t *testing.T, count int, do func(ctx context.Context, i int) error) {
	t.Helper()
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(256)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	rig.Must(t, group.Wait())
}

func withStatus(statuses []rig.Status, want string) []rig.Status {
	return slices.DeleteFunc(slices.Clone(statuses), func(s rig.Status) bool { return s.Status != want })
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

func TestMessagesThatAFullQueueRejectsAreNeverAcked(t *testing.T) {
	t.Parallel()
	const room, sent, attempts = 100, 300, 3
	g := connected(t, "--retry-max-attempts", fmt.Sprint(attempts), "--retry-initial", "10ms", "--retry-max", "50ms")
	queue := newQueue(t, rig.RejectingAfter(room))
	statuses := g.many(t, post(batch+waiting, arrayOf(sent, hello(queue))), http.StatusOK)

	delivered, rejected := withStatus(statuses, rig.Acked), withStatus(statuses, rig.Failed)
	equal(t, "acked and failed", []int{len(delivered), len(rejected)}, []int{room, sent - room})
	equal(t, "arrivals", arrivals(t, queue), ids(delivered))
	for _, status := range rejected {
		if outcomeOf(status) != nackedForGood || status.Attempts != attempts || !status.MaybeDuplicated {
			t.Fatalf("want %d nacked attempts, flagged as perhaps duplicated; got %+v", attempts, status)
		}
	}
	equal(t, "retries", g.metrics(t).Sum("gateway_retries_total", "reason=nacked"), (sent-room)*(attempts-1))
}

func TestNackedMessageIsDeliveredOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	g := connected(t, "--retry-max-attempts", "1000", "--retry-initial", "50ms", "--retry-max", "100ms")
	queue := newQueue(t, rig.RejectingAfter(1))
	first, second := g.settle(t, hello(queue)).ID, g.accept(t, hello(queue))
	status := g.awaitReason(t, second, func(r rig.Reason) bool { return r.Code == "nacked" })
	equal(t, "status", status.Status, rig.Pending)

	arrived := arrivals(t, queue)
	status = g.finalStatus(t, second)
	requireOutcome(t, status, acked)
	equal(t, "maybe duplicated", status.MaybeDuplicated, true)
	equal(t, "arrivals", append(arrived, arrivals(t, queue)...), []string{first, second})
}
