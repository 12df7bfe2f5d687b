// Package api is the gateway's HTTP interface: it decodes, validates and
// answers. Every publish route turns its request into messages, and takes one
// path from there (publish.go).
package api

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/gin-gonic/gin"
	"go.opentelemetry.io/otel/trace"

	"spoolgate"
	"spoolgate/internal/message"
	"spoolgate/spool"
)

// Brokers is what the API needs to know of the brokers.
type Brokers interface {
	// Obstacle says why no broker takes messages, or is zero if one does.
	Obstacle() message.Reason
}

// Options are what a Server works with.
type Options struct {
	Spool   *spool.Spool
	Brokers Brokers
	// AnyHost serves every Host name, and not only those of the loopback.
	AnyHost bool
	Metrics http.Handler
	Logger  *slog.Logger
	Tracer  trace.Tracer
}

// Server holds the handlers.
type Server struct {
	Options
	memory *memory
	// serving ends when the gateway begins to stop.
	serving context.Context //nolint:containedctx // it is the server's lifetime
}

// New returns a server. Once serving is done, it reports that it is not ready
// and answers requests that are waiting.
func New(serving context.Context, options Options) *Server {
	gin.SetMode(gin.ReleaseMode)
	return &Server{Options: options, memory: newMemory(), serving: serving}
}

// Handler serves the whole API.
func (s *Server) Handler() http.Handler {
	router := s.newRouter()
	router.Use(s.handle(s.guardBrowsers()))
	s.routeProbes(router)
	router.GET("/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", spoolgate.OpenAPI) })

	router.POST("/v1/messages", s.handle(s.publishEnvelope))
	router.POST("/v1/messages/batch", s.handle(s.publishBatch))
	router.POST("/v1/publish", s.handle(s.publishRaw))
	router.GET("/v1/messages/:id", s.handle(s.getStatus))
	return router
}

// ProbeHandler serves only the probes and the metrics.
func (s *Server) ProbeHandler() http.Handler {
	router := s.newRouter()
	s.routeProbes(router)
	return router
}

func (s *Server) newRouter() *gin.Engine {
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.NoRoute(s.handle(func(*gin.Context) error {
		return newProblem(codeNotFound, "there is no such route; /openapi.yaml lists them")
	}))
	router.NoMethod(s.handle(func(c *gin.Context) error {
		return newProblem(codeMethodNotAllowed, "this route takes %s", c.Writer.Header().Get("Allow"))
	}))
	return router
}

// handle is the one place where errors become answers.
func (s *Server) handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			s.writeProblem(c, err)
			c.Abort()
		}
	}
}
