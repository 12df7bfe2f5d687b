package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

const (
	single = "/v1/messages"
	batch  = "/v1/messages/batch"
	raw    = "/v1/publish"

	// patience bounds every wait; a passing test never uses it up.
	patience = time.Minute
	waiting  = "?wait=60s"

	kib = 1 << 10
	mib = 1 << 20
)

// gateway adds to the rig calls that fail the test instead of returning errors.
type gateway struct{ *rig.Gateway }

// connected starts a gateway on the shared broker.
func connected(t *testing.T, args ...string) gateway {
	t.Helper()
	return start(t, rig.Options{AMQPURLs: []string{node.URL()}, Args: args})
}

// disconnected starts a gateway whose broker is down.
func disconnected(t *testing.T, args ...string) gateway {
	t.Helper()
	return start(t, rig.Options{Args: args})
}

func start(t *testing.T, opts rig.Options) gateway {
	t.Helper()
	opts.Binary = binary
	return gateway{rig.New(t, opts)}
}

// restartConnected starts the gateway again, this time on the shared broker.
func (g gateway) restartConnected(t *testing.T) {
	t.Helper()
	g.AMQPURLs = []string{node.URL()}
	rig.Must(t, g.Restart(bounded(t)))
}

// post builds a request; header alternates names and values.
func post(path, body string, header ...string) rig.Request {
	req := rig.Request{Method: http.MethodPost, Path: path, Body: []byte(body), Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	return req
}

func get(path string) rig.Request { return rig.Request{Method: http.MethodGet, Path: path} }

// call makes a request that must be answered with code.
func (g gateway) call(t *testing.T, req rig.Request, code int) *rig.Response {
	t.Helper()
	resp, err := g.Do(t.Context(), req)
	rig.Must(t, err)
	if resp.Code != code {
		t.Fatalf("%s %.100s answered %s, want %d", req.Method, req.Path, resp, code)
	}
	return resp
}

// one makes a request that must be answered with code and one status.
func (g gateway) one(t *testing.T, req rig.Request, code int) rig.Status {
	t.Helper()
	status, err := g.call(t, req, code).Status()
	rig.Must(t, err)
	return status
}

// many is one for a batch.
func (g gateway) many(t *testing.T, req rig.Request, code int) []rig.Status {
	t.Helper()
	statuses, err := g.call(t, req, code).Statuses()
	rig.Must(t, err)
	return statuses
}

// refused makes a request that must be answered with code and a problem named name.
func (g gateway) refused(t *testing.T, req rig.Request, code int, name string) rig.Problem {
	t.Helper()
	problem, err := g.call(t, req, code).Problem()
	rig.Must(t, err)
	equal(t, "problem's status", problem.Status, code)
	equal(t, "problem's code", problem.Code, name)
	return problem
}

// accept publishes an envelope and returns its ID.
func (g gateway) accept(t *testing.T, envelope string) string {
	t.Helper()
	return g.one(t, post(single, envelope), http.StatusAccepted).ID
}

// settle publishes an envelope and returns its final status.
func (g gateway) settle(t *testing.T, envelope string) rig.Status {
	t.Helper()
	return g.one(t, post(single+waiting, envelope), http.StatusOK)
}

func (g gateway) status(t *testing.T, id string) rig.Status {
	t.Helper()
	return g.one(t, get(single+"/"+id), http.StatusOK)
}

func (g gateway) finalStatus(t *testing.T, id string) rig.Status {
	t.Helper()
	return g.one(t, get(single+"/"+id+waiting), http.StatusOK)
}

// awaitReason waits until a message's status gives a reason that satisfies ok.
func (g gateway) awaitReason(t *testing.T, id string, ok func(rig.Reason) bool) (status rig.Status) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if status = g.status(t, id); !ok(status.Reason) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	return status
}

func (g gateway) metrics(t *testing.T) rig.Metrics {
	t.Helper()
	metrics, err := g.Metrics(t.Context())
	rig.Must(t, err)
	return metrics
}

// requireEmpty checks that the gateway has never stored a message.
func (g gateway) requireEmpty(t *testing.T) {
	t.Helper()
	metrics := g.metrics(t)
	equal(t, "messages accepted", metrics.Sum("gateway_messages_accepted_total"), 0)
	equal(t, "messages pending", metrics.Sum("gateway_messages_pending"), 0)
}

func bounded(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func uniqueName() string { return "e2e-" + rand.Text() }

// newQueue declares a queue for this test alone; nil arguments make it a classic one.
func newQueue(t *testing.T, args amqp.Table) string {
	t.Helper()
	name := uniqueName()
	rig.Must(t, broker.DeclareQueue(t.Context(), name, args))
	return name
}

// newExchange declares a topic exchange that routes key to queue.
func newExchange(t *testing.T, queue, key string) string {
	t.Helper()
	name := uniqueName()
	rig.Must(t, broker.DeclareExchange(t.Context(), name, amqp.ExchangeTopic))
	rig.Must(t, broker.Bind(t.Context(), queue, name, key))
	return name
}

func ctl(t *testing.T, args ...string) {
	t.Helper()
	_, err := node.Ctl(bounded(t), args...)
	rig.Must(t, err)
}

// consume empties a queue.
func consume(t *testing.T, queue string) []amqp.Delivery {
	t.Helper()
	deliveries, err := broker.ConsumeAll(bounded(t), queue)
	rig.Must(t, err)
	return deliveries
}

// arrivals empties a queue and returns its messages' IDs in order.
func arrivals(t *testing.T, queue string) []string {
	t.Helper()
	return collect(consume(t, queue), rig.GatewayID)
}

func ids(statuses []rig.Status) []string {
	return collect(statuses, func(s rig.Status) string { return s.ID })
}

func collect[T any](items []T, field func(T) string) []string {
	fields := make([]string, len(items))
	for i, item := range items {
		fields[i] = field(item)
	}
	return fields
}

// envelope addresses the given JSON members to a queue.
func envelope(queue, members string) string {
	return fmt.Sprintf(`{"routing_key":%q,%s}`, queue, members)
}

func hello(queue string) string { return envelope(queue, `"body":"hello"`) }

func array(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func arrayOf(count int, item string) string { return array(slices.Repeat([]string{item}, count)...) }

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	rig.Must(t, err)
	_, err = writer.Write([]byte(text))
	rig.Must(t, err)
	rig.Must(t, writer.Close())
	return packed.String()
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func contains(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s does not mention %q:\n%s", what, part, text)
	}
}
