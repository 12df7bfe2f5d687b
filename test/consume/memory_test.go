package consume

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A queue of small messages turns to large ones while the endpoint is stuck,
// and then back.
func TestBytesHeldAreBounded(t *testing.T) {
	t.Parallel()
	// Paused subscriptions leave the one that works 2 MiB, or room for so many.
	const subscriptions, largeBytes, fit, prefetch = 64, 250 << 10, 8, 40
	for _, kind := range []string{"quorum", "classic"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			released := make(chan struct{})
			v, e, closed := newVHost(t), newEndpoint(t, func(_ http.ResponseWriter, p pushed) {
				if len(p.body) == largeBytes {
					hold(p, released)
				}
			}), newEndpoint(t, accepting)
			closed.server.Close()
			var config strings.Builder
			fmt.Fprintf(&config, "subscriptions:\n- {name: work, queue: work, url: %q, order_by: routing_key, prefetch: %d}\n", e.url(), prefetch)
			for i := range subscriptions - 1 {
				fmt.Fprintf(&config, "- {name: s%d, queue: q%[1]d, url: %q}\n", i, closed.url())
			}
			v.queue("work", amqp.Table{amqp.QueueTypeArg: kind})
			g := v.start(config.String())

			bodies := numbers(10 + prefetch + 3*prefetch)
			for i := range prefetch {
				bodies[10+i] += strings.Repeat("x", largeBytes-len(bodies[10+i]))
			}
			v.put("work", texts(bodies[:10]...)...)
			g.awaitOutcome("handled", 10)
			v.put("work", texts(bodies[10:]...)...)
			g.awaitMetric(fit, "gateway_subscription_prefetch", "subscription=work")
			close(released)
			g.awaitOutcome("handled", len(bodies))
			g.awaitMetric(prefetch, "gateway_subscription_prefetch", "subscription=work")

			requests := e.received()
			if !slices.Equal(bodiesOf(requests), bodies) {
				t.Errorf("the requests begin %.4q, want each once and in order", bodiesOf(requests))
			}
			kept := slices.DeleteFunc(requests, func(p pushed) bool {
				return len(p.body) != largeBytes || p.Header.Get("X-Gateway-Redelivered") != ""
			})
			equal(t, "the number of large messages kept from the first delivery", len(kept), fit)
			equal(t, "the changes of prefetch", strings.Count(g.Logs(), "changing its prefetch"), 2)
			equal(t, "the interruptions", strings.Count(g.Logs(), `"state":"down"`), 0)
		})
	}
}
