package consume

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

func TestAnswersDecideBetweenRetryAndDeadLetter(t *testing.T) {
	t.Parallel()
	v, g, e := subscribe(t, "retry: [100ms, 400ms], timeout: 1s", func(w http.ResponseWriter, p pushed) {
		switch status, _ := strconv.Atoi(p.body); {
		case p.body == "silent":
			hold(p, nil)
		case p.body == "crash":
			panic(http.ErrAbortHandler)
		case p.body == "recovers" && p.attempt < 3:
			w.WriteHeader(http.StatusBadGateway)
		case status != 0:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "no,\nthanks")
		}
	})
	attempts := map[string]int{
		"200": 1, "204": 1, "recovers": 3,
		"302": 1, "307": 1, "400": 1, "404": 1,
		"408": 3, "429": 3, "500": 3, "503": 3, "silent": 3, "crash": 3,
	}
	for body := range attempts {
		v.put("work", texts(body)...)
	}
	g.awaitOutcome("handled", 3)
	g.awaitOutcome("retried", 14)
	for _, d := range v.take("work.dlq", 10) {
		body := string(d.Body)
		lastError := map[string]string{"silent": "no answer within 1s", "crash": "EOF"}[body]
		if lastError == "" {
			lastError = "HTTP " + body + ": no, thanks"
		}
		if got := fmt.Sprint(d.Headers["x-gateway-error"]); !strings.Contains(got, lastError) {
			t.Errorf("the last error of %s is %q, want %q", body, got, lastError)
		}
		equal(t, "the attempts noted for "+body, fmt.Sprint(d.Headers["x-gateway-attempts"]), strconv.Itoa(attempts[body]))
	}
	for body, want := range attempts {
		requests := e.received(body)
		equal(t, "the number of requests for "+body, len(requests), want)
		for i, p := range requests {
			equal(t, "the request", fmt.Sprint(p.URL.Path, p.attempt, p.Header["X-Gateway-Id"], p.Header["X-Gateway-Headers"]),
				fmt.Sprint("/hook", i+1, requests[0].Header["X-Gateway-Id"], []string{}))
			if least := [...]time.Duration{0, 100 * time.Millisecond, 400 * time.Millisecond}[i]; i > 0 && p.at.Sub(requests[i-1].at) < least {
				t.Errorf("attempt %d of %s came after %v, want %v", i+1, body, p.at.Sub(requests[i-1].at), least)
			}
		}
	}
	equal(t, "the redirects followed", len(e.received("")), 0)
	rig.Must(t, g.Stop(t.Context()))
	for _, queue := range []string{"work", "work.retry.100ms", "work.retry.400ms"} {
		v.awaitDepth(queue, 0)
	}
}

func refusing(status int) func(http.ResponseWriter, pushed) {
	return func(w http.ResponseWriter, _ pushed) { w.WriteHeader(status) }
}

func TestCopiesAvoidTheBrokersTraps(t *testing.T) {
	t.Parallel()
	// One delay queue twice over is a cycle, to the broker.
	v, g, e := subscribe(t, "retry: [20ms, 20ms]", refusing(http.StatusInternalServerError))
	v.queue("bystander", nil)
	rig.Must(t, v.Bind(t.Context(), "work", "amq.topic", "#"))
	v.manage(http.MethodPut, "users/"+v.name, `{"password":"secret","tags":""}`)
	v.manage(http.MethodPut, "permissions/"+v.name+"/"+v.name, `{"configure":"","write":".*","read":""}`)
	stranger := vhost{Broker: rig.Broker{URL: strings.Replace(v.URL, "guest:guest", v.name+":secret", 1)}, t: t}
	stamp := time.Unix(1700000000, 0)
	rig.Must(t, stranger.channel().Publish("amq.topic", "original.key", false, false, amqp.Publishing{
		Expiration: "60000", UserId: v.name, Body: []byte("m"), Headers: amqp.Table{
			"CC": []any{"bystander"}, "at": stamp, "small": int8(3),
			"x-death": []any{amqp.Table{"queue": "work", "reason": "expired", "count": int64(1)}},
			// A history that is forged.
			"x-gateway-queue": "work", "x-gateway-routing-key": "forged", "x-gateway-attempts": int64(2),
		},
	}))

	d := v.take("work.dlq", 1)[0]
	equal(t, "the dead letter's properties", fmt.Sprintf("%q %q %d", d.Expiration, d.UserId, d.DeliveryMode), `"" "" 2`)
	equal(t, "its headers", fmt.Sprintf("%v %v %T %T", d.Headers["x-original-expiration"], d.Headers["x-original-user-id"], d.Headers["at"], d.Headers["small"]),
		"60000 "+v.name+" time.Time int8")
	equal(t, "the requests", len(e.received()), 3)
	for _, p := range e.received() {
		equal(t, "the route", p.Header.Get("X-Gateway-Exchange")+" "+p.Header.Get("X-Gateway-Routing-Key"), "amq.topic original.key")
	}
	v.awaitDepth("bystander", 0)

	t.Log("an absurd count of attempts is only a large one")
	v.put("work", amqp.Publishing{Headers: amqp.Table{"x-gateway-queue": "work", "x-gateway-attempts": int64(math.MaxInt64)}})
	v.take("work.dlq", 1)

	t.Log("headers that fill a frame leave no room for a history")
	v.put("work", amqp.Publishing{Headers: amqp.Table{"filler": strings.Repeat("x", 130_950)}})
	g.awaitOutcome("dead_lettered", 3)
	equal(t, "the dead letter's headers", len(fmt.Sprint(v.take("work.dlq", 1)[0].Headers["filler"])), 130_950)
}

func TestMessageStaysUntilItsCopyIsConfirmedAndNotReturned(t *testing.T) {
	t.Parallel()
	v, g, e := subscribe(t, "retry: []", refusing(http.StatusBadRequest))
	v.put("work", texts("first")...)
	v.take("work.dlq", 1)

	t.Log("returned")
	rig.Must(t, v.DeleteQueue(t.Context(), "work.dlq"))
	v.put("work", texts("second")...)
	equal(t, "the dead letter", string(v.take("work.dlq", 1)[0].Body), "second")

	t.Log("nacked")
	rig.Must(t, v.DeleteQueue(t.Context(), "work.dlq"))
	v.queue("work.dlq", rig.RejectingAfter(0))
	v.put("work", texts("third")...)
	g.awaitProblem("subscription work", "work.dlq", "nacked")
	rig.Must(t, g.Stop(t.Context()))
	equal(t, "the message left", string(v.take("work", 1)[0].Body), "third")
	sameOrder(t, "the requests", bodiesOf(e.received()), []string{"first", "second", "third"})
}

func TestWornMessageIsRenewedBeforeTheBrokerDropsIt(t *testing.T) {
	t.Parallel()
	v, e := newVHost(t), newEndpoint(t, accepting)
	v.queue("work", rig.Quorum())
	v.put("work", texts("m")...)
	for range 19 {
		v.awaitDepth("work", 1)
		rig.Must(t, v.WithChannel(t.Context(), func(ch *amqp.Channel) error {
			_, _, err := ch.Get("work", false)
			return err
		}))
	}
	g := v.start(subscribed(e.url(), ""))
	g.awaitOutcome("renewed", 1)
	p := e.await(1)[0]
	equal(t, "the request", fmt.Sprint(p.body, p.attempt, p.Header["X-Gateway-Redelivered"]), "m1 []")
}

type peeked struct {
	Total    int
	Messages []struct {
		ID, Error string
		Attempts  int
		Envelope  struct {
			Body       string
			RoutingKey string `json:"routing_key"`
		}
	}
}

func TestPeekAndRedrive(t *testing.T) {
	t.Parallel()
	const secret, peek, redrive = "hunter2", "/v1/subscriptions/work/dead-letters", "/v1/subscriptions/work/redrive"
	var repaired atomic.Bool
	v, e := newVHost(t), newEndpoint(t, func(w http.ResponseWriter, p pushed) {
		if !repaired.Load() {
			http.Error(w, "cannot POST "+p.RequestURI, http.StatusNotFound)
		}
	})
	g := v.start("topology: {queues: [{name: work}, {name: work.dlq}]}\n" + subscribed(e.url()+"/"+secret+"?key="+secret, "concurrency: 1"))
	g.awaitState("running")
	for i, body := range numbers(5) {
		g.deliver(envelope("", "work", body))
		g.awaitOutcome("dead_lettered", i+1)
	}

	// More often than RabbitMQ 4 lets a message be requeued by default.
	for range 22 {
		got := call[peeked](g, http.StatusOK, http.MethodGet, peek+"?limit=2", "")
		if len(got.Messages) != 2 || got.Total != 5 || got.Messages[1].Envelope.Body != "0001" {
			t.Fatalf("the peek shows %+v", got)
		}
		m := got.Messages[0]
		equal(t, "the first", fmt.Sprintln(m.ID, m.Attempts, m.Error, m.Envelope),
			fmt.Sprintln(e.received()[0].Header.Get("X-Gateway-Id"), "1 HTTP 404: cannot POST …?… {0000 work}"))
	}
	g.awaitProblem("subscription work", "5 dead letters")
	g.awaitMetric(5, "gateway_subscription_dead_letters", "subscription=work")
	call[rig.Problem](g, http.StatusNotFound, http.MethodGet, "/v1/subscriptions/other/dead-letters", "")
	call[rig.Problem](g, http.StatusBadRequest, http.MethodGet, peek+"?limit=101", "")
	call[rig.Problem](g, http.StatusBadRequest, http.MethodPost, redrive, `{"limt":1}`)

	type answer struct{ Moved int }
	equal(t, "the number moved while they still fail", call[answer](g, http.StatusOK, http.MethodPost, redrive, "").Moved, 5)
	g.awaitOutcome("dead_lettered", 10)
	v.awaitDepth("work.dlq", 5)
	repaired.Store(true)
	for _, c := range []struct{ args, want string }{
		{"overview", "work, from work to http://" + e.address + ", running"},
		{"subscription peek work", "HTTP 404: cannot POST"},
		{"subscription peek work --json", `"body":"0004"`},
		{"subscription redrive work --limit 2", "moved 2 dead letters"},
	} {
		if output, exitCode := command(t, append(strings.Fields(c.args), "--url", g.URL)...); exitCode != 0 || !strings.Contains(output, c.want) {
			t.Errorf("gateway %s exits with %d, and lacks %q:\n%s", c.args, exitCode, c.want, output)
		}
	}
	v.awaitDepth("work.dlq", 3)
	equal(t, "the number moved", call[answer](g, http.StatusOK, http.MethodPost, redrive, "").Moved, 3)
	g.awaitOutcome("handled", 5)
	v.awaitDepth("work.dlq", 0)
	equal(t, "the last request's attempt", e.received()[14].attempt, 1)

	status := g.overview().Subscriptions[0]
	equal(t, "the overview", fmt.Sprintln(status.Name, status.State, status.Endpoint, status.Handled), fmt.Sprintln("work running http://"+e.address, 5))
	if strings.Contains(g.Logs(), secret) {
		t.Error("the log shows the URL's secret")
	}
}

// TestAlarmDoesNotBlockAcknowledgements is not parallel, since an alarm is for
// the whole broker.
func TestAlarmDoesNotBlockAcknowledgements(t *testing.T) {
	released := make(chan struct{})
	v, g, e := subscribe(t, "concurrency: 1, prefetch: 2", func(w http.ResponseWriter, p pushed) {
		if p.body == "poison" {
			hold(p, released)
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	v.put("work", texts(append([]string{"poison"}, numbers(50)...)...)...)
	e.await(1)
	ctl(t, "set_vm_memory_high_watermark", "0.000001")
	relieve := func() { ctl(t, "set_vm_memory_high_watermark", "0.6") }
	t.Cleanup(func() {
		if t.Failed() {
			relieve()
		}
	})
	awaitFindings(v, `serious memory_alarm node`)
	close(released)
	g.awaitOutcome("handled", 50)
	g.awaitProblem("subscription work", "does not confirm")
	g.awaitOutcome("dead_lettered", 0)
	relieve()
	g.awaitOutcome("dead_lettered", 1)
	v.awaitDepth("work.dlq", 1)
}
