package api

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

func (s *Server) routeProbes(router *gin.Engine) {
	router.GET("/healthz", answerOK)
	router.GET("/readyz", s.handle(s.checkReady), answerOK)
	router.GET("/metrics", gin.WrapH(s.Metrics))
}

func answerOK(c *gin.Context) {
	writeBody(c, http.StatusOK, jsonType, []byte(`{"status":"ok"}`+"\n"))
}

// checkReady passes over a broker outage and a full spool: that is when the
// gateway is most needed, to spool or to say why it cannot.
func (s *Server) checkReady(*gin.Context) error {
	select {
	case <-s.Spool.Done():
		return newProblem(codeUnavailable, "the spool has stopped")
	case <-s.serving.Done():
		return newProblem(codeUnavailable, "the gateway is stopping")
	default:
		return nil
	}
}
