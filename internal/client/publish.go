package client

import (
	"context"
	"net/http"
	"net/url"

	"spoolgate/internal/wire"
)

// Publish sends one body, described by the parameters of POST /v1/publish.
func (c *Client) Publish(ctx context.Context, partition string, parameters url.Values, body []byte) (wire.Receipt, error) {
	return call[wire.Receipt](ctx, c, request{method: http.MethodPost, path: "/v1/publish", query: parameters, header: inPartition(partition), body: body})
}

// PublishBatch sends envelopes, one a line. All are stored, or none.
func (c *Client) PublishBatch(ctx context.Context, partition string, ndjson []byte) ([]wire.Receipt, error) {
	r := request{method: http.MethodPost, path: "/v1/messages/batch", header: inPartition(partition), body: ndjson}
	r.header.Set("Content-Type", "application/x-ndjson")
	answer, err := call[wire.List[wire.Receipt]](ctx, c, r)
	return answer.Messages, err
}

func inPartition(partition string) http.Header {
	if partition == "" {
		return http.Header{}
	}
	return http.Header{"Partition-Key": {partition}}
}
