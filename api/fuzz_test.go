package api

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"spoolgate/internal/message"
	"spoolgate/spool"
)

const fullEnvelope = `{"exchange":"orders","routing_key":"order.created","body":{"order": 590518626939830271},
	"headers":{"s":"é\n","i":-1,"f":1.0,"b":true,"n":null,"a":[[],{}],"t":{"CC":1},"CC":["x"]},
	"properties":{"content_encoding":"x","delivery_mode":1,"priority":3,"correlation_id":"c","reply_to":"r",
		"expiration":"5","message_id":"m","timestamp":"2030-01-02T15:04:05Z","type":"t","user_id":"u","app_id":"a"},
	"mandatory":false,"idempotency_key":"k","ordering_key":"o","ordering_on_failure":"hold"}`

// collect runs a decoder, and requires it to refuse only with a problem that
// blames the request.
func collect(t *testing.T, decode func(emit) error) (messages []message.Message) {
	t.Helper()
	err := decode(func(m *message.Message, _ *message.Terms) { messages = append(messages, *m) })
	if err == nil || errors.Is(err, errNoSuchQueue) {
		return messages
	}
	if p, ok := errors.AsType[*problem](err); !ok || p.Status/100 != 4 || len(p.Errors) == 0 || len(p.Errors) > maxFieldErrors {
		t.Fatalf("refused with %#v", err)
	}
	return nil
}

// checkPostable requires the envelope of an accepted message to give it again.
func checkPostable(t *testing.T, messages []message.Message) {
	t.Helper()
	for _, m := range messages {
		text, err := json.Marshal(presentEnvelope(&m))
		if err != nil {
			t.Fatalf("%+v cannot be shown: %v", m, err)
		}
		again := collect(t, func(emit emit) error { return decodeEnvelope(text, emit) })
		if len(again) != 1 || !bytes.Equal(again[0].Body, m.Body) {
			t.Fatalf("%+v was shown as %s, and read back as %+v", m, text, again)
		}
		if again[0].Body = m.Body; len(m.Headers) == 0 {
			again[0].Headers = m.Headers
		}
		if !reflect.DeepEqual(again[0], m) {
			t.Fatalf("%+v was shown as %s, and read back as %+v", m, text, again[0])
		}
	}
}

func FuzzEnvelopes(f *testing.F) {
	for _, seed := range []string{
		fullEnvelope, "[" + fullEnvelope + "]", `{"routing_key":"q","body_base64":"AP8=\r\n","headers":[],"ttl":1,"delay":"2d"}` + "\r\n\r\n",
		`{"routing_key":"q","body":null,"properties":{"priority":256,"typo":1}}`, `[{"body":"\ud800"}`, `{"headers":{"a":[[1e999]],"b":2}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		original := bytes.Clone(data)
		one := collect(t, func(emit emit) error { return decodeEnvelope(data, emit) })
		lines := collect(t, func(emit emit) error { return decodeLines(data, emit) })
		if len(one) > 1 || (one != nil && !reflect.DeepEqual(one, lines)) {
			t.Fatalf("as an envelope it is %+v, and as NDJSON %+v", one, lines)
		}
		checkPostable(t, lines)
		checkPostable(t, collect(t, func(emit emit) error { return decodeArray(data, emit) }))
		if !bytes.Equal(data, original) {
			t.Fatal("decoding changed the request, which may yet be forwarded")
		}
	})
}

func FuzzRawForm(f *testing.F) {
	f.Add("exchange=x&routing_key=a%2Fb&priority=3&header.a=1&copy_headers=X-Any&wait=1s&require=acked", "text/plain", "a%20b")
	f.Add("routing_key=%zz&routing_key=&timestamp=-1&header.CC=x", "\xff", "%ff")
	f.Fuzz(func(t *testing.T, query, contentType, value string) {
		r := &http.Request{URL: &url.URL{RawQuery: query}, Header: http.Header{"Content-Type": {contentType}, "Ce-Id": {value}, "X-Any": {value}}}
		checkPostable(t, collect(t, func(emit emit) error {
			form, err := decodeRaw(r)
			if err != nil {
				return err
			}
			return form.emitWith([]byte(value), emit)
		}))
	})
}

func FuzzManagement(f *testing.F) {
	f.Add([]byte(`{"properties":{"headers":{"a":[1]},"expiration":"5","foo":1},"routing_key":"m","payload":"AP8=","payload_encoding":"base64"}`))
	f.Add([]byte(`{"properties":[],"routing_key":5,"payload":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkPostable(t, collect(t, func(emit emit) error { return decodeManagement(data, "", emit) }))
	})
}

func FuzzCommands(f *testing.F) {
	f.Add(`{"ids":["a"],"idempotency_keys":null}`)
	f.Add(`{"status":"failed,returned","since":"2030-01-02T15:04:05Z","to":{"exchange":"x"},"all":true}`)
	f.Add("status=pending&limit=5&after=p1&reason=paused")
	f.Fuzz(func(t *testing.T, text string) {
		collect(t, func(emit) error { _, err := decodeLookup([]byte(text)); return err })
		collect(t, func(emit) error { return decodeQuery(text, &listRequest{}, listFields) })
		collect(t, func(emit) error { return decodeCommand([]byte(text), new(bulkRequest).member(spool.BulkReplay)) })
	})
}

func FuzzEntry(f *testing.F) {
	entry := spool.Entry{
		Status: message.Status{
			ID: message.NewEpoch("a").ID(200), State: message.Failed, Caller: "c", IdempotencyKey: "k", Attempts: 2, MaybeDuplicated: true,
			AcceptedAt: time.Unix(5, 0), SettledAt: time.Unix(6, 0), Reason: message.Reason{Code: message.Nacked, Text: "no"},
		},
		Message: message.Message{Destination: message.Destination{RoutingKey: "q"}, Body: []byte{0}, Trace: message.Trace{Parent: "p"}},
		VHost:   "/", Partition: "p", Digest: 1<<64 - 1, Order: 3, HoldOnFailure: true, DueAt: time.Unix(7, 0), TTL: time.Hour,
	}
	entry.Status.Destination = entry.Message.Destination
	seed, err := EncodeEntry(&entry)
	decoded, decodeErr := DecodeEntry(seed)
	if again, _ := EncodeEntry(&decoded); err != nil || decodeErr != nil || !bytes.Equal(again, seed) {
		f.Fatalf("%s came back as %s (%v, %v)", seed, again, err, decodeErr)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, line []byte) {
		if entry, err := DecodeEntry(line); err == nil {
			entry.Message.Trace = message.Trace{} // which no envelope has
			checkPostable(t, []message.Message{entry.Message})
		}
	})
}
