package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A form is a way to put messages in an HTTP request.
type form struct {
	batch       int // messages in a request
	contentType string
	path        func(first message) string
	encode      func(message) string
	// A request's body is its encoded messages, framed by these.
	open, separator, close string
}

type message struct {
	exchange, routingKey string
	body                 string // a JSON document on one line
	members              string // further members of its envelope, each led by a comma
}

const jsonType = "application/json"

var (
	raw      = form{batch: 1, contentType: jsonType, path: rawPath, encode: asBody}
	envelope = form{batch: 1, contentType: jsonType, path: fixed("/v1/messages"), encode: asEnvelope}
	array    = form{batch: 100, contentType: jsonType, path: batchPath, encode: asEnvelope, open: "[", separator: ",", close: "]"}
	ndjson   = form{batch: 100, contentType: "application/x-ndjson", path: batchPath, encode: asEnvelope, separator: "\n", close: "\n"}

	// lines is a peer's batch: bare bodies, one a line.
	lines          = form{batch: 100, contentType: "application/x-ndjson", encode: asBody, separator: "\n"}
	managementCall = form{batch: 1, contentType: jsonType, path: fixed("/api/exchanges/%2F/amq.default/publish"), encode: asManagementCall}

	// awaited is answered only once the broker has the message.
	awaited = form{batch: 1, contentType: jsonType, path: fixed("/v1/messages?wait=20s&require=acked"), encode: asEnvelope}

	batchPath = fixed("/v1/messages/batch")
)

func fixed(path string) func(message) string { return func(message) string { return path } }

func rawPath(m message) string {
	return "/v1/publish?" + url.Values{"exchange": {m.exchange}, "routing_key": {m.routingKey}}.Encode()
}

func asBody(m message) string { return m.body }

// In these two, Go's quoting equals JSON's because everything is printable ASCII.

func asEnvelope(m message) string {
	return fmt.Sprintf(`{"exchange":%q,"routing_key":%q,"body":%s%s}`, m.exchange, m.routingKey, m.body, m.members)
}

func asManagementCall(m message) string {
	return fmt.Sprintf(`{"routing_key":%q,"payload":%q,"payload_encoding":"string","properties":{"delivery_mode":2}}`,
		m.routingKey, m.body)
}

// body fills one request with messages, repeating them if they are too few.
func (f form) body(messages []message) string {
	encoded := make([]string, f.batch)
	for i := range encoded {
		encoded[i] = f.encode(messages[i%len(messages)])
	}
	return f.open + strings.Join(encoded, f.separator) + f.close
}

// requests packs the messages into the fewest requests.
func (f form) requests(ctx context.Context, server string, messages []message) ([]*http.Request, error) {
	var requests []*http.Request
	for batch := range slices.Chunk(messages, f.batch) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, server+f.path(batch[0]), strings.NewReader(f.body(batch)))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", f.contentType)
		requests = append(requests, request)
	}
	return requests, nil
}

// document returns a JSON object of exactly size bytes, padded with random text.
func document(size int) string {
	const end = `"}`
	text := bytes.NewBufferString(`{"order":590518626939830271,"customer":"c-1042","items":[{"sku":"A-17","quantity":2}],"note":"`)
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size-len(end)] + end
}
