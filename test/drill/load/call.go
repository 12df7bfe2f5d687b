package load

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"spoolgate/test/rig"
)

// Route is one of the ways to publish.
type Route int

const (
	// Single posts one envelope.
	Single Route = iota
	// Raw posts one bare body, and sends no headers or properties.
	Raw
	// Array posts a batch as a JSON array.
	Array
	// Lines posts a batch as NDJSON.
	Lines
)

// Call describes a publish.
type Call struct {
	Route  Route
	Source Source
	// Count is the size of a batch.
	Count int
	// Wait asks the gateway to hold its reply for the outcome.
	Wait time.Duration
	// Keyed gives each message an idempotency key.
	Keyed bool
	// Partition is the scope of its keys, which chooses the replica that has them.
	Partition string
}

type envelope struct {
	Message
	Body           string `json:"body"`
	IdempotencyKey string `json:"idempotency_key,omitempty"`
}

func (c Call) encode(envelopes []envelope) (rig.Request, error) {
	path, query, contentType := "/v1/messages/batch", waitQuery(c.Wait), "application/json"
	var body bytes.Buffer
	var err error
	switch first := envelopes[0]; c.Route {
	case Single:
		path = "/v1/messages"
		err = json.NewEncoder(&body).Encode(first)
	case Raw:
		path, contentType = "/v1/publish", "application/octet-stream"
		query.Set("exchange", first.Exchange)
		query.Set("routing_key", first.RoutingKey)
		if c.Keyed {
			query.Set("idempotency_key", first.IdempotencyKey)
		}
		body.WriteString(first.Body)
	case Array:
		err = json.NewEncoder(&body).Encode(envelopes)
	case Lines:
		contentType = "application/x-ndjson"
		for i := 0; i < len(envelopes) && err == nil; i++ {
			err = json.NewEncoder(&body).Encode(envelopes[i])
		}
	}
	header := http.Header{"Content-Type": {contentType}}
	if c.Partition != "" {
		header.Set("Partition-Key", c.Partition)
	}
	return rig.Request{
		Method: http.MethodPost,
		Path:   path + "?" + query.Encode(),
		Header: header,
		Body:   body.Bytes(),
	}, err
}

// decode returns the statuses of a reply, and whether it is a well-formed success.
func (c Call) decode(response *rig.Response) ([]rig.Status, bool) {
	if c.Route == Array || c.Route == Lines {
		statuses, err := response.Statuses()
		return statuses, err == nil
	}
	status, err := response.Status()
	return []rig.Status{status}, err == nil
}

func waitQuery(wait time.Duration) url.Values {
	if wait == 0 {
		return url.Values{}
	}
	return url.Values{"wait": {wait.String()}}
}
