package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"spoolgate/internal/wire"
)

// Replica makes the calls that are for one named replica. The gateway that the
// client reaches forwards them.
type Replica struct {
	Name   string
	client *Client
}

func (r Replica) String() string { return "replica " + r.Name }

// Replica returns the replica with a name, without asking whether there is one.
func (c *Client) Replica(name string) Replica { return Replica{name, c} }

// Replicas lists them all. A gateway without peers is its own only replica.
func (c *Client) Replicas(ctx context.Context) (replicas []Replica, _ error) {
	answer, err := call[wire.Replicas](ctx, c, request{method: http.MethodGet, path: "/v1/replicas"})
	for _, r := range answer.Replicas {
		replicas = append(replicas, c.Replica(r.Name))
	}
	return replicas, err
}

func (r Replica) request(method, path string) request {
	return request{method: method, path: path, query: url.Values{"replica": {r.Name}}}
}

// Pause holds publishing within a scope, and returns all the pauses in force.
func (r Replica) Pause(ctx context.Context, scope wire.Scope) ([]wire.Pause, error) {
	return r.setPause(ctx, "/v1/admin/pause", scope)
}

// Resume ends the pauses within a scope, and returns those still in force.
func (r Replica) Resume(ctx context.Context, scope wire.Scope) ([]wire.Pause, error) {
	return r.setPause(ctx, "/v1/admin/resume", scope)
}

func (r Replica) setPause(ctx context.Context, path string, scope wire.Scope) ([]wire.Pause, error) {
	answer, err := post[wire.Pauses](ctx, r.client, r.request(http.MethodPost, path), scope)
	return answer.Pauses, err
}

// SetDraining stops or restarts intake.
func (r Replica) SetDraining(ctx context.Context, draining bool) (wire.Drain, error) {
	method := http.MethodDelete
	if draining {
		method = http.MethodPost
	}
	return call[wire.Drain](ctx, r.client, r.request(method, "/v1/admin/drain"))
}

// Backup writes a consistent copy of the spool to w.
func (r Replica) Backup(ctx context.Context, w io.Writer) error {
	req := r.request(http.MethodGet, "/v1/admin/backup")
	req.unbounded = true
	return r.client.copy(ctx, req, w)
}
