package client

import (
	"cmp"
	"context"
	"iter"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"spoolgate/internal/wire"
)

// Filter picks dead letters by the parts that are not nil.
type Filter struct {
	Exchange   *string `json:"exchange,omitzero"`
	RoutingKey *string `json:"routing_key,omitzero"`
	Reason     *string `json:"reason,omitzero"`
	Status     *string `json:"status,omitzero"`
	Caller     *string `json:"caller,omitzero"`
	Since      *string `json:"since,omitzero"`
	Until      *string `json:"until,omitzero"`
}

func (f Filter) addTo(query url.Values) {
	for name, value := range map[string]*string{
		"exchange": f.Exchange, "routing_key": f.RoutingKey, "reason": f.Reason, "status": f.Status,
		"caller": f.Caller, "since": f.Since, "until": f.Until,
	} {
		if value != nil {
			query.Set(name, *value)
		}
	}
}

// DeadLetters yields pages of those that match, in the order settled, up to a
// limit unless that is zero.
func (r Replica) DeadLetters(ctx context.Context, filter Filter, limit uint) iter.Seq2[[]wire.Status, error] {
	return func(yield func([]wire.Status, error) bool) {
		req := r.request(http.MethodGet, "/v1/messages")
		filter.addTo(req.query)
		for wanted := cmp.Or(limit, math.MaxUint); wanted > 0; {
			req.query.Set("limit", strconv.Itoa(int(min(wanted, wire.MaxPage))))
			found, err := call[wire.Page](ctx, r.client, req)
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
	Action Action `json:"-"`
	Filter
	All    bool    `json:"all,omitzero"`
	Limit  uint    `json:"limit,omitzero"`
	To     Reroute `json:"to,omitzero"`
	DryRun bool    `json:"dry_run,omitzero"`
}

// RunBulk returns how many dead letters matched. The work goes on if ctx ends.
func (r Replica) RunBulk(ctx context.Context, bulk Bulk) (int64, error) {
	req := r.request(http.MethodPost, "/v1/dead-letters/"+string(bulk.Action))
	req.unbounded = true
	answer, err := post[wire.Matched](ctx, r.client, req, bulk)
	return answer.Matched, err
}
