package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"spoolgate"
	"spoolgate/test/rig"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	callerSpan  = "00f067aa0ba902b7"
	traceparent = "00-" + traceID + "-" + callerSpan + "-01"
)

func TestProbesAndDescriptionAreServed(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	g.call(t, get("/healthz"), http.StatusOK)
	g.call(t, get("/readyz"), http.StatusOK)
	g.call(t, get("/console"), http.StatusOK)
	head, err := g.Unchecked().Do(t.Context(), rig.Request{Method: http.MethodHead, Path: "/readyz"})
	rig.Must(t, err)
	equal(t, "success of HEAD", head.Succeeded(), true)
	equal(t, "openapi.yaml", g.call(t, get("/openapi.yaml"), http.StatusOK).Body, spoolgate.OpenAPI)
}

func TestLoneGatewayIsItsOnlyReplica(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	contains(t, "the replicas", g.call(t, get("/v1/replicas"), http.StatusOK).String(), `"key_owner":true`)
	g.refused(t, post("/v1/cluster/hello", ""), http.StatusForbidden, "forbidden")
}

func TestMetricsFollowMessagesThroughTheSpool(t *testing.T) {
	t.Parallel()
	g, queue, unbound, missing := disconnected(t), newQueue(t, nil), uniqueName(), uniqueName()
	await := func(want float64, name string, labels ...string) {
		rig.Must(t, g.AwaitMetric(bounded(t), want, name, labels...))
	}
	positive := func(name string) {
		rig.Eventually(t, patience, func() error {
			if g.metrics(t).Sum(name) <= 0 {
				return fmt.Errorf("%s is not above 0", name)
			}
			return nil
		})
	}
	g.many(t, post(batch, array(hello(queue), hello(queue), hello(unbound), through(missing, "key"))), http.StatusAccepted)
	await(4, "gateway_messages_accepted_total")
	await(4, "gateway_messages_pending")
	await(1, "gateway_broker_state", "state=down")
	positive("gateway_oldest_pending_seconds")
	positive("gateway_spool_used_bytes")
	positive("gateway_spool_commit_seconds")

	g.restartConnected(t)
	await(2, "gateway_messages_settled_total", "status=acked")
	await(1, "gateway_messages_settled_total", "status=returned", "reason=no_route")
	await(1, "gateway_messages_settled_total", "status=failed", "reason=exchange_not_found")
	await(0, "gateway_messages_pending")
	await(0, "gateway_oldest_pending_seconds")
	await(2, "gateway_dead_letters")
	await(1, "gateway_broker_state", "state=connected", "address="+node.Address())
	positive("gateway_broker_connections")
	positive("gateway_confirm_seconds")
	positive("go_goroutines")

	scrape := string(g.call(t, get("/metrics"), http.StatusOK).Body)
	for _, chosen := range []string{queue, unbound, missing} {
		if strings.Contains(scrape, chosen) {
			t.Errorf("the name %s, which a caller chose, became a label", chosen)
		}
	}
}

func TestLogsAreJSONLinesWithoutBodies(t *testing.T) {
	t.Parallel()
	g := connected(t, "--log-level", "debug")
	g.settle(t, envelope("key", `"body":"confidential","exchange":"`+uniqueName()+`"`))
	rig.Must(t, g.Stop(bounded(t)))
	contains(t, "the log", g.Logs(), g.Address())
	for line := range strings.Lines(g.Logs()) {
		var entry struct{ Time, Level, Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time == "" || entry.Level == "" || entry.Msg == "" {
			t.Errorf("not a structured entry: %s", line)
		}
		if strings.Contains(line, "confidential") {
			t.Errorf("a body was logged: %s", line)
		}
	}
}

// collector stands in for an OpenTelemetry collector, over OTLP/HTTP.
type collector struct {
	url string

	mu      sync.Mutex
	spans   []*tracepb.Span
	metrics []string
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if body, err := io.ReadAll(req.Body); err == nil {
			if err := c.receive(req.URL.Path, body); err != nil {
				t.Errorf("export to %s: %v", req.URL.Path, err)
			}
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// receive decodes an export request as the data message with the same wire form.
func (c *collector) receive(path string, body []byte) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var traces tracepb.TracesData
	var metrics metricspb.MetricsData
	switch path {
	case "/v1/traces":
		err = proto.Unmarshal(body, &traces)
	case "/v1/metrics":
		err = proto.Unmarshal(body, &metrics)
	}
	for _, resource := range traces.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			c.spans = append(c.spans, scope.GetSpans()...)
		}
	}
	for _, resource := range metrics.GetResourceMetrics() {
		for _, scope := range resource.GetScopeMetrics() {
			c.metrics = append(c.metrics, collect(scope.GetMetrics(), (*metricspb.Metric).GetName)...)
		}
	}
	return err
}

// ancestry lists the kinds of the spans from id up to the caller's span, which is not exported.
func (c *collector) ancestry(t *testing.T, id string) []tracepb.Span_SpanKind {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	var kinds []tracepb.Span_SpanKind
	for id != callerSpan {
		i := slices.IndexFunc(c.spans, func(span *tracepb.Span) bool {
			return hex.EncodeToString(span.GetTraceId()) == traceID && hex.EncodeToString(span.GetSpanId()) == id
		})
		if i < 0 {
			t.Fatalf("the trace breaks off at span %q; exported: %v", id, c.spans)
		}
		kinds, id = append(kinds, c.spans[i].GetKind()), hex.EncodeToString(c.spans[i].GetParentSpanId())
	}
	return kinds
}

func (c *collector) metricNames() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.metrics, "\n")
}

func TestOneTraceRunsAcrossARestartIntoTheMessage(t *testing.T) {
	t.Parallel()
	otlp, queue := newCollector(t), newQueue(t, nil)
	g := start(t, rig.Options{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + otlp.url, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"}})
	id := g.one(t, post(single, hello(queue), "traceparent", traceparent, "tracestate", "vendor=17"), http.StatusAccepted).ID
	g.restartConnected(t)
	requireOutcome(t, g.finalStatus(t, id), acked)
	rig.Must(t, g.Stop(bounded(t))) // flushes the exporters

	headers := readBack(t, queue, id).Headers
	equal[any](t, "tracestate", headers["tracestate"], "vendor=17")
	parts := strings.Split(fmt.Sprint(headers["traceparent"]), "-")
	if len(parts) != 4 || parts[1] != traceID {
		t.Fatalf("the message's traceparent %v is not of trace %s", headers["traceparent"], traceID)
	}
	equal(t, "spans between the message and its caller", otlp.ancestry(t, parts[2]),
		[]tracepb.Span_SpanKind{tracepb.Span_SPAN_KIND_PRODUCER, tracepb.Span_SPAN_KIND_SERVER})
	contains(t, "the exported metrics", otlp.metricNames(), "accepted")
}

func TestTraceContextPassesThroughWithoutAnExporter(t *testing.T) {
	t.Parallel()
	g, queue := start(t, rig.Options{AMQPURLs: []string{node.URL()}, Env: []string{"OTEL_TRACES_EXPORTER=none"}}), newQueue(t, nil)
	got := g.roundTrip(t, queue, post(rawTo(queue), "", "traceparent", traceparent))
	equal(t, "traceparent", got.Headers["traceparent"], traceparent)

	got = g.roundTrip(t, queue, post(rawTo(queue), "", "traceparent", "malformed"))
	equal(t, "a malformed traceparent", got.Headers["traceparent"], nil)
}
