package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Subscription is the state of one subscription on one replica.
type Subscription struct {
	Name     string    `json:"name"`
	Queue    string    `json:"queue"`
	Endpoint string    `json:"endpoint"`
	State    string    `json:"state"`
	Since    time.Time `json:"since"`
	Ready    *int64    `json:"ready"`
}

// Peeked is the front of a subscription's dead-letter queue.
type Peeked struct {
	Total    int `json:"total"`
	Messages []struct {
		ID       string         `json:"id,omitzero"`
		Attempts int            `json:"attempts"`
		Error    string         `json:"error,omitzero"`
		FailedAt time.Time      `json:"failed_at,omitzero"`
		Envelope jsontext.Value `json:"envelope"`
	} `json:"messages"`
}

func subscriptionPath(name, action string) string {
	return "/v1/subscriptions/" + url.PathEscape(name) + "/" + action
}

// Peek reads a subscription's oldest dead letters, and leaves them in their queue.
func (c *Client) Peek(ctx context.Context, name string, limit uint) (Peeked, error) {
	query := url.Values{"limit": {strconv.FormatUint(uint64(limit), 10)}}
	return call[Peeked](ctx, c, request{method: http.MethodGet, path: subscriptionPath(name, "dead-letters"), query: query})
}

// Redriven says how many dead letters went back to their queue.
type Redriven struct {
	Moved int `json:"moved"`
}

// Redrive moves up to limit dead letters, or with zero all. The work goes on if
// ctx ends.
func (c *Client) Redrive(ctx context.Context, name string, limit uint) (Redriven, error) {
	return post[Redriven](ctx, c, request{path: subscriptionPath(name, "redrive"), unbounded: true}, struct {
		Limit uint `json:"limit,omitzero"`
	}{limit})
}
