package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"spoolgate/internal/wire"
)

func subscriptionPath(name, action string) string {
	return "/v1/subscriptions/" + url.PathEscape(name) + "/" + action
}

// Peek reads a subscription's oldest dead letters, and leaves them in their queue.
func (c *Client) Peek(ctx context.Context, name string, limit uint) (wire.Peeked, error) {
	query := url.Values{"limit": {strconv.FormatUint(uint64(limit), 10)}}
	return call[wire.Peeked](ctx, c, request{method: http.MethodGet, path: subscriptionPath(name, "dead-letters"), query: query})
}

// Redrive moves up to limit dead letters, or with zero all. The work goes on if
// ctx ends.
func (c *Client) Redrive(ctx context.Context, name string, limit uint) (wire.Redriven, error) {
	return post[wire.Redriven](ctx, c, request{path: subscriptionPath(name, "redrive"), unbounded: true}, struct {
		Limit uint `json:"limit,omitzero"`
	}{limit})
}
