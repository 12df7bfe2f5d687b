package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

// Reroute changes the parts of a destination that are not nil.
type Reroute struct {
	Exchange   *string `json:"exchange,omitzero"`
	RoutingKey *string `json:"routing_key,omitzero"`
}

// Lookup returns a status for each ID, or nil where it is not known.
func (c *Client) Lookup(ctx context.Context, ids []string) ([]*wire.Status, error) {
	return c.lookup(ctx, "", "ids", ids)
}

// LookupKeys is Lookup for idempotency keys.
func (c *Client) LookupKeys(ctx context.Context, partition string, keys []string) ([]*wire.Status, error) {
	return c.lookup(ctx, partition, "idempotency_keys", keys)
}

func (c *Client) lookup(ctx context.Context, partition, field string, names []string) (statuses []*wire.Status, _ error) {
	for some := range slices.Chunk(names, wire.MaxLookups) {
		r := request{path: "/v1/messages/lookup", header: inPartition(partition)}
		answer, err := post[wire.List[*wire.Status]](ctx, c, r, map[string][]string{field: some})
		if err != nil {
			return nil, err
		}
		if len(answer.Messages) != len(some) {
			return nil, fmt.Errorf("asked for %d statuses and got %d", len(some), len(answer.Messages))
		}
		statuses = append(statuses, answer.Messages...)
	}
	return statuses, nil
}

// Await repeats a lookup until none of its messages is pending, or the deadline.
func (c *Client) Await(ctx context.Context, deadline time.Time, lookup func() ([]*wire.Status, error)) ([]*wire.Status, error) {
	for {
		statuses, err := lookup()
		// The last to be accepted is likely to be the last to settle.
		var last *wire.Status
		for _, st := range statuses {
			if st != nil && st.Status == message.Pending {
				last = st
			}
		}
		wait := min(time.Until(deadline), wire.MaxWait).Truncate(time.Millisecond)
		if err != nil || last == nil || wait <= 0 {
			return statuses, err
		}
		r := request{method: http.MethodGet, path: pathOf(last.ID), query: url.Values{"wait": {wait.String()}}, wait: wait}
		if _, err := call[wire.Status](ctx, c, r); err != nil {
			return nil, err
		}
	}
}

func pathOf(id string) string { return "/v1/messages/" + url.PathEscape(id) }

// Envelope returns a pending or dead message in a form that can be posted again.
func (c *Client) Envelope(ctx context.Context, id string) (jsontext.Value, error) {
	return call[jsontext.Value](ctx, c, request{method: http.MethodGet, path: pathOf(id) + "/envelope"})
}

// Cancel withdraws a pending message.
func (c *Client) Cancel(ctx context.Context, id string) (wire.Status, error) {
	return call[wire.Status](ctx, c, request{method: http.MethodPost, path: pathOf(id) + "/cancel"})
}

// Replay makes a dead letter pending again.
func (c *Client) Replay(ctx context.Context, id string, to Reroute) (wire.Status, error) {
	return post[wire.Status](ctx, c, request{path: pathOf(id) + "/replay"}, map[string]Reroute{"to": to})
}

// Discard drops a dead letter's body.
func (c *Client) Discard(ctx context.Context, id string) (wire.Status, error) {
	return call[wire.Status](ctx, c, request{method: http.MethodDelete, path: pathOf(id)})
}
