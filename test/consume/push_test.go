package consume

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"spoolgate/test/rig"
)

func TestRequestCarriesTheMessage(t *testing.T) {
	t.Parallel()
	v, e := newVHost(t), &endpoint{t: t, answer: accepting}
	server := httptest.NewTLSServer(e)
	t.Cleanup(server.Close)
	roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	secrets := []string{"whsec_" + base64.StdEncoding.EncodeToString([]byte("the old secret")), "whsec_bmV3IHNlY3JldA=="}
	g := v.start(`topology: {queues: [{name: work}], bindings: [{source: amq.topic, destination: work, routing_key: "#"}]}` + "\n" + subscribed(
		strings.Replace(server.URL, "://", "://user:pass@", 1)+"/hook?token=1",
		fmt.Sprintf("secret_file: %s, ca_file: %s", writeFile(t, strings.Join(secrets, "\n")), writeFile(t, string(roots)))))

	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	id := g.deliver(`{"exchange":"amq.topic","routing_key":"order.créé","body_base64":"AP8K",
		"headers":{"Tenant":"é\n😀","big":590518626939830271,"tags":[1.0,true,null,{"a":"b"}],"cloudEvents_type":"order","traceparent":"` + trace + `"},
		"properties":{"content_type":"application/x-thing; v=1","content_encoding":"gzip","correlation_id":"50%\r\n","reply_to":"replies",
		"message_id":"m-1","type":"Order","app_id":"shop","user_id":"guest","priority":3,"timestamp":1700000000,"expiration":600000}}`)
	p := e.await(1)[0]
	equal(t, "the request", p.Method+" "+p.RequestURI+" "+p.body, "POST /hook?token=1 \x00\xff\n")
	for name, want := range map[string]string{
		"Authorization": "Basic dXNlcjpwYXNz", "Content-Type": "application/x-thing; v=1", "Content-Encoding": "gzip",
		"Traceparent": trace, "Ce-Type": "order", "Webhook-Id": id,
		"X-Gateway-Id": id, "X-Gateway-Attempt": "1", "X-Gateway-Subscription": "work", "X-Gateway-Redelivered": "",
		"X-Gateway-Exchange": "amq.topic", "X-Gateway-Routing-Key": "order.cr%C3%A9%C3%A9", "X-Gateway-Correlation-Id": "50%25%0D%0A",
		"X-Gateway-Reply-To": "replies", "X-Gateway-Message-Id": "m-1", "X-Gateway-Type": "Order", "X-Gateway-App-Id": "shop",
		"X-Gateway-User-Id": "guest", "X-Gateway-Priority": "3", "X-Gateway-Timestamp": "2023-11-14T22:13:20Z", "X-Gateway-Expiration": "600000",
		"X-Gateway-Headers": `{"Tenant":"\u00e9\n\ud83d\ude00","big":590518626939830271,"cloudEvents_type":"order",` +
			`"tags":[1.0,true,null,{"a":"b"}],"traceparent":"` + trace + `"}`,
	} {
		equal(t, name, p.Header.Get(name), want)
	}
	for _, secret := range secrets {
		verifier, err := webhooks.NewWebhook(secret)
		rig.Must(t, err)
		rig.Must(t, verifier.Verify([]byte(p.body), p.Header))
	}

	g.deliver(envelope("", "work", ""))
	equal(t, "the length of an empty message", e.await(2)[1].Header.Get("Content-Length"), "0")
}

func TestOnlyFinishedMessagesAreAcknowledged(t *testing.T) {
	t.Parallel()
	var inFlight, most atomic.Int32
	v, g, e := subscribe(t, "concurrency: 3, prefetch: 8", func(_ http.ResponseWriter, p pushed) {
		if n := inFlight.Add(1); n > most.Load() {
			most.Store(n)
		}
		defer inFlight.Add(-1)
		if p.body == "slow" || p.body == "last" {
			hold(p, nil)
		}
	})
	// Many times the prefetch passes the slow one.
	v.put("work", texts(slices.Concat([]string{"slow"}, numbers(300))...)...)
	g.awaitOutcome("handled", 300)
	equal(t, "the requests", len(e.received()), 301)
	if most.Load() > 3 {
		t.Errorf("%d requests were under way at once", most.Load())
	}
	v.put("work", texts("last")...)
	e.await(1, "last")
	v.awaitHeld("work 2")

	g.Kill()
	left := v.take("work", 2)
	equal(t, "the messages left", string(left[0].Body)+" "+string(left[1].Body), "slow last")
}

func TestStoppingFinishesRequestsUnderWay(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	v, g, e := subscribe(t, "concurrency: 1", func(_ http.ResponseWriter, p pushed) { hold(p, released) })
	v.put("work", texts("under way", "waiting")...)
	e.await(1)
	rig.Must(t, g.Signal(syscall.SIGTERM))
	rig.Eventually(t, patience, func() error {
		if !strings.Contains(g.Logs(), "subscription stopping") {
			return errors.New("the subscription has not begun to stop")
		}
		return nil
	})
	close(released)
	rig.Must(t, g.Wait(t.Context()))
	equal(t, "the message left", string(v.take("work", 1)[0].Body), "waiting")
	equal(t, "the requests", len(e.received()), 1)
}

func TestUnreachableEndpointPausesAndUsesNoAttempts(t *testing.T) {
	t.Parallel()
	v, g, e := subscribe(t, "retry: [], concurrency: 1", accepting)
	e.server.Close()
	v.put("work", texts(numbers(50)...)...)
	g.awaitState("paused")
	g.awaitProblem("subscription work", "paused", "connection refused")
	v.awaitDepth("work", 50) // for another replica to take
	g.awaitMetric(50, "gateway_subscription_ready")

	e.up()
	g.awaitOutcome("handled", 50)
	sameOrder(t, "the requests", bodiesOf(e.received()), numbers(50))
	equal(t, "the first one's attempt", e.received()[0].attempt, 1)
	v.awaitDepth("work.dlq", 0)
	equal(t, "the number of pauses logged", strings.Count(g.Logs(), "subscription interrupted"), 1)
}

func TestRedeliveriesAreSuppressed(t *testing.T) {
	t.Parallel()
	v, g, e := subscribe(t, "dedupe_header: event", func(w http.ResponseWriter, p pushed) {
		if p.body == "refused" {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	with := func(header, value, body string) amqp.Publishing {
		return amqp.Publishing{MessageId: "shared", Headers: amqp.Table{header: value}, Body: []byte(body)}
	}
	v.put("work",
		with("x-gateway-id", "1", "copied"), with("x-gateway-id", "1", "copied"), with("x-gateway-id", "1", "forwarded"),
		with("event", "e", "event"), with("event", "e", "event again"),
		with("other", "", "alike"), with("other", "", "alike"),
		with("x-gateway-id", "2", "refused"), with("x-gateway-id", "2", "refused"))
	for range 2 {
		g.deliver(`{"routing_key":"work","body":"twin","properties":{"message_id":"shared"}}`)
	}
	g.awaitOutcome("handled", 7)
	g.awaitOutcome("duplicate", 2)
	v.awaitDepth("work.dlq", 2)
	sameOrder(t, "the requests", slices.Sorted(slices.Values(bodiesOf(e.received()))),
		[]string{"alike", "alike", "copied", "event", "forwarded", "refused", "refused", "twin", "twin"})
	alike := e.received("alike")
	if alike[0].Header.Get("X-Gateway-Id") == alike[1].Header.Get("X-Gateway-Id") {
		t.Error("two messages were given one ID")
	}
}

func TestSuppressionEndsWithItsWindow(t *testing.T) {
	t.Parallel()
	const window = 300 * time.Millisecond
	v, _, e := subscribe(t, "dedupe_window: 300ms", accepting)
	rig.Eventually(t, patience, func() error {
		if v.put("work", amqp.Publishing{Headers: amqp.Table{"x-gateway-id": "1"}}); len(e.received()) < 2 {
			return errors.New("the copies are still suppressed")
		}
		return nil
	})
	if both := e.received(); both[1].at.Sub(both[0].at) < window {
		t.Errorf("a copy was pushed after %v", both[1].at.Sub(both[0].at))
	}
}

func TestOrderByKey(t *testing.T) {
	t.Parallel()
	for name, orderBy := range map[string]string{"header": "header.account", "key": "routing_key"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			released := make(chan struct{})
			v, e := newVHost(t), newEndpoint(t, func(w http.ResponseWriter, p pushed) {
				switch {
				case p.body == "a0" && p.attempt == 3:
					hold(p, released)
				case p.body == "a0" || p.body == "a1":
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			})
			g := v.start(`topology: {queues: [{name: work}], bindings: [{source: amq.fanout, destination: work}]}` + "\n" +
				subscribed(e.url(), "concurrency: 2, retry: [10ms, 10ms], order_by: "+orderBy))
			var batch, others []string
			for _, body := range slices.Concat([]string{"a0", "a1", "a2"}, numbers(40)) {
				if body[0] != 'a' {
					others = append(others, body)
				}
				batch = append(batch, fmt.Sprintf(`{"exchange":"amq.fanout","routing_key":"%[1]c","headers":{"account":"%[1]c"},"body":%q}`, body[0], body))
			}
			call[struct{}](g, http.StatusAccepted, http.MethodPost, "/v1/messages/batch", "["+strings.Join(batch, ",")+"]")

			sameOrder(t, "the other key's requests", bodiesOf(e.await(40, others...)), others)
			sameOrder(t, "the stuck key's requests", bodiesOf(e.await(3, "a0", "a1", "a2")), []string{"a0", "a0", "a0"})
			close(released)
			sameOrder(t, "the freed key's requests", bodiesOf(e.await(7, "a0", "a1", "a2")), []string{"a0", "a0", "a0", "a1", "a1", "a1", "a2"})
			equal(t, "the dead letter", string(v.take("work.dlq", 1)[0].Body), "a1")
		})
	}
}

func TestMissingQueueIsWaitedFor(t *testing.T) {
	t.Parallel()
	v, e := newVHost(t), newEndpoint(t, accepting)
	g := v.start(subscribed(e.url(), ""))
	for round := range 2 {
		g.awaitProblem("subscription work", "down", "no queue 'work'")
		v.queue("work", nil)
		v.put("work", texts("m")...)
		g.awaitOutcome("handled", round+1)
		rig.Must(t, v.DeleteQueue(t.Context(), "work"))
	}
}
