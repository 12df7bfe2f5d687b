package consume

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

// TestFacts holds RabbitMQ and Go to the behaviour that subscriptions are built
// around. No gateway takes part.
func TestFacts(t *testing.T) {
	t.Parallel()
	v := newVHost(t)
	get := func(ch *amqp.Channel, queue string) (d amqp.Delivery) {
		rig.Eventually(t, patience, func() (err error) {
			var ok bool
			if d, ok, err = ch.Get(queue, false); err == nil && !ok {
				err = fmt.Errorf("queue %s is empty", queue)
			}
			return err
		})
		return d
	}

	t.Log("a dead letter whose target is missing is lost, unless the queue has both at-least-once and reject-publish")
	for name, args := range map[string]amqp.Table{
		"default":  {},
		"strategy": {"x-dead-letter-strategy": "at-least-once"},
		"both":     {"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"},
	} {
		args["x-message-ttl"], args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = 1, "", "missing"
		v.queue(name, quorum(args))
		v.put(name, texts("m")...)
		v.awaitDepth(name, 0)
	}
	v.awaitHeld("both 1", "default 0", "strategy 0")

	t.Log("RabbitMQ 4 drops a message that is requeued more than 20 times")
	v.queue("worn", rig.Quorum())
	v.put("worn", texts("m")...)
	for range 21 {
		ch := v.channel()
		get(ch, "worn")
		rig.Must(t, ch.Close())
	}
	v.put("worn", texts("next")...)
	equal(t, "the first message left", string(get(v.channel(), "worn").Body), map[bool]string{true: "m", false: "next"}[strings.HasPrefix(node.Version, "3.")])

	t.Log("a republished expiration runs out in the new queue")
	v.queue("source", rig.Quorum())
	v.queue("dlq", rig.Quorum())
	v.put("source", amqp.Publishing{Expiration: "60000"})
	equal(t, "a delivery's expiration", get(v.channel(), "source").Expiration, "60000")
	v.put("dlq", amqp.Publishing{Expiration: "1"})
	v.awaitDepth("dlq", 0)

	t.Log("a multiple-ack covers earlier deliveries")
	v.queue("acks", nil)
	v.put("acks", texts("unfinished", "finished", "later")...)
	ch := v.channel()
	get(ch, "acks")
	rig.Must(t, get(ch, "acks").Ack(true))
	rig.Must(t, ch.Close())
	equal(t, "the message left", string(v.take("acks", 1)[0].Body), "later")

	t.Log("Go's client follows a 302 with a GET and no body")
	e := newEndpoint(t, func(w http.ResponseWriter, p pushed) {
		if p.URL.Path == "/hook" {
			http.Redirect(w, p.Request, "/login", http.StatusFound)
		}
	})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, e.url(), strings.NewReader("m"))
	rig.Must(t, err)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	rig.Must(t, err)
	defer response.Body.Close()
	followed := e.await(2)[1]
	equal(t, "the outcome", response.Status+" "+followed.Method+" "+followed.body, "200 OK GET ")
}
