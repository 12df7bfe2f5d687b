// Package api is the gateway's HTTP interface: it decodes, validates, authorises
// and answers. Every publish route turns its request into messages, and takes
// one path from there (accept.go).
package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/internal/access"
	"spoolgate/internal/cluster"
	"spoolgate/internal/message"
	"spoolgate/internal/subscription"
	"spoolgate/internal/topology"
	"spoolgate/spool"
)

// Brokers is what the API needs to know of the brokers.
type Brokers interface {
	Statuses() []message.Broker
}

// Options are what a Server works with.
type Options struct {
	Spool   *spool.Spool
	Brokers Brokers
	Cluster *cluster.Cluster
	// Callers is swapped by a reload.
	Callers *atomic.Pointer[access.Callers]
	// ReloadError says why the last reload failed, or is nil.
	ReloadError func() error

	// Conflicts lists the objects of the topology that cannot be declared.
	Conflicts     func() []*topology.ConflictError
	Subscriptions subscription.Set

	VHost   string
	Version string
	Metrics http.Handler
	Logger  *slog.Logger
	Meter   metric.Meter
	Tracer  trace.Tracer
}

// Server holds the handlers.
type Server struct {
	Options
	memory    *memory
	origins   *http.CrossOriginProtection
	startedAt time.Time
	refused   metric.Int64Counter
	backingUp atomic.Bool
	// serving ends when the gateway begins to stop.
	serving context.Context
}

// New returns a server. Once serving is done, it reports that it is not ready
// and answers requests that are waiting.
func New(serving context.Context, options Options) (*Server, error) {
	s := &Server{
		Options: options, memory: newMemory(), origins: http.NewCrossOriginProtection(),
		startedAt: time.Now(), serving: serving,
	}
	var err error
	s.refused, err = options.Meter.Int64Counter("gateway.requests.refused", metric.WithDescription("Requests answered with a problem."))
	// A series that starts at zero lets rate() see its first increase.
	for _, code := range [...]problemCode{codeSpoolFull, codeOverloaded, codeRateLimited, codeShareExceeded, codeUnauthorized} {
		s.countRefusals(code.name, 0)
	}
	return s, err
}

func (s *Server) countRefusals(code string, count int64) {
	s.refused.Add(context.Background(), count, metric.WithAttributes(attribute.String("code", code)))
}
