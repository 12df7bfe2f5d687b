package consume

import (
	"net/http"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// An ordered message that takes its endpoint down must still run out of attempts.
func TestOrderedAttemptsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	v, g, e := subscribe(t, "order_by: routing_key, retry: [1s]", func(w http.ResponseWriter, p pushed) {
		if p.body == "poison" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	v.put("work", texts("poison", "next")...)
	g.awaitOutcome("retried", 1)
	e.server.Close()
	g.awaitState("paused")
	e.up()
	sameOrder(t, "requests", bodiesOf(e.await(3)), []string{"poison", "poison", "next"})
	v.awaitDepth("work.dlq", 1)
}

func TestNullDedupeHeaderSuppressesNothing(t *testing.T) {
	t.Parallel()
	v, _, e := subscribe(t, "dedupe_header: k, concurrency: 1", accepting)
	null := amqp.Table{"k": nil}
	v.put("work", amqp.Publishing{Headers: null, Body: []byte("a")}, amqp.Publishing{Headers: null, Body: []byte("b")})
	sameOrder(t, "requests", bodiesOf(e.await(2)), []string{"a", "b"})
}
