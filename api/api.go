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

	"go.opentelemetry.io/otel/trace"

	"spoolgate/internal/access"
	"spoolgate/internal/cluster"
	"spoolgate/internal/message"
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

	VHost   string
	Version string
	Metrics http.Handler
	Logger  *slog.Logger
	Tracer  trace.Tracer
}

// Server holds the handlers.
type Server struct {
	Options
	memory    *memory
	origins   *http.CrossOriginProtection
	startedAt time.Time
	backingUp atomic.Bool
	// serving ends when the gateway begins to stop.
	serving context.Context
}

// New returns a server. Once serving is done, it reports that it is not ready
// and answers requests that are waiting.
func New(serving context.Context, options Options) *Server {
	return &Server{
		Options: options, memory: newMemory(), origins: http.NewCrossOriginProtection(),
		startedAt: time.Now(), serving: serving,
	}
}
