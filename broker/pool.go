// Package broker speaks to RabbitMQ: it keeps connections open to every
// address, publishes on them, and says truly what became of each message.
package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"spoolgate/internal/message"
	"spoolgate/internal/topology"
)

const (
	// poolLinks is spread over the addresses, with at least addressLinks to
	// each, so that whichever is left can carry the load at once.
	poolLinks    = 8
	addressLinks = 4
)

// Options say how to reach the brokers.
type Options struct {
	Heartbeat  time.Duration
	ClientName string // shown in the broker's list of connections
	// Topology, unless nil, is declared whenever an address connects.
	Topology *topology.Topology
	Logger   *slog.Logger
	Meter    metric.Meter
}

// Credentials are what a dial needs, and a reload may replace.
type Credentials struct {
	Addresses []Address
	// TLS is for amqps. If nil, the URL's own parameters and the system's roots apply.
	TLS *tls.Config
}

// Pool dials links, and replaces those that are closed or retired.
type Pool struct {
	options     Options
	credentials atomic.Pointer[Credentials]
	endpoints   []*endpoint
	links       chan *Link
	changed     chan struct{}

	conflictsMu sync.Mutex // for changing conflicts
	conflicts   atomic.Pointer[Conflicts]
}

// NewPool returns a pool that dials once it is run.
func NewPool(credentials *Credentials, options Options) (*Pool, error) {
	p := &Pool{options: options, links: make(chan *Link), changed: make(chan struct{}, 1)}
	p.credentials.Store(credentials)
	p.conflicts.Store(new(Conflicts))
	p.options.Topology = cmp.Or(options.Topology, new(topology.Topology))
	for _, host := range Hosts(credentials.Addresses) {
		p.endpoints = append(p.endpoints, newEndpoint(p, host))
	}
	return p, p.observe(options.Meter)
}

// Reload sets the credentials for later dials. They must be for the same Hosts.
// Open links stay open, since the broker checks a login only once.
func (p *Pool) Reload(credentials *Credentials) { p.credentials.Store(credentials) }

// Run dials until ctx is done.
func (p *Pool) Run(ctx context.Context) {
	links := max(poolLinks/len(p.endpoints), addressLinks)
	var dialers sync.WaitGroup
	for _, e := range p.endpoints {
		dialers.Go(func() { e.supply(ctx, links) })
		dialers.Go(func() { e.retryConflicts(ctx) })
	}
	dialers.Wait()
}

// Links delivers new links. The receiver must close each.
func (p *Pool) Links() <-chan *Link { return p.links }

// Changed receives a value after a broker's state or the conflicts have changed.
func (p *Pool) Changed() <-chan struct{} { return p.changed }

// Statuses describes each address.
func (p *Pool) Statuses() []message.Broker {
	statuses := make([]message.Broker, len(p.endpoints))
	for i, e := range p.endpoints {
		statuses[i] = *e.status.Load()
	}
	return statuses
}

// Obstacle says why no broker takes messages, or is zero if one does.
func (p *Pool) Obstacle() (obstacle message.Reason) {
	for _, e := range p.endpoints {
		switch status := e.status.Load(); {
		case status.State == message.Connected:
			return message.Reason{}
		case status.State == message.Blocked || obstacle.Code == "":
			obstacle = status.Reason
			obstacle.Text = status.Address + ": " + obstacle.Text
		}
	}
	return obstacle
}
