package e2e

import (
	"net/http"
	"strings"
	"testing"

	other "github.com/streadway/amqp"
)

func envelopeRead(id string) string { return single + "/" + id + "/envelope" }

func TestEnvelopePostedAgainGivesTheSameMessage(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	const properties = `"properties":{"message_id":"m"}`
	rawTarget := raw + "?message_id=m&routing_key=" + queue
	for name, req := range map[string]struct{ path, body string }{
		"text":       {single + "?", envelope(queue, `"body":"é \"\n",`+properties)},
		"JSON":       {single + "?", envelope(queue, `"body":{ "z":590518626939830271, "a":1.50 },`+properties)},
		"empty":      {rawTarget, ""},
		"every byte": {rawTarget, everyByte()},
		"everything": {single + "?", envelope(queue, `"body":null,"mandatory":false,
			"headers":{"int":9007199254740993,"double":2.0,"null":null,"list":[true,{"a":"b"}],"empty":{}},
			"properties":{"content_type":"a/b","content_encoding":"c","delivery_mode":1,"priority":3,"correlation_id":"d",
			"reply_to":"e","expiration":600000,"message_id":"m","timestamp":1700000000,"type":"f","user_id":"guest","app_id":"g"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			g.call(t, post("/v1/admin/pause", ""), http.StatusOK)
			id := g.one(t, post(req.path, req.body), http.StatusAccepted).ID
			stored := string(g.call(t, get(envelopeRead(id)), http.StatusOK).Body)
			g.call(t, post("/v1/admin/resume", ""), http.StatusOK)
			requireOutcome(t, g.finalStatus(t, id), acked)
			original := readBack(t, queue, id)
			equal(t, "message", g.roundTrip(t, queue, post(single+waiting, stored)), original)
			g.refused(t, get(envelopeRead(id)), http.StatusGone, "gone")
		})
	}
}

func TestDeadLettersEnvelopeHasNoKeysOrScheduling(t *testing.T) {
	t.Parallel()
	g := connected(t)
	dead := g.settle(t, envelope(uniqueName(), `"body":"hello","idempotency_key":"k","ordering_key":"k","ttl":"1h"`))
	equal(t, "envelope", strings.TrimSpace(string(g.call(t, get(envelopeRead(dead.ID)), http.StatusOK).Body)),
		`{"exchange":"","routing_key":"`+dead.RoutingKey+`","body":"hello","properties":{"content_type":"text/plain"},"mandatory":true}`)
	g.refused(t, get(envelopeRead(unissuedID)), http.StatusNotFound, "not_found")
}

func TestRawFormCopiesTheHeadersThatAreNamed(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	got := g.roundTrip(t, queue, post(rawTo(queue)+"&copy_headers=x-github-event,X-Twice,X-Absent", "",
		"X-GitHub-Event", "push", "X-Twice", "a", "X-Twice", "b", "X-Unnamed", "c"))
	equal(t, "headers", got.Headers, other.Table{"x-github-event": "push", "X-Twice": "a, b"})
}

func TestRawFormTakesCloudEventsInBinaryMode(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	got := g.roundTrip(t, queue, post(rawTo(queue), `{"order":17}`, "Content-Type", "application/json",
		"ce-specversion", "1.0", "CE-ID", "17", "ce-source", "/orders", "ce-type", "order.created",
		"ce-subject", "Euro%20%E2%82%AC", "ce-discount", "50%"))
	equal(t, "headers", got.Headers, other.Table{
		"cloudEvents_specversion": "1.0", "cloudEvents_id": "17", "cloudEvents_source": "/orders",
		"cloudEvents_type": "order.created", "cloudEvents_subject": "Euro €", "cloudEvents_discount": "50%",
	})
	equal(t, "content", []string{got.ContentType, string(got.Body)}, []string{"application/json", `{"order":17}`})
}
