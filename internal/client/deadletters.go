package client

import (
	"cmp"
	"context"
	"iter"
	"math"
	"net/http"
	"strconv"
)

// Filter maps the API's filter names, such as routing_key, to their values.
type Filter map[string]string

// DeadLetters yields pages of those that match, in the order settled, up to a
// limit unless that is zero.
func (r Replica) DeadLetters(ctx context.Context, filter Filter, limit uint) iter.Seq2[[]Status, error] {
	type page struct {
		Messages []Status `json:"messages"`
		Next     string   `json:"next"`
		More     bool     `json:"more"`
	}
	return func(yield func([]Status, error) bool) {
		req := r.request(http.MethodGet, "/v1/messages")
		for name, value := range filter {
			req.query.Set(name, value)
		}
		for wanted := cmp.Or(limit, math.MaxUint); wanted > 0; {
			req.query.Set("limit", strconv.Itoa(int(min(wanted, maxPage))))
			found, err := call[page](ctx, r.client, req)
			if !yield(found.Messages, err) || err != nil || !found.More {
				return
			}
			wanted -= uint(len(found.Messages))
			req.query.Set("after", found.Next)
		}
	}
}

// Action is what is done to dead letters in bulk.
type Action string

// The bulk actions.
const (
	Replay  Action = "replay"
	Discard Action = "discard"
)

// Bulk describes work on every dead letter that matches.
type Bulk struct {
	Action Action  `json:"-"`
	Filter Filter  `json:",embed"`
	All    bool    `json:"all,omitzero"`
	Limit  uint    `json:"limit,omitzero"`
	To     Reroute `json:"to,omitzero"`
	DryRun bool    `json:"dry_run,omitzero"`
}

// RunBulk returns how many dead letters matched. The work goes on if ctx ends.
func (r Replica) RunBulk(ctx context.Context, bulk Bulk) (int64, error) {
	req := r.request(http.MethodPost, "/v1/dead-letters/"+string(bulk.Action))
	req.unbounded = true
	answer, err := post[struct {
		Matched int64 `json:"matched"`
	}](ctx, r.client, req, bulk)
	return answer.Matched, err
}
