package e2e

import (
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	other "github.com/streadway/amqp"

	"spoolgate/test/rig"
)

// readBack takes the one message in a queue through another client library than
// the gateway's, so that a fault in that library cannot cancel itself out. It
// returns what the caller chose: the gateway's own marks are checked and removed.
func readBack(t *testing.T, queue, id string) other.Publishing {
	t.Helper()
	conn, err := other.Dial(node.URL())
	rig.Must(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	rig.Must(t, err)
	d, ok, err := channel.Get(queue, true)
	rig.Must(t, err)
	if !ok || d.MessageCount != 0 {
		t.Fatalf("want exactly one message in the queue; found one: %t, further ones: %d", ok, d.MessageCount)
	}
	equal[any](t, "x-gateway-id", d.Headers["x-gateway-id"], id)
	delete(d.Headers, "x-gateway-id")
	return other.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode, Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
		Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type,
		UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
}

// roundTrip makes a publish that waits, and returns the message as it arrived.
func (g gateway) roundTrip(t *testing.T, queue string, req rig.Request) other.Publishing {
	t.Helper()
	status := g.one(t, req, http.StatusOK)
	equal(t, "status", status.Status, rig.Acked)
	return readBack(t, queue, status.ID)
}

func rawTo(queue string) string { return raw + waiting + "&routing_key=" + queue }

func everyByte() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

func TestPublishAnswersWithAReceiptAndUsesSafeDefaults(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	for name, req := range map[string]rig.Request{
		"envelope": post(single, hello(queue)),
		"curl -d":  post(single, hello(queue), "Content-Type", "application/x-www-form-urlencoded"),
		"raw":      post(raw+"?routing_key="+queue, "hello"),
	} {
		t.Run(name, func(t *testing.T) {
			resp := g.call(t, req, http.StatusAccepted)
			receipt, err := resp.Status()
			rig.Must(t, err)
			equal(t, "status", receipt.Status, rig.Pending)
			status := g.one(t, get(resp.Header.Get("Location")+waiting), http.StatusOK)
			equal(t, "ID at Location", status.ID, receipt.ID)

			got := readBack(t, queue, receipt.ID)
			equal(t, "body", string(got.Body), "hello")
			equal(t, "delivery mode", got.DeliveryMode, other.Persistent)
			equal(t, "message ID", got.MessageId, receipt.ID)
			equal(t, "headers", got.Headers, other.Table{})
		})
	}
}

func TestEnvelopeBodiesArriveByteForByte(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	const text, json = "text/plain", "application/json"
	const spelled = `{ "z": 590518626939830271,  "a": [1.50, 1e3, "\u00e9<>"] }`
	for name, tc := range map[string]struct{ members, body, contentType string }{
		"half an emoji": {`"body":{"t":"\ud83d"}`, `{"t":"\ud83d"}`, "application/json"},
		"string":        {`"body":"é\n\"\u0000\ud83d\ude00"`, "é\n\"\x00😀", text},
		"empty string":  {`"body":""`, "", text},
		"object":        {`"body": ` + spelled + ` `, spelled, json},
		"large integer": {`"body":590518626939830271`, "590518626939830271", json},
		"empty array":   {`"body":[]`, "[]", json},
		"null":          {`"body":null`, "null", json},
		"false":         {`"body":false`, "false", json},
		"own type":      {`"body":{},"properties":{"content_type":"application/ld+json"}`, "{}", "application/ld+json"},
		"every byte":    {`"body_base64":"` + base64.StdEncoding.EncodeToString([]byte(everyByte())) + `"`, everyByte(), ""},
		"empty base64":  {`"body_base64":""`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := g.roundTrip(t, queue, post(single+waiting, envelope(queue, tc.members)))
			equal(t, "body", string(got.Body), tc.body)
			if tc.contentType != "" {
				equal(t, "content type", got.ContentType, tc.contentType)
			}
		})
	}
}

func TestRawBodiesArriveByteForByte(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	for name, tc := range map[string]struct{ body, contentType, encoding string }{
		"every byte":      {everyByte(), "application/octet-stream", ""},
		"empty":           {"", "text/plain", ""},
		"byte order mark": {"\ufeff{}\r\n", "application/json; charset=utf-8", ""},
		"form":            {"routing_key=elsewhere&a=%zz", "application/x-www-form-urlencoded", ""},
		"compressed":      {gzipped(t, "stays packed"), "text/plain", "gzip"},
		"many frames":     {strings.Repeat(everyByte(), 4*kib), "application/octet-stream", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := g.roundTrip(t, queue, post(rawTo(queue), tc.body, "Content-Type", tc.contentType, "Content-Encoding", tc.encoding))
			equal(t, "body", string(got.Body), tc.body)
			equal(t, "content type", got.ContentType, tc.contentType)
			equal(t, "content encoding", got.ContentEncoding, tc.encoding)
		})
	}
}

func TestEveryPropertyArrives(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	want := other.Publishing{
		ContentType: "text/csv", ContentEncoding: "identity", DeliveryMode: other.Transient, Priority: 255,
		CorrelationId: "c 17+é", ReplyTo: "replies", Expiration: "600000", MessageId: "m-1",
		Timestamp: time.Unix(1700000000, 0), Type: "OrderCreated", UserId: "guest", AppId: "shop",
		Headers: other.Table{}, Body: []byte("a,b"),
	}
	withTimes := func(times string) string {
		return envelope(queue, `"body":"a,b","properties":{`+times+`,"content_type":"text/csv",
			"content_encoding":"identity","delivery_mode":1,"priority":255,"correlation_id":"c 17+é",
			"reply_to":"replies","message_id":"m-1","type":"OrderCreated","user_id":"guest","app_id":"shop"}`)
	}
	numbers := withTimes(`"expiration":600000,"timestamp":1700000000`)
	query := rawTo(queue) + "&delivery_mode=1&priority=255&correlation_id=" + url.QueryEscape("c 17+é") +
		"&reply_to=replies&expiration=600000&message_id=m-1&type=OrderCreated&user_id=guest&app_id=shop"

	for name, req := range map[string]rig.Request{
		"envelope with numbers": post(single+waiting, numbers),
		"envelope with strings": post(single+waiting, withTimes(`"expiration":"600000","timestamp":"2023-11-14T23:13:20+01:00"`)),
		"raw with headers":      post(query+"&timestamp=1700000000", "a,b", "Content-Type", "text/csv", "Content-Encoding", "identity"),
		"raw with parameters":   post(query+"&timestamp=2023-11-14T22:13:20Z&content_type=text/csv&content_encoding=identity", "a,b"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, "message", g.roundTrip(t, queue, req), want) })
	}
	t.Run("batch", func(t *testing.T) {
		statuses := g.many(t, post(batch+waiting, array(numbers)), http.StatusOK)
		equal(t, "message", readBack(t, queue, statuses[0].ID), want)
	})
}

func TestHeadersKeepTheirTypes(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	got := g.roundTrip(t, queue, post(single+waiting, envelope(queue, `"body":"","headers":{
		"string":"é","digits":"17","empty":"","small":1,"large":590518626939830271,
		"min":-9223372036854775808,"max":9223372036854775807,"double":1.5,"whole double":2.0,"exponent":1e3,
		"yes":true,"no":false,"nothing":null,"array":["a",1,[true],{"k":null}],"table":{"inner":{"n":-1}},
		"empty table":{},"x-gateway-id":"forged"}`)))
	equal(t, "headers", got.Headers, other.Table{
		"string": "é", "digits": "17", "empty": "", "small": int64(1), "large": int64(590518626939830271),
		"min": int64(math.MinInt64), "max": int64(math.MaxInt64), "double": 1.5, "whole double": 2.0, "exponent": 1e3,
		"yes": true, "no": false, "nothing": nil,
		"array":       []any{"a", int64(1), []any{true}, other.Table{"k": nil}},
		"table":       other.Table{"inner": other.Table{"n": int64(-1)}},
		"empty table": other.Table{},
	})
}

func TestRawFormPassesOnOnlyTheHeadersItIsGiven(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	got := g.roundTrip(t, queue, post(rawTo(queue)+"&header.Tenant=acme&header.a.b=17&header.x-gateway-id=forged", "",
		"Authorization", "Bearer secret", "Cookie", "session=secret", "X-Request-Id", "17"))
	equal(t, "headers", got.Headers, other.Table{"Tenant": "acme", "a.b": "17"})
}

func TestEnvelopesFromOtherToolsAreUnderstood(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	with := func(members string) rig.Request {
		return post(single+waiting, envelope(queue, `"body":"hello",`+members))
	}
	for name, req := range map[string]rig.Request{
		"empty exchange":     with(`"exchange":""`),
		"amq.default":        with(`"exchange":"amq.default"`),
		"null fields":        with(`"exchange":null,"headers":null,"properties":null,"mandatory":null,"body_base64":null,"ttl":null`),
		"null properties":    with(`"properties":{"priority":null,"timestamp":null,"expiration":null,"message_id":null}`),
		"PHP's empty arrays": with(`"headers":[],"properties":[]`),
		"BOM and CRLF":       post(single+waiting, "\ufeff"+hello(queue)+"\r\n"),
		"gzip":               post(single+waiting, gzipped(t, hello(queue)), "Content-Encoding", "gzip"),
		"raw amq.default":    post(rawTo(queue)+"&exchange=amq.default", "hello"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, "body", string(g.roundTrip(t, queue, req).Body), "hello") })
	}
}

func TestBatchesAnswerAndArriveInRequestOrder(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, rig.Quorum())
	items := make([]string, 50)
	for i := range items {
		items[i] = envelope(queue, fmt.Sprintf(`"body":%d`, i))
	}
	const ndjson = "application/x-ndjson"
	lines := strings.Join(items, "\n")
	for name, req := range map[string]rig.Request{
		"array":                  post(batch, array(items...)),
		"array by curl -d":       post(batch, array(items...), "Content-Type", "application/x-www-form-urlencoded"),
		"array with BOM":         post(batch, "\ufeff"+array(items...)+"\r\n"),
		"array in gzip":          post(batch, gzipped(t, array(items...)), "Content-Encoding", "gzip"),
		"NDJSON":                 post(batch, lines+"\n", "Content-Type", ndjson),
		"NDJSON without last LF": post(batch, lines, "Content-Type", ndjson+"; charset=utf-8"),
		"NDJSON from Windows":    post(batch, "\ufeff"+strings.Join(items, "\r\n\r\n")+"\r\n \r\n", "Content-Type", ndjson),
		"NDJSON in gzip":         post(batch, gzipped(t, lines), "Content-Type", ndjson, "Content-Encoding", "gzip"),
	} {
		t.Run(name, func(t *testing.T) {
			receipts := g.many(t, req, http.StatusAccepted)
			rig.Must(t, g.AwaitDrained(bounded(t)))
			deliveries := consume(t, queue)
			equal(t, "arrivals", collect(deliveries, rig.GatewayID), ids(receipts))
			equal(t, "messages", len(deliveries), len(items))
			for i, delivery := range deliveries {
				equal(t, "body", string(delivery.Body), fmt.Sprint(i))
			}
		})
	}
}

func TestNamedExchangesAndCopyKeysRoute(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	exchange := newExchange(t, queue, "order.#")
	for name, req := range map[string]rig.Request{
		"envelope": post(single+waiting, envelope("order.created", `"body":"hello","exchange":"`+exchange+`"`)),
		"raw":      post(rawTo("order.created")+"&exchange="+exchange, "hello"),
		"CC":       post(single+waiting, envelope("unbound", `"body":"hello","headers":{"CC":["order.copy"]},"exchange":"`+exchange+`"`)),
	} {
		t.Run(name, func(t *testing.T) { equal(t, "body", string(g.roundTrip(t, queue, req).Body), "hello") })
	}
}
