package api

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"spoolgate"
	"spoolgate/internal/access"
	"spoolgate/internal/cluster"
	"spoolgate/internal/console"
	"spoolgate/spool"
)

// request is one HTTP request, and who it is from.
type request struct {
	*gin.Context
	caller *access.Caller // nil on routes that need none
}

// route is a handler and what must hold before it runs.
type route struct {
	method, path string
	audience     audience
	place        place
	handle       func(request) error
}

func (s *Server) probeRoutes(metrics audience) []route {
	return []route{
		{http.MethodGet, "/healthz", anyone, here, answerOK},
		{http.MethodGet, "/readyz", anyone, here, s.checkReady},
		{http.MethodGet, "/metrics", metrics, here, plain(s.Metrics.ServeHTTP)},
	}
}

func (s *Server) routes() []route {
	const get, post, remove = http.MethodGet, http.MethodPost, http.MethodDelete
	return append(s.probeRoutes(admins), []route{
		{get, "/openapi.yaml", anyone, here, serveOpenAPI},
		{get, "/console", anyone, here, plain(console.Serve)},

		// These find their own replica, since that depends on their bodies.
		{post, "/v1/messages", callers, here, s.publishEnvelope},
		{post, "/v1/messages/batch", callers, here, s.publishBatch},
		{post, "/v1/publish", callers, here, s.publishRaw},
		{post, managementPrefix + "*path", callers, here, s.publishAsManagement},
		{post, lookupPath, callers, here, s.lookUpMany},

		{get, "/v1/messages/:id", callers, byID, s.getStatus},
		{get, "/v1/messages/:id/envelope", callers, byID, s.getEnvelope},
		{post, "/v1/messages/:id/cancel", callers, byID, s.cancel},
		{post, "/v1/messages/:id/replay", callers, byID, s.replay},
		{remove, "/v1/messages/:id", callers, byID, s.discard},

		{get, "/v1/messages", callers, byName, s.list},
		{post, "/v1/dead-letters/replay", callers, byNameSlowly, s.bulk(spool.BulkReplay)},
		{post, "/v1/dead-letters/discard", callers, byNameSlowly, s.bulk(spool.BulkDiscard)},

		{get, "/v1/overview", admins, byName, s.getOverview},
		{post, "/v1/admin/pause", admins, byName, s.setPause("pause", s.Spool.Pause)},
		{post, "/v1/admin/resume", admins, byName, s.setPause("resume", s.Spool.Resume)},
		{post, "/v1/admin/drain", admins, byName, s.setDraining(true)},
		{remove, "/v1/admin/drain", admins, byName, s.setDraining(false)},
		{get, "/v1/admin/backup", admins, byNameSlowly, s.getBackup},

		// Every replica sees the same dead-letter queue.
		{get, "/v1/subscriptions/:name/dead-letters", admins, here, s.peek},
		{post, "/v1/subscriptions/:name/redrive", admins, here, s.redrive},

		{get, "/v1/replicas", callers, here, s.getReplicas},
		{post, cluster.HelloPath, peers, here, s.sayHello},
	}...)
}

// Handler serves the whole API.
func (s *Server) Handler() http.Handler { return s.newRouter(s.routes(), s.checkSender) }

// ProbeHandler serves only the probes and the metrics, to anyone.
func (s *Server) ProbeHandler() http.Handler {
	return s.newRouter(s.probeRoutes(anyone), func(request) error { return nil })
}

func (s *Server) newRouter(routes []route, check func(request) error) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.NoRoute(func(c *gin.Context) {
		s.refuse(c, c.Request.Body, newProblem(codeNotFound, "there is no such route; /openapi.yaml lists them"))
	})
	router.NoMethod(func(c *gin.Context) {
		s.refuse(c, c.Request.Body, newProblem(codeMethodNotAllowed, "this route takes %s", c.Writer.Header().Get("Allow")))
	})
	for _, rt := range routes {
		methods := []string{rt.method}
		if rt.audience == anyone {
			methods = append(methods, http.MethodHead) // which uptime checkers use
		}
		router.Match(methods, rt.path, func(c *gin.Context) {
			body := c.Request.Body // forwarding replaces it
			err := check(request{Context: c})
			if err == nil {
				err = s.serve(c, &rt)
			}
			if err != nil && !errors.Is(err, errAnswered) {
				s.refuse(c, body, err)
			}
		})
	}
	return router
}

func (s *Server) serve(c *gin.Context, rt *route) (err error) {
	r := request{Context: c}
	if r.caller, err = s.admit(r, rt.audience); err != nil {
		return err
	}
	switch peer, err := s.locate(r, rt.place); {
	case err != nil:
		return err
	case peer != nil:
		return s.forward(r, peer, rt.place)
	default:
		return rt.handle(r)
	}
}

func plain(handler http.HandlerFunc) func(request) error {
	return func(r request) error {
		handler(r.Writer, r.Request)
		return nil
	}
}

func serveOpenAPI(r request) error {
	r.Data(http.StatusOK, "application/yaml", spoolgate.OpenAPI)
	return nil
}
