package client

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/wire"
)

// Overview is the state of one replica.
type Overview struct {
	wire.Overview
	// Raw is the answer as it came, with any fields that a later version adds.
	Raw jsontext.Value
}

// Overview needs an admin's key.
func (r Replica) Overview(ctx context.Context) (o Overview, err error) {
	if o.Raw, err = call[jsontext.Value](ctx, r.client, r.request(http.MethodGet, "/v1/overview")); err != nil {
		return o, err
	}
	err = json.Unmarshal(o.Raw, &o.Overview)
	return o, err
}
